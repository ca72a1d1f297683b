//! A disk goes only on evidence against that disk.

use fleetwright_e2e::Manifest;
use fleetwright_e2e::prelude::*;
use fleetwright_sim::LOCAL;
use jiff::Timestamp;
use kube::Resource;

pub(super) fn tests() -> Tests {
    tests![
        a_slow_start_or_an_unready_sidecar_costs_no_disk,
        only_events_tell_a_pull_and_a_detach_from_a_mount_that_fails,
        a_mistyped_claim_in_the_template_costs_no_disk,
        a_pinned_member_keeps_its_disk_until_another_node_could_take_it,
        a_member_keeps_its_disk_while_its_class_is_gone,
        without_a_readiness_check_no_disk_is_replaced,
        a_lost_disk_takes_its_sound_neighbour_only_as_a_timed_replacement_would,
        a_scale_out_that_keeps_failing_does_not_starve_the_diagnosis,
        a_pod_that_stays_on_a_dead_node_is_rescheduled_with_its_disk,
    ]
}

fn of_class<'t>(fleet: Manifest<'t>, class: &str) -> Manifest<'t> {
    let disk =
        json!({"name": "data", "mountPath": "/data", "size": "1Gi", "storageClassName": class});
    fleet.with(json!({"disks": [disk]}))
}

async fn a_slow_start_or_an_unready_sidecar_costs_no_disk(t: &TestContext) -> Result<()> {
    let mut spec = t.persistent("queue").json()["spec"].take();
    let containers = spec["template"]["spec"]["containers"].as_array_mut().context("no list")?;
    containers.push(json!({"name": "proxy", "image": V1}));
    let queue = t.persistent("queue").with(spec).running().await?;

    queue.fail(1, Fault::Starting).await?;
    queue.hasten().await?;
    queue.blocked(1, "Starting").await?;
    queue.fail(1, Fault::SidecarUnready).await?;
    queue.blocked(1, "NotItsDisk").await?;

    // None of that time counts, once the service itself is unready.
    queue.patch(json!({"healing": {"replacementDelay": "1h"}})).await?;
    t.outlast(queue.pod(1).await?.since(), 2).await;
    let started = Timestamp::now();
    queue.fail(1, Fault::Unready).await?;
    assert!(started.duration_until(queue.replacement_time(1).await?).as_secs() >= 3600);
    t.check_undisturbed().await
}

async fn only_events_tell_a_pull_and_a_detach_from_a_mount_that_fails(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let volume = queue.disk(1).await?.volume;
    queue.fail(1, Fault::Creating).await?;
    let pod = queue.pod(1).await?;
    let report = async |second: i64, reason: &str, message: String| {
        let event = json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "queue-1-"},
            "involvedObject": pod.object_ref(&()), "reason": reason, "message": message,
            "lastTimestamp": pod.since() + jiff::SignedDuration::from_secs(second),
        });
        t.create(event).await?;
        queue.reconciled().await
    };

    queue.hasten().await?;
    queue.blocked(1, "Starting").await?;
    report(1, "Pulling", format!("Pulling image {V1:?}")).await?;
    queue.blocked(1, "WaitingForImage").await?;
    report(2, "FailedAttachVolume", format!("Multi-Attach error for volume {volume:?}")).await?;
    assert!(queue.blocked(1, "Starting").await?.contains("attached to another node"));
    report(3, "FailedMount", format!("MountDevice failed for volume {volume:?} : bad superblock"))
        .await?;

    queue.gets_new_claims(1).await
}

async fn a_mistyped_claim_in_the_template_costs_no_disk(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let volume = json!({"name": "extra", "persistentVolumeClaim": {"claimName": "no-such-claim"}});

    queue.patch(json!({"template": {"spec": {"volumes": [volume]}}})).await?;
    queue.pod_that(2, "is unschedulable", Pod::is_unschedulable).await?;
    queue.hasten().await?;

    queue.blocked(2, "NotItsDisk").await.map(drop)
}

