//! What `audit` finds, and that it finds nothing else.

use fleetwright_cluster::{ControlPlane, Program};
use fleetwright_e2e::{Helm, binary, chart, prelude::*};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::core::v1::ConfigMap;

use super::{as_tenant, config_map, reference, run};
use crate::applications::Platform;

pub(super) fn tests() -> Tests {
    let shared = tests![
        each_kind_of_damage_is_found_with_a_next_step,
        it_pages_only_reads_and_names_what_it_may_not_see,
    ];
    shared.without_operator().and(standalone![a_new_cluster_with_the_chart_has_no_findings])
}

/// Each finding's rule and name, and all of the report.
async fn audit(t: &TestContext, flags: &str) -> Result<(Vec<String>, Value)> {
    let output = run(t, &format!("audit -ojson {flags}")).await?;
    let report: Value =
        serde_json::from_str(&output.stdout).with_context(|| format!("{output:?}"))?;
    let is_clean = report["findings"] == json!([]) && report["unseen"] == json!([]);
    ensure!(output.code == i32::from(!is_clean), "{output:?}");
    let all = report["findings"].as_array().context("no findings")?.iter();
    let ours = all.filter(|it| it["namespace"] == t.namespace || it["name"] == t.namespace);
    let ours = ours.map(|it| format!("{} {}", it["rule"], it["name"]).replace('"', "")).collect();
    Ok((ours, report))
}

async fn each_kind_of_damage_is_found_with_a_next_step(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let (queue, old) = (t.persistent("queue"), t.persistent("old").with(json!({"replicas": 1})));
    let (queue, old, _) =
        tokio::try_join!(queue.running(), old.running(), postgres.running("db", json!({})))?;
    let here = format!("-n {} --stuck-after 1s", t.namespace);
    let healthy = run(t, &format!("audit {here}")).await?;
    assert_eq!(
        (healthy.code, healthy.stdout),
        (0, format!("Nothing is wrong in namespace {}.\n", t.namespace))
    );

    let owner = reference(&config_map(t, "owner", &[]).await?);
    let mut unserved = reference(&queue.get().await?);
    unserved["apiVersion"] = json!("fleetwright.dev/v0");
    config_map(t, "old-version", &[unserved.clone()]).await?;
    let removed =
        json!({"apiVersion": "removed.example.com/v1", "kind": "Thing", "name": "a", "uid": "1"});
    config_map(t, "kind-gone", &[removed]).await?;
    // The reference that the collector cannot resolve keeps it from acting on the other.
    let gone = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "2"});
    config_map(t, "owner-gone", &[unserved, gone]).await?;
    let metadata = json!({"name": t.namespace, "ownerReferences": [owner]});
    t.create(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata})).await?;
    config_map(t, "stuck", &[]).await?;
    t.patch::<ConfigMap>("stuck", json!({"metadata": {"finalizers": ["example.com/hold"]}}))
        .await?;
    t.delete::<ConfigMap>("stuck").await?;
    platform.releases.patch("postgres-db", json!({"metadata": {"finalizers": null}})).await?;
    queue.scale(2).await?;
    old.delete().await?;
    for pod in ["queue-2", "old-0"] {
        t.gone::<Pod>(pod).await?;
    }
    t.eventually("the rest of the deleted fleet to be collected", async || {
        let left =
            t.kubectl(&["get", "sts,svc,endpointslices,pdb,controllerrevisions", "-oname"]).await?;
        ensure!(!left.contains("/old"), "{left}");
        Ok(())
    })
    .await?;
    t.outlast(
        t.get::<ConfigMap>("stuck").await?.metadata.deletion_timestamp.context("not deleted")?.0,
        1,
    )
    .await;

    let (found, report) = audit(t, "--stuck-after 1s").await?;

    let expected = [
        "owner-gone kind-gone",
        "owner-gone owner-gone",
        &format!("owner-in-other-namespace {}", t.namespace),
        "owner-version-gone old-version",
        "owner-version-gone owner-gone",
        "stuck-deleting stuck",
        "flux-finalizer-missing postgres-db",
        "claim-unused data-old-0",
        "claim-unused data-queue-2",
    ];
    assert_eq!(found, expected);
    for finding in report["findings"].as_array().into_iter().flatten() {
        assert!(finding["nextStep"].as_str().is_some_and(|it| it.contains('`')), "{finding}");
    }
    let text = run(t, &format!("audit {here}")).await?;
    for says in [
        "held by the finalizer example.com/hold.\n  Next: ",
        "Change that reference to fleetwright.dev/v1alpha1",
    ] {
        assert!(text.stdout.contains(says), "{text:?}");
    }
    assert_eq!(text.stderr, format!("error: 8 findings in namespace {}\n", t.namespace));
    t.patch::<ConfigMap>("stuck", json!({"metadata": {"finalizers": null}})).await.map(drop)
}

