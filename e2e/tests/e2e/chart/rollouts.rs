//! `rolloutProtection`: the policy that keeps hands off a StatefulSet while its partition is low.

use fleetwright_e2e::prelude::*;

use super::install_protection;

pub(super) fn tests() -> Tests {
    tests![a_restart_by_hand_is_refused_only_during_a_rollout]
}

async fn a_restart_by_hand_is_refused_only_during_a_rollout(t: &TestContext) -> Result<()> {
    install_protection(t, "rollout").await?;
    let restart = async || t.kubectl(&["rollout", "restart", "statefulset/queue"]).await;
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with_pod(patient).running().await?;
    queue.hang_on_stop(1);
    queue.set_image(V2).await?;
    queue.pod_that(1, "is stopping", Pod::is_terminating).await?;
    t.eventually("the policy to be in force", async || {
        let edit = ["set", "env", "statefulset/queue", "A=b", "--dry-run=server"];
        t.kubectl(&edit).await.err().context("the template could be changed")
    })
    .await?;

    let refusal = restart().await.err().context("the restart was admitted")?.to_string();

    assert!(refusal.contains("is in a rollout") && refusal.contains("fleetwright restart"));
    t.kubectl(&["annotate", "statefulset/queue", "team=web"]).await?;
    queue.set_image(V3).await?;
    queue.let_restart(1).await?;
    queue.ready().await?;
    assert_eq!(queue.images().await?, [V3; 3]);
    assert_eq!(queue.history().await?.fewest_available(), 2);
    restart().await.map(drop)
}
