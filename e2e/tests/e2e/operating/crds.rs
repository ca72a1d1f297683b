//! CRDs that are older than the operator, absent, or not to be read.

use std::{panic::AssertUnwindSafe, time::Duration};

use fleetwright_cluster::{ControlPlane, repository_root, wait_for};
use fleetwright_e2e::{Account, Operator, prelude::*};
use futures::FutureExt;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, Patch};

use super::{logs, permissions::withhold};

const FLEETS: &str = "fleets.fleetwright.dev";

pub(super) fn tests() -> Tests {
    tests![an_outdated_crd_stops_all_but_force_deletes_until_it_is_upgraded]
        .group(Group::Alone)
        .and(tests![nothing_is_changed_while_the_crds_cannot_be_read].without_operator())
        .and(standalone![without_its_crds_the_operator_says_so_once_and_waits_for_them])
}

/// Runs `story` while the shared CRD lacks these fields, and puts them back whatever happens.
async fn while_lacking(
    t: &TestContext,
    fields: &[&str],
    story: impl Future<Output = Result<()>>,
) -> Result<()> {
    let crds = Api::<CustomResourceDefinition>::all(t.client.clone());
    let install = async |versions: &Value| {
        let patch = Patch::Merge(json!({"spec": {"versions": versions}}));
        crds.patch(FLEETS, &Default::default(), &patch).await
    };
    let current = json!(crds.get(FLEETS).await?.spec.versions);
    let mut old = current.clone();
    for field in fields {
        let pointer = format!("/0/schema/openAPIV3Schema.{field}").replace("[]", "/items");
        let pointer = pointer.replace('.', "/properties/");
        let (parent, name) = pointer.rsplit_once('/').context("no field")?;
        let parent = old.pointer_mut(parent).and_then(Value::as_object_mut);
        parent.and_then(|it| it.remove(name)).with_context(|| format!("there is no {field}"))?;
    }
    install(&old).await?;
    let outcome = AssertUnwindSafe(story).catch_unwind().await;
    install(&current).await?;
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

async fn an_outdated_crd_stops_all_but_force_deletes_until_it_is_upgraded(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(6).running().await?;
    let web = t.bucket("web").running().await?;
    let store = t.persistent("store").running().await?;
    let lacking =
        ["spec.healing.replacementDelay", "status.members[].lastReadyOn", "status.updatedReplicas"];

    while_lacking(t, &lacking, async {
        let message = queue.stalled("CrdOutdated").await?;
        assert!(lacking.iter().all(|field| message.contains(field)), "{message}");
        assert!(
            message.contains(FLEETS) && message.contains("fleetwright crds --apply"),
            "{message}"
        );
        let frozen_at = t.proxy.writes().len();

        // The new process has to find out before it acts.
        t.operator.kill();
        queue.set_image(V2).await?;
        web.scale(4).await?;
        store.lose_volume(0).await?;
        let unborn = t.bucket("unborn").create().await?;
        t.operator.start().await?;
        queue.kill_node_of(1).await?;
        queue.event("MemberForceDeleted").await?;
        queue.runs(1, V1).await?;
        for fleet in [&queue, &web, &store, &unborn] {
            fleet.stalled("CrdOutdated").await?;
        }

        let mut writes = t.proxy.writes().split_off(frozen_at);
        writes.retain(|call| !["fleets/status", "events"].contains(&&*call.resource));
        assert!(
            writes.iter().all(|it| it.is(Verb::Delete, "pods") && it.name == "queue-1"),
            "{writes:#?}"
        );
        check_status_settles(t, &web).await
    })
    .await?;

    for name in ["queue", "web", "store", "unborn"] {
        t.fleet(name).ready().await?;
    }
    assert_eq!((queue.images().await?, web.pods().await?.len()), (vec![V2.to_owned(); 3], 4));
    store.event("MemberReplaced").await.map(drop)
}

/// Each new generation is acknowledged with one write, and that write causes no other.
async fn check_status_settles(t: &TestContext, fleet: &Fleet<'_>) -> Result<()> {
    let writes = || {
        let own = |call: &Call| call.resource == "fleets/status" && call.name == fleet.name;
        t.proxy.writes().into_iter().filter(|call| own(call) && call.code != Some(409)).count()
    };
    fleet.reconciled().await?;
    let before = writes();
    for _ in 0..3 {
        fleet.reconciled().await?;
    }
    assert_eq!(writes() - before, 3);
    Ok(())
}

async fn nothing_is_changed_while_the_crds_cannot_be_read(t: &TestContext) -> Result<()> {
    t.proxy.expect_refusals("customresourcedefinitions");
    let permission = withhold(t, "list", "customresourcedefinitions").await?;
    t.operator.start().await?;
    let queue = t.persistent("queue").create().await?;

    let message = queue.stalled("InfrastructureBlocked").await?;
    assert!(
        message.contains("customresourcedefinitions") && message.contains("ClusterRole"),
        "{message}"
    );
    assert!(!t.exists::<StatefulSet>("queue").await?);

    permission.grant().await?;
    queue.ready().await?;
    logs(t, &t.operator, "can watch the Fleet CRD now").await.map(drop)
}

async fn without_its_crds_the_operator_says_so_once_and_waits_for_them() -> Result<()> {
    const PATIENCE: Duration = Duration::from_secs(120);
    let plane = ControlPlane::start(Default::default()).await?;
    let user = Account::create(plane.client(), "default").await?.user();
    let operator = Operator::new(&plane.kubeconfig_for(&user, &[])?, "default", plane.dir());
    operator.start().await?;

    let asked_twice = || async {
        let requests = plane.requests_by(&user)?.into_iter();
        Ok(requests.filter(|it| it.uri.contains("/fleets") && it.code == 404).nth(1))
    };
    wait_for("a second look for Fleets", PATIENCE, asked_twice).await?;
    assert_eq!((operator.get("/healthz").await?.0, operator.get("/readyz").await?.0), (200, 200));

    plane.install_crds(&repository_root().join("crds")).await?;
    let example = repository_root().join("docs/examples/nats.yaml");
    ensure!(plane.kubectl().args(["apply", "-f"]).arg(example).output().await?.status.success());
    let workloads = Api::<StatefulSet>::namespaced(plane.client(), "default");
    wait_for("the workload", PATIENCE, || async { Ok(workloads.get_opt("nats").await?) }).await?;

    let log = operator.log();
    let said: Vec<_> = log.lines().filter(|line| line.contains("cannot list Fleet")).collect();
    assert!(matches!(said[..], [line] if line.contains("fleetwright crds --apply")), "{log}");
    Ok(())
}
