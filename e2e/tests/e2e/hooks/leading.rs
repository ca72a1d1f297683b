//! Following the leader, and moving it.

use fleetwright_e2e::prelude::*;
use fleetwright_e2e::{Status, binary};
use jiff::Timestamp;

use super::service::{Db, is_leader};

pub(super) fn tests() -> Tests {
    tests![
        the_label_follows_an_election_and_a_settled_fleet_causes_no_request,
        a_rollout_waits_for_a_follower_and_hands_over_first,
        a_drain_waits_for_a_follower_and_the_leader_moves_first,
    ]
}

async fn the_label_follows_an_election_and_a_settled_fleet_causes_no_request(
    t: &TestContext,
) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    db.service_selects_by_role().await?;

    db.elect(0)?;
    db.led_by(0).await?;
    assert!(is_leader(&db.fleet.pod(0).await?));
    db.service_selects_by_role().await?;
    let switchover =
        t.run(binary("fleetwright")?, &["switchover", "db", "1", "--timeout=4m"], "").await?;
    switchover.expect(0, &["db-1 leads"]);
    assert_eq!(db.take_hooks()?, ["switchover db-1 Request"]);
    assert!(db.fleet.event("SwitchedOver").await?.contains("db-1"));
    assert_eq!(db.fleet.history().await?.most(is_leader), 1);
    let events = t.run(binary("fleetwright")?, &["events", "db"], "").await?;
    events.expect(0, &["SwitchedOver", "job/db-switchover-1-", "pod/db-observer-"]);
    let (proxy, detour) = t.detour().await?;
    proxy.serve_logs(|_| Box::pin(futures::stream::iter(["said".to_owned()])));
    let line = ["logs", "db", "1", "--hook=all", &format!("--kubeconfig={}", detour.display())];
    t.run(binary("fleetwright")?, &line, "")
        .await?
        .expect(0, &["/status] said", "/switchover] said"]);

    db.set_lagging(2, true)?;
    db.fleet.until("to show the lag", |it| it.member("db-2")["lag"] == 42).await?;
    let lag = format!(r#"lag{{fleet="db",member="db-2",namespace="{}"}} 42"#, t.namespace);
    let exported = async || t.operator.get("/metrics").await?.1.find(&lag).context("it is absent");
    t.eventually("the lag to be exported", exported).await?;
    db.fleet.patch(json!({"services": null})).await?;
    t.gone::<Service>("db-rw").await?;

    t.operator.start().await?;
    db.fleet.reconciled().await?;
    t.eventually("five quiet seconds, in which the hook runs on", async || {
        let asked = || t.proxy.calls().iter().filter(|call| call.verb != Verb::Watch).count();
        let before = asked();
        t.outlast(Timestamp::now(), 5).await;
        (asked() == before).then_some(()).context("there were requests")
    })
    .await?;
    t.check_undisturbed().await
}

async fn a_rollout_waits_for_a_follower_and_hands_over_first(t: &TestContext) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    db.set_lagging(1, true)?;
    db.fleet.until("to show the lag", |it| it.member("db-1")["lag"] == 42).await?;

    db.fleet.set_image(V2).await?;
    assert!(db.fleet.reason("Lagging").await?.contains("db-1"));
    t.check_undisturbed().await?;
    db.set_lagging(1, false)?;

    db.led_by(1).await?;
    assert_eq!(db.take_hooks()?, ["switchover db-0 Rollout", "switchover db-1 Rollout"]);
    let history = db.fleet.history().await?;
    assert_eq!(history.restarted(), ["db-2", "db-1", "db-0"]);
    assert_eq!(history.most(|pod| is_leader(pod) && pod.is_terminating()), 0);
    Ok(())
}

async fn a_drain_waits_for_a_follower_and_the_leader_moves_first(t: &TestContext) -> Result<()> {
    let apart = json!({"placement": {"mode": "Strict"}});
    let db = Db::running(t, t.persistent("db").on_own_nodes(6).with(apart)).await?;
    let leader = db.fleet.pod(2).await?;
    assert!(!db.fleet.evict(2).await?, "the leader was evicted before it could hand over");
    db.set_lagging(1, true)?;
    db.fleet.until("to show the lag", |it| it.member("db-1")["lag"] == 42).await?;

    t.kubectl(&["cordon", leader.node()]).await?;
    let is_held = |it: &Status| it.member("db-2")["reason"] == "Lagging";
    db.fleet.until("to hold the drain", is_held).await?;
    assert!(!db.fleet.evict(2).await?, "a member was evicted while another lags");
    db.set_lagging(1, false)?;
    t.kubectl(&["drain", leader.node(), "--timeout=4m"]).await?;

    db.led_by(0).await?;
    assert_eq!(db.take_hooks()?, ["switchover db-0 Drain"]);
    let history = db.fleet.history().await?;
    assert_eq!(history.stopped(), ["db-2"]);
    assert_eq!(history.most(|pod| is_leader(pod) && pod.is_terminating()), 0);
    Ok(())
}