async fn a_pinned_member_keeps_its_disk_until_another_node_could_take_it(
    t: &TestContext,
) -> Result<()> {
    let queue = of_class(t.persistent("queue"), LOCAL).on_own_nodes(4);
    let queue = queue.with(json!({"placement": {"mode": "Strict"}})).running().await?;
    let taken: Vec<_> = queue.pods().await?.iter().map(|pod| pod.node().to_owned()).collect();
    let mut all = (0..4).map(|index| format!("{}-{index}", t.namespace));
    let spare = all.find(|node| !taken.contains(node)).context("no node is spare")?;
    t.kubectl(&["cordon", &spare, &taken[1]]).await?;

    queue.recreate(1).await?;
    queue.hasten().await?;
    queue.blocked(1, "NowhereToGo").await?;

    t.kubectl(&["uncordon", &spare]).await?;
    queue.gets_new_claims(1).await?;
    assert_eq!(queue.runs(1, V1).await?.node(), spare);
    Ok(())
}

async fn a_member_keeps_its_disk_while_its_class_is_gone(t: &TestContext) -> Result<()> {
    let class = json!({
        "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": t.namespace},
        "provisioner": "sim.fleetwright.dev", "volumeBindingMode": "WaitForFirstConsumer",
    });
    t.create(class.clone()).await?;
    let queue = of_class(t.persistent("queue"), &t.namespace).running().await?;
    t.kubectl(&["delete", "storageclass", &t.namespace]).await?;

    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    assert!(queue.blocked(1, "NowhereToGo").await?.contains(&t.namespace));

    t.create(class).await?;
    queue.gets_new_claims(1).await
}

async fn without_a_readiness_check_no_disk_is_replaced(t: &TestContext) -> Result<()> {
    let blind = json!({"containers": [{"name": "service", "image": V1}]});
    let queue = t.persistent("queue").with_pod(blind).running().await?;
    let cli = fleetwright_e2e::binary("fleetwright")?;

    let refused = t.run(&cli, &["replace", "queue", "0", "--yes"], "").await?;
    refused.expect(1, &["readiness probe", "--accept-data-loss"]);
    queue.lose_volume(0).await?;
    queue.blocked(0, "NoReadinessCheck").await?;

    let forced = ["replace", "queue", "0", "--yes", "--accept-data-loss"];
    t.run(&cli, &forced, "").await?.expect(0, &[]);
    queue.replaced(0).await
}

async fn a_lost_disk_takes_its_sound_neighbour_only_as_a_timed_replacement_would(
    t: &TestContext,
) -> Result<()> {
    let queue =
        t.persistent("queue").with_two_disks().with(json!({"replicas": 5})).running().await?;
    queue.fail(0, Fault::ImageError).await?;

    queue.lose_volume(1).await?;
    queue.blocked(1, "PeersDown").await?;
    queue.cure(0);
    queue.replacement_time(1).await?;
    queue.check_disks_kept().await?;

    queue.hasten().await?;
    queue.gets_new_claims(1).await
}

async fn a_pod_that_stays_on_a_dead_node_is_rescheduled_with_its_disk(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(6);
    let queue = queue.with_pod(json!({"tolerations": [
        {"key": fleetwright_sim::POOL, "value": t.namespace},
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"},
    ]}));
    let queue = queue.running().await?;
    let dead = queue.kill_node_of(1).await?;
    queue.member_waits(1, "NodeUnreachable").await?;

    // A Pod that is still starting says nothing against its disk, however short the delay.
    t.sim.set_fault(&t.namespace, "queue-1", Fault::Starting);
    queue.hasten().await?;
    queue.event("MemberRescheduled").await?;
    queue.relax().await?;
    queue.cure(1);

    queue.pod_that(1, "has moved", |pod| pod.is_available() && pod.node() != dead).await?;
    queue.check_disks_kept().await
}

async fn a_scale_out_that_keeps_failing_does_not_starve_the_diagnosis(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let scales = |call: &Call| call.is(Verb::Patch, "statefulsets");
    let _refusals = t.proxy.inject(Trouble::Status(500), usize::MAX, scales);
    queue.scale(4).await?;
    queue.reason("Retrying").await?;

    queue.lose_volume(1).await?;

    queue.gets_new_claims(1).await
}
