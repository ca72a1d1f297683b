//! Kills the operator after each write of each change that runs hooks.

use fleetwright_api_types::keys::FLEET_LABEL;
use fleetwright_e2e::prelude::*;

use super::service::{Db, is_leader};
use crate::crashes::kill_throughout;

pub(super) fn tests() -> Tests {
    tests![
        scaling_survives_a_kill_after_each_write,
        a_replacement_survives_a_kill_after_each_write,
        the_leaders_service_moves_in_one_write_and_survives_a_kill_after_it,
    ]
    .slow()
}

async fn the_leaders_service_moves_in_one_write_and_survives_a_kill_after_it(
    t: &TestContext,
) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    t.operator.kill();
    db.elect(0)?;
    let death =
        t.proxy.cut_off_after(1, |it| it.is(Verb::Patch, "pods") || it.is(Verb::Patch, "services"));
    t.operator.start().await?;
    death.caught(1).await?;
    t.last_write_landed(&t.proxy).await?;
    t.operator.kill();
    t.proxy.reconnect();

    let by_name = json!({FLEET_LABEL: "db", "statefulset.kubernetes.io/pod-name": "db-0"});
    assert_eq!(t.json::<Service>("db-rw").await?["spec"]["selector"], by_name);
    assert!(is_leader(&db.fleet.pod(2).await?));

    t.operator.start().await?;
    db.led_by(0).await?;
    db.service_selects_by_role().await?;
    assert_eq!(db.fleet.history().await?.most(is_leader), 1);
    Ok(())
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
