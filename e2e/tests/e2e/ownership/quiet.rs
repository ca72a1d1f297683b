//! A settled fleet causes no writes.

use fleetwright_e2e::prelude::*;
use kube::api::PostParams;

pub(super) fn tests() -> Tests {
    tests![
        settled_fleets_of_every_kind_cause_no_writes,
        values_that_the_server_respells_cause_no_writes,
        admission_that_rewrites_the_template_causes_no_writes,
    ]
}

/// Gives the operator fresh turns, before and after a restart. It may only acknowledge each one.
async fn check_quiet(t: &TestContext, fleets: &[&Fleet<'_>]) -> Result<()> {
    for fleet in fleets {
        fleet.reconciled().await?;
    }
    let settled = t.proxy.writes().len();
    for restart in [false, true] {
        if restart {
            t.operator.start().await?;
        }
        for fleet in fleets {
            assert!(fleet.reconciled().await?.is("Ready"));
        }
    }
    let writes = t.proxy.writes().split_off(settled);
    let shown: Vec<_> = writes.iter().map(Call::to_string).collect();
    assert!(writes.iter().all(|write| write.resource == "fleets/status"), "{shown:#?}");
    assert_eq!(
        writes.iter().filter(|write| write.code != Some(409)).count(),
        2 * fleets.len(),
        "{shown:#?}"
    );
    Ok(())
}

async fn settled_fleets_of_every_kind_cause_no_writes(t: &TestContext) -> Result<()> {
    let everything = json!({
        "isolation": {"clients": [{"podSelector": {}}]},
        "placement": {"zones": ["a", "b", "c"]},
        "maintenance": {"restartToken": "1"},
    });
    let queue = t.persistent("queue").with(json!({"deletionPolicy": "Delete"}));
    let queue = queue.with(everything.clone()).running().await?;
    let web = t.bucket("web").with(everything).running().await?;
    let cache = t.bucket("cache").with(json!({"layout": "Ordered"})).running().await?;

    check_quiet(t, &[&queue, &web, &cache]).await
}

async fn values_that_the_server_respells_cause_no_writes(t: &TestContext) -> Result<()> {
    let container = json!({
        "name": "service",
        "image": V1,
        "args": [],
        "env": [{"name": "EMPTY", "value": ""}],
        "ports": [{"containerPort": 4222}],
        "resources": {"requests": {"cpu": "1000m", "memory": "1024Mi"}, "limits": {"cpu": 2}},
        "readinessProbe": {"httpGet": {"port": 4222}, "initialDelaySeconds": 0},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/queue", "readOnly": false}],
    });
    let volumes = json!([{"name": "config", "configMap": {"name": "queue"}}]);
    let queue = t
        .persistent("queue")
        .with(json!({"disks": [{"name": "data", "mountPath": "/data", "size": "1024Mi"}]}))
        .with_pod(json!({"containers": [container], "volumes": volumes, "hostNetwork": false}));

    check_quiet(t, &[&queue.running().await?]).await
}

async fn admission_that_rewrites_the_template_causes_no_writes(t: &TestContext) -> Result<()> {
    send_images_to_a_mirror(t).await?;
    let queue = t.persistent("queue").running().await?;
    let web = t.bucket("web").running().await?;
    check_quiet(t, &[&queue, &web]).await?;
    t.check_undisturbed().await?;

    queue.set_image(V2).await?;
    queue.ready().await?;
    assert_eq!(queue.images().await?, ["mirror.example/service:2"; 3]);
    assert_eq!(queue.history().await?.restarted(), ["queue-2", "queue-1", "queue-0"]);
    check_quiet(t, &[&queue]).await
}

/// Has admission rewrite the image of each workload in the namespace.
async fn send_images_to_a_mirror(t: &TestContext) -> Result<()> {
    const VERSION: &str = "admissionregistration.k8s.io/v1beta1";
    if t.client.list_api_group_resources(VERSION).await.is_err() {
        return skip("mutating admission policies need Kubernetes 1.34");
    }
    let image = "object.spec.template.spec.containers[0].image";
    let path = "/spec/template/spec/containers/0/image";
    let rewrite =
        format!("[JSONPatch{{op: 'replace', path: '{path}', value: 'mirror.example/' + {image}}}]");
    let policy = json!({
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": t.namespace}},
            "resourceRules": [{
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "operations": ["CREATE", "UPDATE"],
                "resources": ["statefulsets", "deployments"],
            }],
        },
        "matchConditions": [{"name": "once", "expression": format!("!{image}.startsWith('mirror')")}],
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": rewrite}}],
    });
    let binding = json!({"policyName": t.namespace});
    for (kind, spec) in
        [("MutatingAdmissionPolicy", policy), ("MutatingAdmissionPolicyBinding", binding)]
    {
        let metadata = json!({"name": t.namespace});
        t.create(json!({"apiVersion": VERSION, "kind": kind, "metadata": metadata, "spec": spec}))
            .await?;
    }
    t.eventually("the policy to take effect", async || check_rewritten(t).await).await
}

async fn check_rewritten(t: &TestContext) -> Result<()> {
    let labels = json!({"app": "probe"});
    let pod = json!({"containers": [{"name": "probe", "image": V1}]});
    let probe: Deployment =
        serde_json::from_value(json!({"metadata": {"name": "probe"}, "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }}))?;
    let dry_run = PostParams { dry_run: true, ..Default::default() };
    let admitted = json!(t.api().create(&dry_run, &probe).await?);
    ensure!(admitted["spec"]["template"]["spec"]["containers"][0]["image"] != V1);
    Ok(())
}
