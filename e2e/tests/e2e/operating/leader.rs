//! Two replicas, of which one acts.

use fleetwright_cluster::Signal;
use fleetwright_e2e::{Operator, prelude::*};
use fleetwright_proxy::Proxy;
use k8s_openapi::api::coordination::v1::Lease;

use super::{exports, logs, permissions::withhold, serves};

const ELECT: &[&str] = &["--leader-election=true"];

pub(super) fn tests() -> Tests {
    tests![
        a_standby_only_reads_the_lease_until_the_leader_hands_it_over,
        a_leader_that_cannot_renew_stops_writing_before_the_lease_passes_on,
        a_frozen_leader_writes_nothing_when_it_wakes,
        a_missing_lease_permission_is_said_once_and_nothing_is_reconciled,
        without_an_election_it_works_at_once_and_holds_only_a_free_lease,
    ]
    .without_operator()
}

/// Makes the t's operator the leader of a running fleet, and returns a standby.
async fn two_replicas(t: &TestContext) -> Result<(Fleet<'_>, Operator, Proxy)> {
    t.operator.start_with(ELECT).await?;
    let queue = t.persistent("queue").running().await?;
    let (standby, proxy) = t.second_replica().await?;
    standby.start_with(ELECT).await?;
    serves(t, &standby, "/readyz", 200, "ok").await?;
    Ok((queue, standby, proxy))
}

fn lease_writes(proxy: &Proxy) -> Vec<Call> {
    proxy.lease_calls().into_iter().filter(|call| call.verb != Verb::Get).collect()
}

async fn lease_calls(t: &TestContext, proxy: &Proxy, count: usize, code: u16) -> Result<()> {
    t.eventually(&format!("{count} answers of {code} about the Lease"), async || {
        ensure!(proxy.lease_calls().iter().filter(|it| it.code == Some(code)).count() >= count);
        Ok(())
    })
    .await
}

async fn check_stands_by(t: &TestContext, operator: &Operator) -> Result<()> {
    logs(t, operator, "standing by").await?;
    exports(t, operator, "fleetwright_leader 0").await?;
    assert!(!operator.get("/metrics").await?.1.contains("fleetwright_fleet_"));
    assert_eq!((operator.get("/healthz").await?.0, operator.get("/readyz").await?.0), (200, 200));
    Ok(())
}

async fn a_standby_only_reads_the_lease_until_the_leader_hands_it_over(
    t: &TestContext,
) -> Result<()> {
    let (queue, standby, proxy) = two_replicas(t).await?;
    queue.reconciled().await?;
    check_stands_by(t, &standby).await?;
    exports(t, &t.operator, "fleetwright_leader 1").await?;
    assert!(proxy.calls().is_empty() && lease_writes(&proxy).is_empty(), "{:#?}", proxy.calls());

    assert_eq!(t.operator.terminate().await?.code(), Some(0));
    let last = lease_writes(&t.proxy).pop().context("it wrote nothing")?;
    assert!(last.is(Verb::Update, "leases") && last.succeeded(), "{last}");
    assert_eq!(last.body["spec"]["holderIdentity"], Value::Null);
    assert_eq!(last.body["spec"]["leaseDurationSeconds"], 1);

    assert!(queue.reconciled().await?.is("Ready"));
    exports(t, &standby, "fleetwright_leader 1").await?;
    assert_eq!(t.json::<Lease>("fleetwright").await?["spec"]["leaseTransitions"], 1);
    assert_eq!(proxy.take_violations(), [""; 0]);
    t.check_undisturbed().await
}

/// Only the lease is cut off, so nothing but the leader's own clock can stop its writes.
async fn a_leader_that_cannot_renew_stops_writing_before_the_lease_passes_on(
    t: &TestContext,
) -> Result<()> {
    let (queue, standby, proxy) = two_replicas(t).await?;
    let cut = t.proxy.inject(Trouble::Timeout, usize::MAX, |call| call.resource == "leases");
    let cut_at = cut.caught(1).await?.at;

    t.eventually("the standby to act", async || {
        queue.reconciled().await?;
        ensure!(!proxy.writes().is_empty(), "it has not");
        Ok(())
    })
    .await?;

    let passed_on = lease_writes(&proxy)[0].at;
    let last_write = t.proxy.writes().pop().context("it wrote nothing")?.at;
    assert!(cut_at < last_write, "it had no work, so its silence shows nothing");
    assert!(last_write < passed_on, "it wrote at {last_write}, after {passed_on}");
    drop(cut);
    check_stands_by(t, &t.operator).await?;

    // It is a standby like any other, and can lead again.
    standby.terminate().await?;
    assert!(queue.reconciled().await?.is("Ready"));
    Ok(())
}

async fn a_frozen_leader_writes_nothing_when_it_wakes(t: &TestContext) -> Result<()> {
    let (queue, standby, proxy) = two_replicas(t).await?;
    // It freezes in the middle of a reconcile that has a write to make.
    let read = t.proxy.hold(|call| call.reads("pods"));
    queue.scale(4).await?;
    read.arrived().await?;
    t.operator.signal(Signal::STOP)?;
    let _held_up = proxy.inject(Trouble::Status(503), usize::MAX, Call::is_write);
    exports(t, &standby, "fleetwright_leader 1").await?;
    let written = t.proxy.writes().len();

    read.release();
    t.operator.signal(Signal::CONT)?;

    check_stands_by(t, &t.operator).await?;
    assert_eq!(t.proxy.writes().len(), written);
    Ok(())
}

async fn a_missing_lease_permission_is_said_once_and_nothing_is_reconciled(
    t: &TestContext,
) -> Result<()> {
    t.proxy.expect_refusals("leases");
    let permission = withhold(t, "create", "leases").await?;
    let queue = t.persistent("queue").create().await?;
    t.operator.start_with(ELECT).await?;

    lease_calls(t, &t.proxy, 3, 403).await?;
    let line = logs(t, &t.operator, "cannot create Lease").await?;
    assert!(line.contains("leases.coordination.k8s.io") && line.contains(&t.namespace), "{line}");
    let log = t.operator.log();
    // It is news again after another error, as when a busy server was too slow.
    assert!(
        log.matches("is forbidden").count() <= 1 + log.matches("trying again").count(),
        "{log}"
    );
    assert_eq!(t.operator.get("/readyz").await?.0, 503);
    assert!(t.proxy.calls().is_empty());

    permission.grant().await?;
    queue.ready().await.map(drop)
}

async fn without_an_election_it_works_at_once_and_holds_only_a_free_lease(
    t: &TestContext,
) -> Result<()> {
    let (leader, proxy) = t.second_replica().await?;
    leader.start_with(ELECT).await?;
    exports(t, &leader, "fleetwright_leader 1").await?;
    let _idle = proxy.inject(Trouble::Status(503), usize::MAX, Call::is_write);
    let silence = t.proxy.inject(Trouble::Timeout, usize::MAX, |call| call.resource == "leases");
    t.operator.start().await?;
    t.persistent("queue").with(json!({"replicas": 0})).running().await?;

    drop(silence);
    lease_calls(t, &t.proxy, 2, 200).await?;
    assert!(lease_writes(&t.proxy).is_empty(), "it took the Lease from the leader");

    leader.terminate().await?;
    t.eventually("two renewals", async || {
        ensure!(lease_writes(&t.proxy).iter().filter(|call| call.succeeded()).count() >= 2);
        Ok(())
    })
    .await?;
    let lease = t.get::<Lease>("fleetwright").await?;
    assert_eq!(lease.annotations()["fleetwright.dev/namespaces"], t.namespace);
    Ok(())
}
