//! Workloads as celld-operator leaves them.

use fleetwright_e2e::prelude::*;

use super::{Legacy, available, command, obey, object, take_over};

const GROUP: &str = "celld.eric.dev";
const VERSION: &str = "celld.eric.dev/v1alpha1";

pub(super) fn tests() -> Tests {
    tests![the_launcher_and_the_gates_go, a_member_left_down_restarts_on_its_own_disk]
}

fn legacy(t: &TestContext) -> Legacy {
    let mount = |name: &str| json!({"name": name, "mountPath": format!("/{name}")});
    let pod = json!({
        "initContainers": [{"name": "install-launcher", "image": V1, "volumeMounts": [mount("launcher")]}],
        "containers": [{
            "name": "celld",
            "image": V1,
            "command": ["/launcher/celld-launcher"],
            "env": [{"name": "CELLD_BUCKET", "value": format!("s3://{}", t.namespace)}],
            "ports": [{"containerPort": 8080}, {"containerPort": 8083}],
            "volumeMounts": [mount("data"), mount("launcher"), mount("launcher-key")],
        }],
        "volumes": [{"name": "launcher", "emptyDir": {}}, {"name": "launcher-key", "secret": {"secretName": "key"}}],
    });
    Legacy::selecting(&json!({"celld.eric.dev/fleet-uid": "1"}))
        .with(json!({"spec": {"updateStrategy": {"type": "OnDelete"}, "template": {"spec": pod}}}))
        .with_clients(json!({"ports": [{"name": "application", "port": 8080}]}))
        .with_budget("db", json!({"maxUnavailable": 0}))
}

async fn install_kind(t: &TestContext, kind: &str, scope: &str) -> Result<()> {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": GROUP, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    let name = format!("{plural}.{GROUP}");
    t.create(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name, spec))
        .await
        .map(drop)
}

/// A CelldFleet with a capacity policy, and a reservation with an unfinished operation.
async fn create_celld_objects(t: &TestContext) -> Result<()> {
    install_kind(t, "CelldFleet", "Namespaced").await?;
    install_kind(t, "CelldStorageReservation", "Cluster").await?;
    let spec = json!({
        "profile": "PersistentFleet",
        "replicas": 3,
        "qualification": "Experimental",
        "capacity": {"mode": "Automatic", "maxReplicas": 7},
    });
    let mut fleet = object(VERSION, "CelldFleet", "db", spec);
    fleet["metadata"]["finalizers"] = json!(["celld.eric.dev/lifecycle-protection"]);
    let holder = json!({"fleetName": "db", "fleetNamespace": t.namespace});
    let mut reservation = object(VERSION, "CelldStorageReservation", &t.namespace, holder);
    let state = json!({"Operation": {"ID": "op-7", "Kind": "Restart"}}).to_string();
    reservation["metadata"]["annotations"] = json!({"celld.eric.dev/current-operation": state});
    for object in [fleet, reservation] {
        t.eventually("its kind to be served", async || t.create(object.clone()).await).await?;
    }
    Ok(())
}

async fn the_launcher_and_the_gates_go(t: &TestContext) -> Result<()> {
    create_celld_objects(t).await?;
    let template = |gates| json!({"spec": {"template": {"spec": {"schedulingGates": gates}}}});
    legacy(t).create(t).await?;
    available(t, 3).await?;
    // Member 0 waits at a gate that nobody lifts any more, and currentRevision lags behind.
    t.patch::<StatefulSet>("db", template(json!([{"name": "celld.eric.dev/exclusive-volume"}])))
        .await?;
    t.eventually("the gate to reach the StatefulSet's controller", async || {
        let set = t.json::<StatefulSet>("db").await?;
        ensure!(set["status"]["observedGeneration"] == set["metadata"]["generation"], "not yet");
        Ok(())
    })
    .await?;
    t.fleet("db").recreate(0).await?;
    let stale = ["celld.eric.dev/operation", "kubectl.kubernetes.io/last-applied-configuration"];
    let annotations = json!({stale[0]: "op-7", stale[1]: "{}"});
    t.patch::<StatefulSet>("db", json!({"metadata": {"annotations": annotations}})).await?;
    t.mark().await?;

    let (fleet, notes) = take_over(t, "celldfleet/db --replicated", json!({})).await?;

    super::rolled_once(t, &fleet, ["db-0", "db-2", "db-1"]).await?;
    assert!(fleet.event("OperationSuperseded").await?.contains("Restart op-7"));
    let mut set = t.json::<StatefulSet>("db").await?;
    assert_eq!(stale.map(|key| set["metadata"]["annotations"].get(key)), [None; 2]);
    let set = set["spec"].take();
    assert_eq!(set["updateStrategy"]["type"], "RollingUpdate");
    for trace in ["launcher", "8083", "schedulingGates"] {
        assert!(!set.to_string().replace(&t.namespace, "").contains(trace), "{trace}: {set}");
    }
    assert_eq!(fleet.get().await?.data["spec"]["bucket"]["url"], format!("s3://{}", t.namespace));
    assert!(
        notes.contains("Stop celld-operator") && notes.contains("spec.qualification"),
        "{notes}"
    );

    let autoscaler =
        command(&notes, "HorizontalPodAutoscaler")?.split('\'').nth(1).context("no HPA")?;
    let admitted = t
        .run(t.kubectl_path(), &["create", "--dry-run=server", "-oyaml", "-f-"], autoscaler)
        .await?;
    assert!(
        admitted.stdout.contains("maxReplicas: 7") && admitted.stdout.contains("kind: Fleet"),
        "{admitted:?}"
    );
    obey(t, command(&notes, "patch celldfleet")?).await?;
    obey(t, command(&notes, "delete celldfleet")?).await.map(drop)
}

async fn a_member_left_down_restarts_on_its_own_disk(t: &TestContext) -> Result<()> {
    legacy(t).running(t).await?;
    let fleet = t.fleet("db");
    // A Pod as old as its claim would be spared for another reason.
    let claim = t.get::<PersistentVolumeClaim>("data-db-1").await?;
    t.outlast(claim.creation_timestamp().context("the claim has no age")?.0, 5).await;
    fleet.fail(1, Fault::Unready).await?;
    let old = fleet.recreate(1).await?;
    t.mark().await?;

    take_over(t, "statefulset/db --replicated", json!({"healing": {"replacementDelay": "1s"}}))
        .await?;

    let has_launcher = |pod: &Pod| json!(pod.spec).to_string().contains("launcher");
    assert!(has_launcher(&old));
    fleet.pod_that(1, "has no launcher", |pod| !has_launcher(pod)).await?;
    fleet.patch(json!({"healing": null})).await?;
    fleet.cure(1);
    super::rolled_once(t, &fleet, ["db-1", "db-2", "db-0"]).await?;
    assert!(fleet.events("OperationSuperseded").await?.is_empty());
    Ok(())
}
