//! Rollouts of revisions that work.

use std::collections::BTreeMap;
use std::pin::pin;

use fleetwright_e2e::prelude::*;
use futures::TryStreamExt;
use k8s_openapi::api::apps::v1::ReplicaSet;
use kube::Api;
use kube::api::{ObjectList, WatchEvent};

pub(super) fn tests() -> Tests {
    tests![
        a_new_template_restarts_one_member_at_a_time_on_its_own_disk,
        a_new_restart_token_rolls_the_fleet_and_clearing_it_does_not,
        an_ordered_bucket_fleet_rolls_from_the_highest_ordinal,
        a_deployment_rolls_one_member_at_a_time_without_surge,
        a_down_member_goes_first_and_the_rest_wait_for_it,
        a_rollout_halts_while_an_updated_member_is_down,
        a_member_held_by_a_scheduling_gate_goes_first,
        down_members_do_not_wait_for_a_quorum_that_they_lack,
        kubectl_rollout_restart_is_paced,
        a_change_in_mid_rollout_supersedes_it,
        each_member_is_ready_for_min_ready_before_the_next_stops,
    ]
}

const HIGHEST_FIRST: [&str; 3] = ["queue-2", "queue-1", "queue-0"];

/// Waits for the rollout to end, and checks its order and that two members always served.
async fn rolled(fleet: &Fleet<'_>, order: &[&str]) -> Result<()> {
    fleet.ready().await?;
    let history = fleet.history().await?;
    assert_eq!(history.restarted(), order);
    assert_eq!(history.fewest_available(), 2);
    assert!(history.deleted_claims().is_empty());
    Ok(())
}

async fn a_new_template_restarts_one_member_at_a_time_on_its_own_disk(
    t: &TestContext,
) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    let disks = queue.disks().await?;
    (0..3).for_each(|ordinal| queue.hang_on_stop(ordinal));

    queue.set_image(V2).await?;
    for ordinal in [2, 1, 0] {
        queue.pod_that(ordinal, "is stopping", Pod::is_terminating).await?;
        queue.let_restart(ordinal).await?;
    }

    rolled(&queue, &HIGHEST_FIRST).await?;
    assert_eq!(queue.history().await?.stopped(), HIGHEST_FIRST, "each restarts only once");
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_eq!(queue.disks().await?, disks);
    assert_eq!(queue.history().await?.stalls(), [""; 0]);
    let stops: Vec<_> = t.proxy.writes().into_iter().filter(Call::is_destructive).collect();
    assert!(stops.iter().all(|stop| stop.resource == "pods/eviction"), "a drain shares the budget");
    queue.event("MemberRestarted").await?;

    assert_eq!(queue.recreate(0).await?.image(), V2);
    let strategy = t.json::<StatefulSet>("queue").await?["spec"]["updateStrategy"].take();
    assert!(strategy["rollingUpdate"]["partition"].as_u64() >= Some(3), "it is held again");
    Ok(())
}

async fn a_new_restart_token_rolls_the_fleet_and_clearing_it_does_not(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    queue.patch(json!({"maintenance": {"restartToken": "certificates renewed"}})).await?;
    rolled(&queue, &HIGHEST_FIRST).await?;

    t.mark().await?;
    queue.patch(json!({"maintenance": {"restartToken": ""}})).await?;
    queue.ready().await?;
    t.check_undisturbed().await
}

async fn an_ordered_bucket_fleet_rolls_from_the_highest_ordinal(t: &TestContext) -> Result<()> {
    let queue = t.bucket("queue").with(json!({"layout": "Ordered"})).running().await?;

    queue.set_image(V2).await?;

    rolled(&queue, &HIGHEST_FIRST).await
}

async fn a_deployment_rolls_one_member_at_a_time_without_surge(t: &TestContext) -> Result<()> {
    let web = t.bucket("web").running().await?;
    let sets = Api::<ReplicaSet>::namespaced(t.client.clone(), &t.namespace);
    let before = sets.list(&Default::default()).await?;

    web.set_image(V2).await?;
    web.ready().await?;
    web.patch(json!({"maintenance": {"restartToken": "again"}})).await?;
    web.ready().await?;

    let history = web.history().await?;
    assert_eq!(history.started_on(V2).len(), 6);
    assert_eq!(history.fewest_available(), 2);
    assert_eq!(most_replicas_since(&sets, before).await?, 3);
    Ok(())
}

/// The most Pods that the ReplicaSets ever asked for together, which is what `maxSurge` limits.
/// Each ReplicaSet acts on its own, so a new Pod may be created just before the old one is deleted.
async fn most_replicas_since(
    sets: &Api<ReplicaSet>,
    before: ObjectList<ReplicaSet>,
) -> Result<i32> {
    let by_name = |sets: Vec<ReplicaSet>| -> BTreeMap<_, _> {
        sets.into_iter().map(|set| (set.name_any(), set.spec.replicas)).collect()
    };
    let last = by_name(sets.list(&Default::default()).await?.items);
    let version = before.metadata.resource_version.unwrap_or_default();
    let mut changes = pin!(sets.watch(&Default::default(), &version).await?);
    let (mut replicas, mut most) = (by_name(before.items), 0);
    while replicas != last {
        let change = changes.try_next().await?.context("the watch of ReplicaSets ended")?;
        if let WatchEvent::Added(set) | WatchEvent::Modified(set) = change {
            replicas.extend(by_name(vec![set]));
            most = most.max(replicas.values().flatten().sum());
        }
    }
    Ok(most)
}

