//! A stored Fleet that makes no sense harms neither its own members nor other fleets.

use fleetwright_cluster::Tools;
use fleetwright_e2e::prelude::*;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::Api;
use kube::api::Patch;

pub(crate) fn tests() -> Tests {
    tests![
        a_template_that_kubernetes_refuses_changes_nothing,
        a_volume_named_like_a_disk_changes_nothing,
        a_fleet_that_never_made_sense_gets_no_workload,
    ]
    .and(tests![a_fleet_that_cannot_be_read_changes_nothing].group(Group::Alone))
}

fn with_container(fields: Value) -> Value {
    let mut container = json!({"name": "service", "image": V2});
    json_patch::merge(&mut container, &fields);
    json!({"template": {"spec": {"containers": [container]}}})
}

/// Breaks a running fleet in a way that the message must name, and then mends it.
async fn survives(
    t: &TestContext,
    named: &str,
    break_it: impl AsyncFnOnce(&Fleet<'_>) -> Result<()>,
) -> Result<()> {
    let manifest = t.persistent("queue");
    let queue = manifest.running().await?;
    let generation = t.get::<StatefulSet>("queue").await?.metadata.generation;

    break_it(&queue).await?;
    queue.warning("InvalidConfiguration", named).await?;
    // Before 1.33, Kubernetes takes no status for an object whose spec breaks a rule of its CRD.
    if named != "replacementDelay" || Tools::new()?.kubernetes_version() >= "1.33" {
        let message = queue.stalled("InvalidConfiguration").await?;
        assert!(message.contains(named), "{message}");
    }

    // A restart lists the broken Fleet along with the others.
    t.operator.start().await?;
    t.bucket("web").with(json!({"replicas": 1})).create().await?.ready().await?;
    assert_eq!(t.get::<StatefulSet>("queue").await?.metadata.generation, generation);

    let mut mended = queue.get().await?;
    mended.data["spec"] = manifest.json()["spec"].take();
    queue.api().replace("queue", &Default::default(), &mended).await?;
    queue.ready().await?;
    assert_eq!(queue.history().await?.stopped(), [""; 0]);
    Ok(())
}

async fn a_template_that_kubernetes_refuses_changes_nothing(t: &TestContext) -> Result<()> {
    let spec = with_container(json!({"imagePullPolicy": "Sometimes"}));
    survives(t, "imagePullPolicy", async |queue| queue.patch(spec).await).await
}

async fn a_volume_named_like_a_disk_changes_nothing(t: &TestContext) -> Result<()> {
    let spec = json!({"template": {"spec": {"volumes": [{"name": "data", "emptyDir": {}}]}}});
    survives(t, "volume", async |queue| queue.patch(spec).await).await
}

async fn a_fleet_that_never_made_sense_gets_no_workload(t: &TestContext) -> Result<()> {
    let spec = with_container(json!({"volumeMounts": [{"name": "nothing", "mountPath": "/x"}]}));

    let queue = t.persistent("queue").with(spec).create().await?;

    queue.stalled("InvalidConfiguration").await?;
    assert!(!t.exists::<StatefulSet>("queue").await?);
    queue.patch(with_container(json!({}))).await?;
    queue.ready().await.map(drop)
}

async fn a_fleet_that_cannot_be_read_changes_nothing(t: &TestContext) -> Result<()> {
    survives(t, "replacementDelay", async |queue| {
        t.operator.kill();
        store_unchecked(t, queue, json!({"healing": {"replacementDelay": "soon"}})).await?;
        t.operator.start().await
    })
    .await
}

/// Stores a spec as a laxer version of the CRD would have, and puts the real schema back.
async fn store_unchecked(t: &TestContext, fleet: &Fleet<'_>, spec: Value) -> Result<()> {
    const NAME: &str = "fleets.fleetwright.dev";
    let crds = Api::<CustomResourceDefinition>::all(t.client.clone());
    let install = async |versions: &Value| {
        let patch = Patch::Merge(json!({"spec": {"versions": versions}}));
        crds.patch(NAME, &Default::default(), &patch).await
    };
    let strict = json!(crds.get(NAME).await?.spec.versions);
    let mut lax = strict.clone();
    lax[0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});

    install(&lax).await?;
    let stored = t.eventually("the lax schema", async || fleet.patch(spec.clone()).await).await;
    install(&strict).await?;
    stored
}
