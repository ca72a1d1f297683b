//! Kills the operator after each write of each change that runs hooks.

use fleetwright_e2e::prelude::*;

use super::service::Db;
use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![scaling_survives_a_kill_after_each_write, a_replacement_survives_a_kill_after_each_write]
        .slow()
}

async fn scaling_survives_a_kill_after_each_write(t: &TestContext) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    let old = db.fleet.disk(2).await?;
    for (replicas, hooks, crux) in [
        (2, ["switchover db-0 ScaleIn", "leave db-2 ScaleIn"], (Verb::Create, "jobs")),
        (
            3,
            ["join db-2 ScaleOut", "promote db-2 ScaleOut"],
            (Verb::Delete, "persistentvolumeclaims"),
        ),
    ] {
        let end = async || db.fleet.ready().await.map(drop);

        let last_writes =
            kill_throughout(t, &db.fleet, (1, 1), db.fleet.scale(replicas), end).await?;

        assert!(last_writes.iter().any(|write| write.is(crux.0, crux.1)));
        assert_eq!(db.take_hooks()?, hooks);
        assert_eq!(db.voters()?, Vec::from_iter(0..replicas));
    }
    assert_ne!(db.fleet.disk(2).await?, old);
    assert_eq!(db.fleet.history().await?.stopped(), ["db-2"]);
    Ok(())
}

async fn a_replacement_survives_a_kill_after_each_write(t: &TestContext) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    let begin = async { db.fleet.lose_volume(1).await.map(drop) };

    let last_writes =
        kill_throughout(t, &db.fleet, (1, 1), begin, async || db.fleet.replaced(1).await).await?;

    for hook in ["leave", "join", "promote"] {
        let starts = |write: &Call| write.is(Verb::Create, "jobs") && write.name.contains(hook);
        assert!(last_writes.iter().any(starts), "no kill followed the Job of {hook}");
    }
    assert_eq!(
        db.take_hooks()?,
        ["leave", "join", "promote"].map(|it| format!("{it} db-1 Replace"))
    );
    assert_eq!(db.voters()?, [0, 1, 2]);
    Ok(())
}
