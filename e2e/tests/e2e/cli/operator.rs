//! What the commands say when no operator listens.

use fleetwright_e2e::prelude::*;
use kube::api::Patch;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{fails, run, spawn, status::next_line, succeeds};

pub(super) fn tests() -> Tests {
    tests![
        a_killed_operator_is_missed_and_its_successor_heard_at_once,
        an_operator_that_has_stopped_or_serves_other_namespaces_is_missed,
        what_cannot_be_told_refuses_nothing,
    ]
    .and(
        tests![a_fleet_that_no_operator_has_seen_is_not_restarted, a_handover_is_no_absence]
            .without_operator(),
    )
}

async fn report(t: &TestContext, flags: &str) -> Result<Value> {
    let printed = succeeds(t, &format!("status queue -ojson{flags}")).await?;
    Ok(serde_json::from_str::<Value>(&printed)?["fleets"][0].take())
}

/// Checks every command at once, since each has to watch the Lease for a while.
async fn check_missed(t: &TestContext, says: &str) -> Result<()> {
    let status = async || {
        let text = succeeds(t, "status queue").await?;
        ensure!(text.contains("queue: Unknown (NoOperator)") && text.contains(says), "{text}");
        Ok(())
    };
    tokio::try_join!(
        t.eventually("status to say so", status),
        fails(t, "restart queue", 1, says),
        fails(t, "replace queue 1 --yes --accept-data-loss", 1, says),
    )?;
    let claims = t.api::<PersistentVolumeClaim>().list(&Default::default()).await?;
    let stored = json!([claims.items, t.fleet("queue").get().await?]).to_string();
    ensure!(!stored.contains("replace-requested") && !stored.contains("restarted-at"), "{stored}");
    Ok(())
}

async fn a_killed_operator_is_missed_and_its_successor_heard_at_once(
    t: &TestContext,
) -> Result<()> {
    t.persistent("queue").running().await?;
    assert_eq!(report(t, "").await?["operator"], json!({"state": "Listening"}));
    t.operator.kill();
    let expired = json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}});
    t.patch::<k8s_openapi::api::coordination::v1::Lease>("fleetwright", expired).await?;

    check_missed(t, "nobody is listening: no operator renews").await?;

    t.operator.start().await?;
    succeeds(t, "restart queue").await.map(drop)
}

async fn an_operator_that_has_stopped_or_serves_other_namespaces_is_missed(
    t: &TestContext,
) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    let mut watch = spawn(t, "status queue --watch")?;
    let mut reports = BufReader::new(watch.stdout.take().context("no output")?).lines();
    while !next_line(&mut reports).await?.contains("queue: Ready") {}
    t.operator.terminate().await?;

    let noticed = async {
        while !next_line(&mut reports).await?.contains("NoOperator") {}
        run(t, "pause queue", "").await
    };
    let (paused, ()) = tokio::try_join!(noticed, check_missed(t, "no operator renews"))?;
    paused.expect(0, &["nobody is listening", "queue is paused"]);
    assert_eq!(fleet.get().await?.annotations()["fleetwright.dev/paused"], "true");

    t.with_neighbour(async |other| {
        // It is refused all that it asks for there, which does not keep it from its Lease.
        let elsewhere = other.namespace.clone();
        let _refused =
            t.proxy.inject(Trouble::Status(503), usize::MAX, move |it| it.namespace == elsewhere);
        t.operator.start_with(&[&format!("--namespaces={}", other.namespace)]).await?;
        check_missed(t, "no longer serves").await?;
        run(t, "resume queue", "").await?.expect(0, &["no longer serves", "queue is resumed"]);
        t.operator.kill();
        Ok(())
    })
    .await
}

async fn a_fleet_that_no_operator_has_seen_is_not_restarted(t: &TestContext) -> Result<()> {
    t.persistent("queue").create().await?;
    check_missed(t, "has not reported on this fleet").await
}

async fn a_handover_is_no_absence(t: &TestContext) -> Result<()> {
    let (standby, proxy) = t.second_replica().await?;
    t.operator.start_with(&["--leader-election=true"]).await?;
    t.persistent("queue").with(json!({"replicas": 0})).running().await?;
    standby.start_with(&["--leader-election=true"]).await?;
    let look = proxy.hold(|call| call.resource == "leases");
    look.arrived().await?;
    t.operator.terminate().await?;
    look.release();

    let (report, _) = tokio::try_join!(report(t, ""), succeeds(t, "restart queue"))?;
    assert_eq!(
        (&report["state"], &report["operator"]["state"]),
        (&json!("Ready"), &json!("Listening"))
    );
    Ok(())
}

async fn what_cannot_be_told_refuses_nothing(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").with(json!({"replicas": 0})).running().await?;
    t.operator.kill();
    let (proxy, kubeconfig) = t.detour().await?;
    let _denial = proxy.inject(Trouble::Status(403), usize::MAX, |call| call.resource == "leases");
    let check = async |flags: &str, says| {
        let restart = format!("restart queue{flags}");
        let (report, restart) = tokio::try_join!(report(t, flags), run(t, &restart, ""))?;
        assert_eq!(
            (&report["state"], &report["operator"]["state"]),
            (&json!("Ready"), &json!("Unknown"))
        );
        restart.expect(0, &["cannot tell whether the operator runs", says]);
        anyhow::Ok(())
    };

    check(&format!(" --kubeconfig={}", kubeconfig.display()), "cannot read Lease").await?;

    let as_last_release = Patch::Merge(json!({"status": {"operatorNamespace": null}}));
    fleet.api().patch_status("queue", &Default::default(), &as_last_release).await?;
    check("", "an earlier release").await
}
