//! Adding a disk to a running fleet.

use fleetwright_e2e::{binary, prelude::*};

use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![
        a_disk_that_cannot_be_added_now_says_so_and_can_be_taken_back,
        a_member_that_loses_its_disk_meanwhile_is_healed,
    ]
    .and(tests![a_disk_is_added_one_member_at_a_time_with_a_kill_after_each_write].slow())
}

fn disks(log: Option<Value>) -> Value {
    let data = json!({"name": "data", "mountPath": "/data", "size": "1Gi"});
    let log = log.map(|class| {
        json!({"name": "log", "mountPath": "/log", "size": "2Gi", "storageClassName": class})
    });
    json!({"disks": Vec::from_iter([data].into_iter().chain(log))})
}

fn mounts_log(pod: &Pod) -> bool {
    json!(pod.spec)["containers"][0]["volumeMounts"].to_string().contains("/log")
}

async fn a_disk_is_added_one_member_at_a_time_with_a_kill_after_each_write(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    let old = queue.disks().await?;
    let manifest = t.persistent("queue").with(disks(Some(Value::Null))).json().to_string();
    let plan = t.run(binary("fleetwright")?, &["plan", "-f", "-"], &manifest).await?;
    plan.expect(0, &["3 members restart", "restarts twice"]);

    let (begin, end) =
        (queue.patch(disks(Some(Value::Null))), async || queue.ready().await.map(drop));
    let last_writes = kill_throughout(t, &queue, (1, 1), begin, end).await?;

    assert!(last_writes.iter().any(|write| write.is(Verb::Delete, "statefulsets")));
    assert!(queue.pods().await?.iter().all(mounts_log));
    let (now, history) = (queue.disks().await?, queue.history().await?);
    assert_eq!((&now[..3], now.len()), (&old[..], 6));
    assert_eq!(history.stopped()[..3], ["queue-0", "queue-1", "queue-2"]);
    assert_eq!((history.fewest_available(), history.stalls()), (2, vec![]));
    let refusal = queue.patch(disks(None)).await.expect_err("the disk is in use");
    assert!(refusal.to_string().contains("cannot be removed"), "{refusal}");
    Ok(())
}

async fn a_disk_that_cannot_be_added_now_says_so_and_can_be_taken_back(
    t: &TestContext,
) -> Result<()> {
    let volumes = |volumes: Value| json!({"template": {"spec": {"volumes": volumes}}});
    let log = volumes(json!([{"name": "log", "emptyDir": {}}]));
    let queue = t.persistent("queue").with(log).running().await?;
    let both = t.persistent("queue").with(disks(Some(Value::Null))).json()["spec"]["disks"].take();

    queue.patch(json!({"disks": both, "template": {"spec": {"volumes": null}}})).await?;
    assert!(queue.stalled("InvalidConfiguration").await?.contains("a volume named log"));
    t.check_undisturbed().await?;
    queue.patch(disks(None)).await?;
    queue.ready().await?;
    t.mark().await?;

    queue.patch(disks(Some(json!("mistyped")))).await?;
    assert!(queue.stalled("InfrastructureBlocked").await?.contains("StorageClass mistyped"));
    t.check_undisturbed().await?;
    queue.patch(disks(None)).await?;

    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;
    queue.patch(disks(Some(Value::Null))).await?;
    assert!(queue.stalled("RolloutFailed").await?.contains("until the disk log has been added"));
    queue.set_image(V1).await?;
    assert!(queue.stalled("InvalidConfiguration").await?.contains("during a rollout"));
    queue.patch(disks(None)).await?;
    queue.ready().await.map(drop)
}

/// With the new claim template, Kubernetes gives up at member 1 and never gets to member 3.
async fn a_member_that_loses_its_disk_meanwhile_is_healed(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 4})).running().await?;
    queue.hang_on_stop(0);
    queue.patch(disks(Some(Value::Null))).await?;
    queue.pod_that(0, "is stopping", Pod::is_terminating).await?;

    queue.lose_volume(3).await?;
    queue.let_stop(0);

    queue.ready().await?;
    assert!(queue.pods().await?.iter().all(mounts_log));
    assert_eq!(queue.history().await?.deleted_claims(), ["data-queue-3"]);
    Ok(())
}