async fn it_pages_only_reads_and_names_what_it_may_not_see(t: &TestContext) -> Result<()> {
    let api = t.api::<ConfigMap>();
    let filler = async |number: usize| {
        let object = serde_json::from_value(json!({"metadata": {"name": format!("a{number}")}}))?;
        anyhow::Ok(api.create(&Default::default(), &object).await.map(drop)?)
    };
    stream::iter(0..500).map(filler).buffer_unordered(8).try_collect::<()>().await?;
    let owners =
        [json!({"apiVersion": "removed.example.com/v1", "kind": "Thing", "name": "a", "uid": "1"})];
    config_map(t, "last", &owners).await?;
    let metadata =
        json!({"name": "key", "ownerReferences": owners, "annotations": {"copy": "hush"}});
    t.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"a": "hush"}})).await?;
    let (proxy, kubeconfig) = t.detour().await?;

    let (found, report) =
        audit(t, &format!("-n {} --kubeconfig {}", t.namespace, kubeconfig.display())).await?;

    assert_eq!(found, ["owner-gone last", "owner-gone key"]);
    assert!(!report.to_string().contains("hush"));
    let calls = proxy.calls();
    assert!(calls.iter().all(|it| matches!(it.verb, Verb::Get | Verb::List)));
    assert_eq!(
        calls.iter().filter(|it| it.resource == "configmaps").count(),
        4,
        "two pages, twice"
    );

    let (found, report) = audit(t, &format!("-n {} {}", t.namespace, as_tenant(t).await?)).await?;
    assert_eq!(found, ["owner-gone last"]);
    let unseen: Vec<_> =
        report["unseen"].as_array().into_iter().flatten().map(|it| &it["kind"]).collect();
    let is_unseen = |kind: &str| unseen.contains(&&json!(kind));
    assert_eq!(["Secret", "Fleet", "ConfigMap", "Node"].map(is_unseen), [true, true, false, false]);
    let typo = run(t, "audit -n absent").await?;
    assert!(typo.code == 2 && typo.stderr.contains("there is no namespace absent"), "{typo:?}");
    Ok(())
}

async fn a_new_cluster_with_the_chart_has_no_findings() -> Result<()> {
    let plane = ControlPlane::start(Default::default()).await?;
    let guard =
        json!({"group": "helm.toolkit.fluxcd.io", "resource": "helmreleases", "writer": "portal"});
    let values = json!({"applications": {"enabled": true}, "finalizerGuards": [guard]});
    let install = ["install", "fleetwright", &chart("fleetwright"), "--create-namespace"];
    Helm::on(&plane, Program::Helm, "fleetwright-system")
        .await?
        .run_with(&install, &values)
        .await?;

    let mut audit = plane.command(binary("fleetwright")?);
    let output = audit.arg("audit").env("KUBECONFIG", plane.kubeconfig()).output().await?;

    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8(output.stdout)?, "Nothing is wrong in the cluster.\n");
    Ok(())
}
