//! A hook that fails, hangs or prints nonsense holds the step, and what it printed goes nowhere.

use fleetwright_e2e::prelude::*;

use super::service::Db;

const SECRET: &str = "hunter2";

pub(super) fn tests() -> Tests {
    tests![
        a_switchover_that_fails_holds_the_rollout_until_it_is_corrected,
        a_leave_that_hangs_is_ended_and_costs_no_member,
        a_scale_in_that_is_refused_can_be_taken_back,
        nonsense_from_the_status_hook_holds_a_rollout_and_keeps_the_labels,
    ]
}

async fn check_nothing_is_repeated(t: &TestContext) -> Result<()> {
    let written = t.proxy.writes().into_iter();
    let mut reports = written.filter(|it| ["fleets/status", "events"].contains(&&*it.resource));
    ensure!(!reports.any(|it| it.body.to_string().contains(SECRET)), "it is in a report");
    ensure!(!t.operator.log().contains(SECRET), "it is in the operator's log");
    Ok(())
}

async fn a_switchover_that_fails_holds_the_rollout_until_it_is_corrected(
    t: &TestContext,
) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    let sound = db.set_hook("switchover", json!(format!("echo {SECRET}; false"))).await?;

    db.fleet.set_image(V2).await?;

    let message = db.fleet.stalled("HookFailed").await?;
    assert!(message.contains("switchover hook of db-0"), "{message}");
    let selector = message.split(' ').skip_while(|it| *it != "-l").nth(1).context("no command")?;
    assert!(t.kubectl(&["get", "pods", "-l", selector, "-oname"]).await?.contains("switchover"));
    t.check_undisturbed().await?;
    check_nothing_is_repeated(t).await?;

    db.set_hook("switchover", sound).await?;
    db.fleet.ready().await?;
    assert_eq!(db.fleet.images().await?, [V2; 3]);
    Ok(())
}

async fn a_leave_that_hangs_is_ended_and_costs_no_member(t: &TestContext) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    db.elect(0)?;
    db.led_by(0).await?;
    let sound = db.set_hook("leave", json!("sleep 3600")).await?;
    db.fleet.patch(json!({"hooks": {"timeout": "2s"}, "replicas": 2})).await?;

    assert!(db.fleet.stalled("HookFailed").await?.contains("leave hook of db-2"));
    t.check_undisturbed().await?;

    db.fleet.patch(json!({"hooks": {"timeout": null, "leave": sound}})).await?;
    db.fleet.ready().await?;
    assert_eq!(db.voters()?, [0, 1]);
    Ok(())
}

async fn a_scale_in_that_is_refused_can_be_taken_back(t: &TestContext) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    db.elect(0)?;
    db.led_by(0).await?;
    db.set_hook("leave", json!("false")).await?;
    db.fleet.patch(json!({"replicas": 2})).await?;
    assert!(db.fleet.stalled("HookFailed").await?.contains("leave hook of db-2"));

    db.fleet.patch(json!({"replicas": 3})).await?;

    db.fleet
        .until("to call the hook off", |it| it.is_current() && it.is("Ready") && !it.is("Stalled"))
        .await?;
    assert_eq!(db.voters()?, [0, 1, 2]);
    t.check_undisturbed().await
}

async fn nonsense_from_the_status_hook_holds_a_rollout_and_keeps_the_labels(
    t: &TestContext,
) -> Result<()> {
    let db = Db::running(t, t.persistent("db")).await?;
    let nonsense = format!("[ $FLEET_MEMBER != db-0 ] || sleep 3600; echo role=leader {SECRET}");
    db.set_hook("status", json!(nonsense)).await?;
    let is_new = |pod: &Pod| json!(pod.spec).to_string().contains(SECRET);
    t.eventually("the old observers to go", async || {
        let pods = t.api::<Pod>().list(&Default::default()).await?;
        let mut observers = pods.iter().filter(|pod| pod.name_any().starts_with("db-observer"));
        observers.all(is_new).then_some(()).context("one is left")
    })
    .await?;
    let message = db.fleet.reason("WaitingForRole").await?;
    assert!(message.contains("db-0") && message.contains("deployment/db-observer"), "{message}");

    db.fleet.set_image(V2).await?;

    db.fleet
        .until("to hold the rollout", |it| it.member("db-2")["reason"] == "WaitingForRole")
        .await?;
    assert!(super::service::is_leader(&db.fleet.pod(2).await?));
    t.check_undisturbed().await?;
    check_nothing_is_repeated(t).await
}
