//! `fleetwright orphan`.

use fleetwright_e2e::{Output, binary, prelude::*};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;

pub(super) fn tests() -> Tests {
    tests![
        a_fleet_goes_back_to_a_stateful_set_that_rolls_by_itself,
        a_hand_back_that_was_interrupted_is_finished,
    ]
}

async fn orphan(t: &TestContext) -> Result<Output> {
    t.run(binary("fleetwright")?, &["orphan", "queue", "--yes"], "").await
}

async fn a_fleet_goes_back_to_a_stateful_set_that_rolls_by_itself(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"deletionPolicy": "Delete"})).running().await?;
    let disks = queue.disks().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;
    orphan(t).await?.expect(1, &["it is not Ready"]);
    queue.set_image(V1).await?;
    queue.ready().await?;
    t.mark().await?;

    let is_done = async || {
        let output = orphan(t).await?;
        ensure!(output.code == 0, "{output:?}");
        Ok(())
    };
    t.eventually("the garbage collector to know Fleets", is_done).await?;

    assert!(queue.get().await.is_err());
    t.check_undisturbed().await?;
    t.kubectl(&["set", "image", "statefulset/queue", &format!("service={V2}")]).await?;
    queue.runs(0, V2).await?;
    assert_eq!((queue.images().await?, queue.disks().await?), (vec![V2.into(); 3], disks));
    let claims = t.api::<PersistentVolumeClaim>().list(&Default::default()).await?;
    assert!(claims.iter().all(|claim| claim.owner_references().is_empty()));
    assert_eq!(t.names::<Service>().await?, ["queue", "queue-peers"]);
    Ok(())
}

async fn a_hand_back_that_was_interrupted_is_finished(t: &TestContext) -> Result<()> {
    let hooks = json!({"status": "echo role=$([ $FLEET_MEMBER = queue-0 ] && echo leader || echo follower)", "switchover": "true"});
    t.persistent("queue").with(json!({"hooks": hooks})).running().await?;
    let budget = async || {
        Ok::<_, anyhow::Error>(
            t.json::<PodDisruptionBudget>("queue").await?["spec"]["maxUnavailable"].take(),
        )
    };
    assert_eq!(budget().await?, 0);
    t.kubectl(&["delete", "fleet", "queue", "--cascade=orphan"]).await?;

    orphan(t).await?.expect(0, &["StatefulSet queue now runs by itself"]);

    assert_eq!(budget().await?, 1);
    t.gone::<Deployment>("queue-observer").await?;
    let strategy = t.json::<StatefulSet>("queue").await?["spec"]["updateStrategy"].take();
    assert_eq!(strategy["rollingUpdate"]["partition"], 0);
    t.check_undisturbed().await
}
