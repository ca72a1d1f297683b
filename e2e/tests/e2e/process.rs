//! The operator as a process: its routes, and how it stops.

use fleetwright_e2e::prelude::*;

pub(crate) fn tests() -> Tests {
    tests![
        metrics_describe_each_fleet_for_as_long_as_it_exists,
        sigterm_stops_the_operator_cleanly_in_mid_rollout,
        sigterm_stops_an_operator_whose_request_is_never_answered,
    ]
    .and(tests![it_is_alive_but_not_ready_until_it_has_seen_the_fleets].without_operator())
}

async fn answers(t: &TestContext, path: &str, expected: u16) -> Result<()> {
    t.eventually(&format!("{path} to answer {expected}"), async || {
        let (code, body) = t.operator.get(path).await?;
        ensure!(code == expected, "it answers {code}: {body}");
        Ok(())
    })
    .await
}

async fn it_is_alive_but_not_ready_until_it_has_seen_the_fleets(t: &TestContext) -> Result<()> {
    let listing = t.proxy.hold(|call| call.is(Verb::List, "fleets"));
    t.operator.start().await?;
    listing.arrived().await?;

    assert_eq!(t.operator.get("/healthz").await?.0, 200);
    assert_eq!(t.operator.get("/readyz").await?.0, 503);
    assert_eq!(t.operator.get("/nothing").await?.0, 404);

    listing.release();
    answers(t, "/readyz", 200).await
}

async fn metrics_describe_each_fleet_for_as_long_as_it_exists(t: &TestContext) -> Result<()> {
    let labels = [r#"fleet="queue""#.to_owned(), format!(r#"namespace="{}""#, t.namespace)];
    let series = async || {
        let (code, text) = t.operator.get("/metrics").await?;
        ensure!(code == 200);
        let lines = text.lines().filter(|line| labels.iter().all(|label| line.contains(label)));
        Ok(lines.map(str::to_owned).collect::<Vec<_>>())
    };

    let queue = t.persistent("queue").running().await?;
    t.eventually("a count of three Ready members", async || {
        let series = series().await?;
        assert!(series.iter().all(|line| line.starts_with("fleetwright_")), "{series:#?}");
        ensure!(series.iter().any(|it| it.contains("ready") && it.ends_with(" 3")), "{series:#?}");
        Ok(())
    })
    .await?;

    queue.delete().await?;
    t.eventually("its series to go", async || {
        let series = series().await?;
        ensure!(series.is_empty(), "{series:#?}");
        Ok(())
    })
    .await
}

async fn sigterm_stops_the_operator_cleanly_in_mid_rollout(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").running().await?;
    queue.hang_on_stop(1);
    queue.set_image(V2).await?;
    queue.pod_that(1, "is stopping", Pod::is_terminating).await?;

    let exit = t.operator.terminate().await?;
    assert_eq!(exit.code(), Some(0));
    assert!(!t.operator.log().contains("ERROR"));

    queue.let_stop(1);
    t.operator.start().await?;
    queue.ready().await?;
    assert_eq!(queue.images().await?, [V2; 3]);
    assert_eq!(queue.history().await?.fewest_available(), 2);
    Ok(())
}

async fn sigterm_stops_an_operator_whose_request_is_never_answered(t: &TestContext) -> Result<()> {
    let silence = t.proxy.inject(Trouble::Timeout, usize::MAX, Call::is_write);
    t.persistent("queue").create().await?;
    silence.caught(1).await?;

    assert_eq!(t.operator.terminate().await?.code(), Some(0));
    Ok(())
}
