//! When `/healthz` fails, and when it must not.

use fleetwright_e2e::prelude::*;

use super::serves;

pub(super) fn tests() -> Tests {
    tests![
        a_reconcile_or_a_list_that_stands_still_fails_the_health_check,
        a_lost_api_server_does_not_fail_the_health_check,
    ]
    .without_operator()
}

async fn a_reconcile_or_a_list_that_stands_still_fails_the_health_check(
    t: &TestContext,
) -> Result<()> {
    let list = t.proxy.hold(|call| call.is(Verb::List, "services"));
    t.operator.start_with(&["--stall-timeout=1s"]).await?;
    serves(t, &t.operator, "/healthz", 503, "no progress in the list of Service").await?;
    list.release();
    serves(t, &t.operator, "/healthz", 200, "ok").await?;

    let silence = t.proxy.inject(Trouble::Timeout, usize::MAX, |call| call.is(Verb::Get, "fleets"));
    t.persistent("queue").create().await?;
    serves(t, &t.operator, "/healthz", 503, &format!("Fleet {}/queue", t.namespace)).await?;
    drop(silence);
    t.proxy.cut_off();
    t.proxy.reconnect();
    serves(t, &t.operator, "/healthz", 200, "ok").await
}

async fn a_lost_api_server_does_not_fail_the_health_check(t: &TestContext) -> Result<()> {
    t.operator.start_with(&["--stall-timeout=5s"]).await?;
    let last = t.proxy.cut_off_after_write(1);
    let queue = t.persistent("queue").create().await?;

    t.outlast(last.caught(1).await?.at, 7).await;

    assert_eq!(t.operator.get("/healthz").await?, (200, "ok\n".into()));
    serves(t, &t.operator, "/metrics", 200, r#"requests_total{code="none",method="GET"}"#).await?;
    t.proxy.reconnect();
    queue.ready().await.map(drop)
}