async fn a_down_member_goes_first_and_the_rest_wait_for_it(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.fail(0, Fault::Unready).await?;

    queue.set_image(V2).await?;
    queue.pod_that(0, "is updated", |pod| pod.image() == V2).await?;
    queue.reconciled().await?;
    assert_eq!(queue.history().await?.restarted(), ["queue-0"]);

    queue.cure(0);
    rolled(&queue, &["queue-0", "queue-2", "queue-1"]).await
}

async fn a_rollout_halts_while_an_updated_member_is_down(t: &TestContext) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    queue.hang_on_stop(1);
    queue.set_image(V2).await?;
    queue.pod_that(1, "is stopping", Pod::is_terminating).await?;

    queue.fail(2, Fault::Unready).await?;
    queue.let_restart(1).await?;
    queue.runs(1, V2).await?;
    queue.until("to see queue-1 back", |it| it.member("queue-1")["state"] == "Ready").await?;
    queue.counts_ready(2).await?;
    let status = queue.reconciled().await?;
    assert!(status.message_of("Ready").contains("queue-2"), "it {status}");
    assert_eq!(queue.history().await?.restarted(), ["queue-2", "queue-1"]);

    queue.cure(2);
    queue.ready().await?;
    assert_eq!(queue.history().await?.restarted(), HIGHEST_FIRST);
    Ok(())
}

async fn a_member_held_by_a_scheduling_gate_goes_first(t: &TestContext) -> Result<()> {
    let gated = json!({"schedulingGates": [{"name": "example.com/approval"}]});
    let queue = t.persistent("queue").with_pod(gated).create().await?;
    let lifted = json!({"spec": {"schedulingGates": null}});
    for ordinal in [1, 2] {
        let pod = queue.pod_that(ordinal, "exists", |_| true).await?;
        t.patch::<Pod>(&pod.name_any(), lifted.clone()).await?;
    }
    queue.counts_ready(2).await?;
    t.mark().await?;

    queue.patch(json!({"template": lifted})).await?;

    rolled(&queue, &["queue-0", "queue-2", "queue-1"]).await
}

async fn down_members_do_not_wait_for_a_quorum_that_they_lack(t: &TestContext) -> Result<()> {
    t.sim.require_quorum(&t.namespace, 3);
    let broken = json!({"containers": [{"name": "service", "image": Fault::CrashLoop.image()}]});
    let queue = t.persistent("queue").with_pod(broken).create().await?;
    for ordinal in 0..3 {
        let crashes = |pod: &Pod| pod.waiting_reason() == Some("CrashLoopBackOff");
        queue.pod_that(ordinal, "crashes", crashes).await?;
    }
    t.mark().await?;

    queue.set_image(V2).await?;

    queue.ready().await?;
    let history = queue.history().await?;
    assert_eq!(history.restarted(), HIGHEST_FIRST);
    assert_eq!(history.most(Pod::is_terminating), 1, "one after another");
    Ok(())
}

async fn kubectl_rollout_restart_is_paced(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.fail(0, Fault::Unready).await?;
    let old = queue.pod(0).await?.uid();

    t.kubectl(&["rollout", "restart", "statefulset/queue"]).await?;
    queue.pod_that(0, "is new", |pod| pod.uid() != old).await?;
    queue.reconciled().await?;
    assert_eq!(queue.history().await?.restarted(), ["queue-0"]);

    queue.cure(0);
    rolled(&queue, &["queue-0", "queue-2", "queue-1"]).await
}

async fn a_change_in_mid_rollout_supersedes_it(t: &TestContext) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    queue.hang_on_stop(1);
    queue.set_image(V2).await?;
    queue.pod_that(1, "is stopping", Pod::is_terminating).await?;

    queue.set_image(V3).await?;
    queue.let_restart(1).await?;

    queue.ready().await?;
    assert_eq!(queue.images().await?, [V3; 3]);
    let history = queue.history().await?;
    assert_eq!(history.started_on(V2), ["queue-2"]);
    assert_eq!(history.fewest_available(), 2);
    Ok(())
}

async fn each_member_is_ready_for_min_ready_before_the_next_stops(t: &TestContext) -> Result<()> {
    let spec = json!({"replicas": 2, "rollout": {"minReady": "3s"}});
    let queue = t.persistent("queue").with(spec).running().await?;

    queue.set_image(V2).await?;
    queue.runs(0, V2).await?;

    let stop = t.proxy.writes().into_iter().find(|it| it.is_destructive() && it.name == "queue-0");
    let waited = stop.context("it was not stopped")?.at.duration_since(queue.pod(1).await?.since());
    assert!(waited.as_secs() >= 3, "only {waited:#}");
    Ok(())
}
