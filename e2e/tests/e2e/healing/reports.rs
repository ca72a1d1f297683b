//! Promise 8: nothing is silent. And what the operator does without.

use fleetwright_e2e::Status;
use fleetwright_e2e::prelude::*;
use jiff::Timestamp;

use super::deletes_a_pod;

pub(super) fn tests() -> Tests {
    tests![
        status_and_a_warning_give_the_time_of_a_replacement,
        a_delay_that_ran_out_during_a_pause_still_gives_warning,
        observe_reports_a_replacement_and_does_nothing,
        observe_reports_a_force_delete_and_does_nothing,
        healing_can_do_without_nodes_and_volumes_and_creates_no_claim,
    ]
}

async fn status_and_a_warning_give_the_time_of_a_replacement(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;

    queue.spoil_disk(1).await?;

    let time = queue.replacement_time(1).await?.strftime("%F %T UTC").to_string();
    let message = queue.reason("ReplacementScheduled").await?;
    for words in ["queue-1", &time, "fleetwright pause queue"] {
        assert!(message.contains(words), "{message}");
    }
    queue.warning("ReplacementScheduled", &message).await?;

    // Raising the delay, as before planned work, moves the time and says so.
    queue.patch(json!({"healing": {"replacementDelay": "5h"}})).await?;
    let later = queue.replacement_time(1).await?;
    assert!(later.duration_since(queue.pod(1).await?.since()).as_hours() >= 5);
    queue.warning("ReplacementScheduled", &later.strftime("%F %T").to_string()).await.map(drop)
}

async fn a_delay_that_ran_out_during_a_pause_still_gives_warning(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.set_paused(true).await?;
    queue.patch(json!({"healing": {"replacementDelay": "4s"}})).await?;
    queue.spoil_disk(1).await?;
    t.outlast(Timestamp::now(), 6).await;

    let resumed = Timestamp::now();
    queue.set_paused(false).await?;

    queue.replaced(1).await?;
    queue.warning("ReplacementScheduled", "queue-1").await?;
    let removal = t.proxy.writes().into_iter().find(deletes_a_pod).context("no Pod went")?;
    // The least warning is half the delay.
    assert!(removal.at.duration_since(resumed).as_secs() >= 2);
    Ok(())
}

fn check_only_reported(t: &TestContext) -> Result<()> {
    let acts = |call: &Call| call.is_destructive() || call.resource == "persistentvolumeclaims";
    ensure!(!t.proxy.writes().iter().any(acts), "the operator did more than report");
    Ok(())
}

async fn observe_reports_a_replacement_and_does_nothing(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"healing": {"mode": "Observe"}}));
    let queue = queue.running().await?;

    queue.spoil_disk(1).await?;
    queue.hasten().await?;
    let message = queue.blocked(1, "ObserveOnly").await?;
    assert!(message.contains("would be replaced at"), "{message}");
    queue.warning("ObserveOnly", &message).await?;

    queue.remove_volume(1).await?;
    queue.event("MemberDiskLost").await?;
    queue.reconciled().await?;
    queue.blocked(1, "ObserveOnly").await?;
    check_only_reported(t)?;

    queue.patch(json!({"healing": {"mode": "Auto"}})).await?;
    queue.replaced(1).await
}

async fn observe_reports_a_force_delete_and_does_nothing(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"healing": {"mode": "Observe"}}));
    let queue = queue.on_own_nodes(6).running().await?;

    queue.kill_node_of(1).await?;

    let says_so = |it: &Status| it.message_of("Stalled").contains("queue-1 would be force-deleted");
    queue.until("to report the stranded Pod", says_so).await?;
    check_only_reported(t)?;

    queue.patch(json!({"healing": {"mode": "Auto"}})).await?;
    queue.warning("MemberForceDeleted", "may still be running").await?;
    queue.ready().await.map(drop)
}

async fn healing_can_do_without_nodes_and_volumes_and_creates_no_claim(
    t: &TestContext,
) -> Result<()> {
    t.operator.kill();
    let roles = ["volumes", "nodes"].map(|purpose| t.account.role(purpose));
    t.kubectl(&["delete", "clusterrolebinding", &roles[0], &roles[1]]).await?;
    t.kubectl(&["delete", "rolebinding", &t.account.role("diagnosis")]).await?;
    let earlier = t.proxy.calls().len();
    t.operator.start_with(&["--retain-replaced-volumes=false", "--watch-nodes=false"]).await?;
    let queue = t.persistent("queue").on_own_nodes(6).running().await?;
    queue.kill_node_of(0).await?;
    queue.event("MemberForceDeleted").await?;
    queue.ready().await?;
    let old = queue.spoil_disk(1).await?;
    queue.hasten().await?;
    queue.replaced(1).await?;
    assert!(queue.announced(&old).await?.contains("reclaim policy"));

    let off_limits = ["nodes", "volumeattachments", "secrets", "persistentvolumes"];
    for call in t.proxy.calls().into_iter().skip(earlier) {
        assert!(!off_limits.iter().any(|it| call.resource.starts_with(it)), "{call}");
        assert!(!call.is(Verb::Create, "persistentvolumeclaims"), "{call}");
    }
    let account = format!("--as={}", t.account.user());
    let reads = off_limits.into_iter().flat_map(|resource| [("get", resource), ("list", resource)]);
    for (verb, resource) in reads {
        let question = ["auth", "can-i", verb, resource, &account];
        assert_eq!(t.run(t.kubectl_path(), &question, "").await?.stdout, "no\n", "{question:?}");
    }
    Ok(())
}
