//! Promise 5: a replacement finishes, whenever Kubernetes re-creates the Pod.

use fleetwright_e2e::prelude::*;
use fleetwright_sim::POOL;

use super::{after, conflict, deletes_a_claim, deletes_a_pod, running_gated};

pub(super) fn tests() -> Tests {
    tests![
        the_claims_are_deleted_before_the_old_pod_is_gone,
        the_pod_is_back_on_the_old_claims_before_they_are_deleted,
        the_pod_turns_ready_on_claims_that_are_already_terminating,
        the_pod_is_recreated_between_the_two_deletions,
        the_pod_is_pending_when_its_claims_go,
        the_pod_is_bound_to_a_node_as_its_claims_go,
        a_finalizer_on_an_old_claim_is_reported_and_outwaited,
        a_stateful_set_that_has_backed_off_is_made_to_look_again,
        one_lost_disk_takes_the_members_other_disk_along_after_the_delay,
        a_replacement_waits_until_the_scheduler_has_decided_the_other_pods,
        growth_waits_until_the_scheduler_has_decided_the_other_pods,
    ]
}

/// Takes member 1 down, with its replacement a second away, and returns the UID of its Pod.
async fn doom(queue: &Fleet<'_>) -> Result<Option<String>> {
    let pod = queue.pod(1).await?.uid();
    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    Ok(pod)
}

async fn back_on_the_bad_disk(queue: &Fleet<'_>, old: &Option<String>) -> Result<()> {
    let is_so = |pod: &Pod| pod.uid() != *old && pod.waiting_reason() == Some("CrashLoopBackOff");
    queue.pod_that(1, "is new and crashes", is_so).await.map(drop)
}

async fn both_claims_deleted(t: &TestContext) -> Result<()> {
    let check = async || {
        let deleted = t.history().await?.deleted_claims();
        ensure!(deleted.len() == 2, "{deleted:?} are");
        Ok(())
    };
    t.eventually("both claims to be deleted", check).await
}

async fn finishes(queue: &Fleet<'_>) -> Result<()> {
    queue.replaced(1).await?;
    queue.ready().await?;
    assert_eq!(queue.history().await?.fewest_available(), 2);
    assert_eq!(queue.events("MemberReplaced").await?.len(), 1);
    Ok(())
}

async fn the_claims_are_deleted_before_the_old_pod_is_gone(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    queue.hang_on_stop(1);
    doom(&queue).await?;

    both_claims_deleted(t).await?;
    queue.let_stop(1);

    finishes(&queue).await
}

async fn the_pod_is_back_on_the_old_claims_before_they_are_deleted(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    let deletion = t.proxy.hold(deletes_a_claim);
    let old = doom(&queue).await?;
    deletion.arrived().await?;
    assert!(queue.reason("Replacing").await?.contains("queue-1"));

    back_on_the_bad_disk(&queue, &old).await?;
    deletion.release();

    finishes(&queue).await
}

async fn the_pod_turns_ready_on_claims_that_are_already_terminating(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    let volume = queue.disk(1).await?.volume;
    let deletion = t.proxy.hold(deletes_a_claim);
    let old = doom(&queue).await?;
    deletion.arrived().await?;
    back_on_the_bad_disk(&queue, &old).await?;
    let second_removal = t.proxy.hold(deletes_a_pod);
    deletion.release();
    second_removal.arrived().await?;

    t.sim.mend_volume(&volume);
    queue.runs(1, V1).await?;
    second_removal.release();

    finishes(&queue).await?;
    let evicted = t.proxy.writes().iter().any(|call| call.is(Verb::Create, "pods/eviction"));
    assert!(evicted, "a Ready member is stopped within the disruption budget");
    Ok(())
}

async fn the_pod_is_recreated_between_the_two_deletions(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    queue.hang_on_stop(1);
    let second_deletion = t.proxy.hold(after(deletes_a_claim, deletes_a_claim));
    let old = doom(&queue).await?;
    second_deletion.arrived().await?;

    queue.let_stop(1);
    let is_back = |pod: &Pod| pod.uid() != old && pod.is_available();
    queue.pod_that(1, "is Ready on one new disk and one old", is_back).await?;
    second_deletion.release();

    finishes(&queue).await
}

/// Has member 1's claims replaced while every node is cordoned, and returns its old node.
async fn replace_while_pending(t: &TestContext) -> Result<(Fleet<'_>, String)> {
    let queue = t.persistent("queue").with_two_disks().on_own_nodes(3).running().await?;
    let node = queue.pod(1).await?.node().to_owned();
    let (removal, deletion) = (t.proxy.hold(deletes_a_pod), t.proxy.hold(deletes_a_claim));
    doom(&queue).await?;
    removal.arrived().await?;
    t.kubectl(&["cordon", "-l", &format!("{POOL}={}", t.namespace)]).await?;
    removal.release();
    deletion.arrived().await?;
    queue.pod_that(1, "is unschedulable", Pod::is_unschedulable).await?;
    queue.relax().await?;
    deletion.release();
    queue.gets_new_claims(1).await?;
    Ok((queue, node))
}

