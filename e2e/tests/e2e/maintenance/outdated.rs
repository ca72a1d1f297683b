//! Another class or a smaller size, and `fleetwright replace --outdated`.

use fleetwright_e2e::{Output, Status, binary, prelude::*};
use fleetwright_sim::LOCAL;

use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![a_mistyped_class_costs_no_disk_and_can_be_taken_back].and(
        tests![members_move_to_a_smaller_disk_of_another_class_with_a_kill_after_each_write].slow(),
    )
}

fn disk(class: &str, size: &str) -> Value {
    json!({"disks": [{"name": "data", "mountPath": "/data", "size": size, "storageClassName": class}]})
}

async fn replace(t: &TestContext) -> Result<Output> {
    t.run(binary("fleetwright")?, &["replace", "queue", "--outdated", "--yes"], "").await
}

async fn members_move_to_a_smaller_disk_of_another_class_with_a_kill_after_each_write(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 2})).running().await?;
    replace(t).await?.expect(0, &["No member of queue has an outdated disk"]);

    queue.patch(disk(LOCAL, "512Mi")).await?;
    let status = queue.ready().await?;
    assert!(status.message_of("Ready").contains("replace queue --outdated"), "{status}");
    assert_eq!(status.member("queue-1")["outdatedClaims"], json!(["data-queue-1"]));
    t.check_undisturbed().await?;
    queue.scale(3).await?;
    queue.ready().await?;
    t.mark().await?;

    let begin = async {
        replace(t).await?.expect(0, &["queue-0, queue-1, one member at a time"]);
        Ok(())
    };
    let has_moved = |it: &Status| it.is("Ready") && !it.json.to_string().contains("outdatedClaims");
    let end = async || queue.until("to have moved", has_moved).await.map(drop);
    kill_throughout(t, &queue, (1, 1), begin, end).await?;

    for ordinal in 0..3 {
        let spec = t.json::<PersistentVolumeClaim>(&queue.claim(ordinal)).await?["spec"].take();
        let found = (&spec["storageClassName"], &spec["resources"]["requests"]["storage"]);
        assert_eq!(found, (&json!(LOCAL), &json!("512Mi")));
    }
    let history = queue.history().await?;
    assert_eq!(history.deleted_claims(), ["data-queue-1", "data-queue-0"]);
    assert_eq!(history.fewest_available(), 2);
    Ok(())
}

async fn a_mistyped_class_costs_no_disk_and_can_be_taken_back(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(disk(LOCAL, "1Gi")).running().await?;
    queue.patch(disk("mistyped", "1Gi")).await?;
    queue.ready().await?;

    replace(t).await?.expect(0, &[]);

    assert!(queue.stalled("HealingBlocked").await?.contains("StorageClass mistyped"));
    queue.patch(disk(LOCAL, "1Gi")).await?;
    queue.ready().await?;
    t.check_undisturbed().await?;

    queue.patch(json!({"replicated": false})).await?;
    queue.set_size("1Mi").await?;
    replace(t).await?.expect(1, &["spec.replicated is not true"]);
    Ok(())
}
