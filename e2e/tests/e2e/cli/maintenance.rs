//! `restart`, `pause`, `resume` and `replace`.

use fleetwright_e2e::prelude::*;

use super::{fails, run, succeeds};

pub(super) fn tests() -> Tests {
    tests![
        restart_rolls_each_member_on_its_own_disk,
        pause_holds_a_restart_until_resume,
        replace_asks_first_and_replaces_one_disk,
        replace_refuses_the_last_copy_unless_loss_is_accepted
    ]
    .and(tests![resume_says_when_the_field_still_pauses].without_operator())
}

async fn restart_rolls_each_member_on_its_own_disk(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    assert!(succeeds(t, "restart queue").await?.contains("one member at a time"));
    check_restarted(t, &fleet).await
}

async fn check_restarted(t: &TestContext, fleet: &Fleet<'_>) -> Result<()> {
    t.eventually("the restart", async || {
        ensure!(fleet.history().await?.started().len() >= 3, "not all members are new");
        Ok(())
    })
    .await?;
    fleet.ready().await?;
    let history = fleet.history().await?;
    assert_eq!(history.restarted(), ["queue-2", "queue-1", "queue-0"]);
    assert_eq!(history.fewest_available(), 2);
    assert!(history.deleted_claims().is_empty());
    Ok(())
}

async fn pause_holds_a_restart_until_resume(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    succeeds(t, "pause queue").await?;
    fleet.reason("Paused").await?;
    assert!(
        succeeds(t, "restart queue").await?.contains("paused until you run `fleetwright resume")
    );
    fleet.reconciled().await?;
    assert!(fleet.history().await?.stopped().is_empty());
    let text = succeeds(t, "status").await?;
    assert!(text.contains("(Paused)") && !text.contains("STALE"), "{text}");

    assert_eq!(succeeds(t, "resume queue").await?, "queue is resumed.\n");
    check_restarted(t, &fleet).await
}

async fn replace_asks_first_and_replaces_one_disk(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    let disk = fleet.disk(1).await?;
    for answer in ["", "\n", "no\n"] {
        let declined = run(t, "replace queue 0", answer).await?;
        assert!(
            declined.code == 1 && declined.stderr.contains("nothing was changed"),
            "{declined:?}"
        );
    }
    fails(t, "replace queue queue-7 --yes", 2, "queue-7").await?;

    let agreed = run(t, "replace queue queue-1", "y\n").await?;
    assert!(agreed.code == 0 && agreed.stderr.contains(&disk.volume), "{agreed:?}");
    check_replaced(&fleet, 1).await
}

async fn check_replaced(fleet: &Fleet<'_>, ordinal: usize) -> Result<()> {
    fleet.event("MemberReplaced").await?;
    fleet
        .until("to finish", |status| status.is("Ready") && status.json["replacements"].is_null())
        .await?;
    assert_eq!(fleet.history().await?.deleted_claims(), [fleet.claim(ordinal)]);
    Ok(())
}

async fn replace_refuses_the_last_copy_unless_loss_is_accepted(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").with(json!({"replicated": false})).running().await?;
    fails(t, "replace queue 0 --yes", 1, "replicated").await?;
    fleet.patch(json!({"replicated": true, "healing": {"replacementDelay": "1h"}})).await?;
    fleet.fail(2, Fault::Unready).await?;
    fails(t, "replace queue 0 --yes", 1, "--accept-data-loss").await?;
    fleet.cure(2);
    fleet.patch(json!({"replicated": false})).await?;
    fleet.ready().await?;

    fails(t, "replace queue 0 --accept-data-loss", 1, "not confirmed").await?;
    succeeds(t, "replace queue 1 --accept-data-loss --yes").await?;
    check_replaced(&fleet, 1).await
}

async fn resume_says_when_the_field_still_pauses(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").create().await?;
    fleet.patch_object(json!({"metadata": {"annotations": {"team": "shop"}}})).await?;
    assert_eq!(succeeds(t, "resume queue").await?, "queue was not paused.\n");
    fleet.set_paused(true).await?;
    succeeds(t, "pause queue").await?;
    assert_eq!(fleet.get().await?.annotations()["fleetwright.dev/paused"], "true");

    fails(t, "resume queue", 1, "still paused by spec.maintenance.paused").await?;
    assert_eq!(json!(fleet.get().await?.annotations()), json!({"team": "shop"}));
    Ok(())
}