async fn the_pod_is_pending_when_its_claims_go(t: &TestContext) -> Result<()> {
    let (queue, node) = replace_while_pending(t).await?;

    t.kubectl(&["uncordon", &node]).await?;

    finishes(&queue).await
}

/// The scheduler chose a node for the old claims, so nothing asks for the new ones' volumes.
async fn the_pod_is_bound_to_a_node_as_its_claims_go(t: &TestContext) -> Result<()> {
    let (queue, node) = replace_while_pending(t).await?;
    queue.reconciled().await?;
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": "queue-1"},
        "target": {"kind": "Node", "name": node},
    });

    let (pods, params) = (t.api::<Pod>(), Default::default());
    let bind =
        async || Ok(pods.create_subresource("binding", "queue-1", &params, &binding).await?);
    t.eventually::<Value>("the binding", bind).await?;
    t.kubectl(&["uncordon", &node]).await?;

    finishes(&queue).await
}

async fn a_finalizer_on_an_old_claim_is_reported_and_outwaited(t: &TestContext) -> Result<()> {
    const BACKUP: &str = "example.com/backup";
    let queue = t.persistent("queue").with_two_disks().running().await?;
    let mark = t.proxy.hold(|call| call.verb == Verb::Patch && call.name == "log-queue-1");
    doom(&queue).await?;
    mark.arrived().await?;
    let held = json!({"metadata": {"finalizers": [BACKUP]}});
    t.patch::<PersistentVolumeClaim>("log-queue-1", held).await?;
    mark.release();
    conflict(t, |call| call.name == "log-queue-1").await?;

    let names_it = |message: &str| message.contains("kubectl describe pvc log-queue-1");
    queue.until("to name the claim", |status| names_it(status.message_of("Stalled"))).await?;
    queue.relax().await?;
    let freed = json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [BACKUP]}});
    t.patch::<PersistentVolumeClaim>("log-queue-1", freed).await?;

    finishes(&queue).await
}

/// Its controller doubles its pause after each failure, up to 1000 s, and does not watch claims.
async fn a_stateful_set_that_has_backed_off_is_made_to_look_again(t: &TestContext) -> Result<()> {
    const BACKUP: &str = "example.com/backup";
    let queue = t.persistent("queue").running().await?;
    let claim = async |patch| t.patch::<PersistentVolumeClaim>("data-queue-1", patch).await;
    claim(json!({"metadata": {"finalizers": [BACKUP]}})).await?;
    doom(&queue).await?;
    queue
        .until("to name the claim", |it| it.message_of("Stalled").contains("describe pvc"))
        .await?;
    queue.relax().await?;
    // A Pod that was made just before the claim was deleted stays unscheduled, and holds nothing up.
    let has_no_pod = async || {
        ensure!(t.delete::<Pod>("queue-1").await.is_err(), "it had one");
        Ok(())
    };
    t.eventually("queue-1 to have no Pod", has_no_pod).await?;
    for failure in 0..100 {
        let touch = json!({"metadata": {"annotations": {"failure": failure.to_string()}}});
        t.patch::<StatefulSet>("queue", touch).await?;
    }

    claim(json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [BACKUP]}})).await?;

    finishes(&queue).await
}

async fn one_lost_disk_takes_the_members_other_disk_along_after_the_delay(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").with_two_disks().running().await?;
    let [_, data, _, _, log, _] = &queue.disks().await?[..] else { bail!("a disk is missing") };

    queue.lose_volume(1).await?;
    queue.hasten().await?;

    finishes(&queue).await?;
    assert!(queue.announced(data).await?.contains(&log.volume));
    Ok(())
}

async fn a_replacement_waits_until_the_scheduler_has_decided_the_other_pods(
    t: &TestContext,
) -> Result<()> {
    let queue = running_gated(t, t.persistent("queue"), 5).await?;
    queue.recreate(4).await?;

    queue.lose_volume(0).await?;

    let status = queue.member_waits(0, "WaitingForScheduler").await?;
    assert!(status.member("queue-0")["message"].to_string().contains("queue-4"));
    queue.check_disks_kept().await?;
    // Decided is enough: it need not be Ready.
    t.sim.set_fault(&t.namespace, "queue-4", Fault::Unready);
    queue.admit(4).await?;
    queue.gets_new_claims(0).await
}

async fn growth_waits_until_the_scheduler_has_decided_the_other_pods(
    t: &TestContext,
) -> Result<()> {
    let queue = running_gated(t, t.persistent("queue"), 2).await?;
    queue.recreate(0).await?;

    queue.scale(3).await?;

    assert!(queue.reason("WaitingForScheduler").await?.contains("queue-0"));
    assert_eq!(t.json::<StatefulSet>("queue").await?["spec"]["replicas"], 2);
    queue.admit(0).await?;
    queue.admit(2).await?;
    queue.ready().await.map(drop)
}
