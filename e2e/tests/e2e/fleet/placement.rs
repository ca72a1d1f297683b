//! Where members run.

use std::collections::BTreeSet;

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        members_spread_over_zones,
        members_keep_to_the_listed_zones,
        relaxed_placement_runs_on_a_single_node,
        strict_placement_leaves_a_member_waiting_rather_than_share_a_node,
    ]
}

async fn members_spread_over_zones(t: &TestContext) -> Result<()> {
    let placement = json!({"placement": {"zones": ["a", "b", "c"], "mode": "Strict"}});
    let queue = t.persistent("queue").with(placement).running().await?;

    assert_eq!(BTreeSet::from_iter(queue.zones().await?).len(), 3);
    Ok(())
}

async fn members_keep_to_the_listed_zones(t: &TestContext) -> Result<()> {
    let spec = json!({"replicas": 4, "placement": {"zones": ["a", "c"], "mode": "Strict"}});
    let web = t.bucket("web").with(spec).running().await?;

    let mut zones = web.zones().await?;
    zones.sort();
    assert_eq!(zones, ["a", "a", "c", "c"]);
    Ok(())
}

async fn relaxed_placement_runs_on_a_single_node(t: &TestContext) -> Result<()> {
    let placement = json!({"placement": {"zones": ["a", "b", "c"]}});
    let queue = t.persistent("queue").with(placement).on_own_nodes(1).running().await?;

    assert_eq!(queue.zones().await?, ["a"; 3]);
    Ok(())
}

async fn strict_placement_leaves_a_member_waiting_rather_than_share_a_node(
    t: &TestContext,
) -> Result<()> {
    let placement = json!({"placement": {"mode": "Strict"}});
    let queue = t.persistent("queue").with(placement).on_own_nodes(2).create().await?;

    t.eventually("two members to run and one to wait", async || {
        let pods = queue.pods().await?;
        ensure!(pods.iter().filter(|pod| pod.is_available()).count() == 2);
        ensure!(pods.iter().any(Pod::is_unschedulable));
        Ok(())
    })
    .await?;

    assert_eq!(BTreeSet::from_iter(queue.zones().await?).len(), 2);
    assert!(!queue.counts_ready(2).await?.is("Ready"));
    Ok(())
}
