//! `status`, once and with `--watch`.

use std::time::Duration;

use fleetwright_e2e::prelude::*;
use futures::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader, Lines};

use super::{fails, kubeconfig_for, spawn, succeeds};

pub(super) fn tests() -> Tests {
    tests![status_shows_members_and_what_they_wait_for].and(
        tests![
            status_says_when_no_operator_has_reported,
            status_reads_every_page,
            watch_prints_each_change_and_ends_with_its_reader,
            watch_warns_of_an_outage_and_catches_up
        ]
        .without_operator(),
    )
}

async fn report(t: &TestContext, line: &str) -> Result<Value> {
    Ok(serde_json::from_str::<Value>(&succeeds(t, line).await?)?["fleets"].take())
}

async fn status_shows_members_and_what_they_wait_for(t: &TestContext) -> Result<()> {
    let healing = json!({"healing": {"replacementDelay": "1h"}});
    let fleet = t.persistent("queue").with(healing).running().await?;
    let text = succeeds(t, "status").await?;
    assert!(text.starts_with(&format!("{}/queue: Ready", t.namespace)), "{text}");
    assert!(text.contains("3 of 3 ready") && !text.contains("STALE"), "{text}");

    fleet.fail(2, Fault::Unready).await?;
    fleet.until("to announce", |status| status.member("queue-2")["replaceAt"].is_string()).await?;
    let text = succeeds(t, "status queue").await?;
    let row = text.lines().find(|line| line.starts_with("  queue-2  ")).context(text.clone())?;
    let node = fleet.pod(2).await?.spec.and_then(|spec| spec.node_name).context("no node")?;
    assert!(row.contains("Down") && row.contains(&node) && row.ends_with("UTC"), "{text}");

    let reported = report(t, "status queue -o json").await?;
    assert_eq!((&reported[0]["ready"], &reported[0]["desired"]), (&json!(2), &json!(3)));
    assert_eq!(reported[0]["members"], fleet.status().await?.json["members"]);
    Ok(())
}

async fn status_reads_every_page(t: &TestContext) -> Result<()> {
    let create = async |index: usize| t.persistent(&format!("f{index}")).create().await.map(drop);
    stream::iter(0..501).map(create).buffer_unordered(8).try_collect::<()>().await?;
    let (proxy, kubeconfig) = t.detour().await?;

    let line = format!("status -o json --kubeconfig {} -n {}", kubeconfig.display(), t.namespace);
    let fleets = report(t, &line).await?;

    assert_eq!(fleets.as_array().map(Vec::len), Some(501));
    assert_eq!(proxy.calls().iter().filter(|call| call.is(Verb::List, "fleets")).count(), 2);
    Ok(())
}

async fn status_says_when_no_operator_has_reported(t: &TestContext) -> Result<()> {
    assert!(succeeds(t, "status").await?.starts_with("There is no fleet in namespace"));
    assert_eq!(report(t, "status -o json").await?, json!([]));
    t.persistent("queue").create().await?;
    assert!(succeeds(t, "status queue").await?.contains("STALE: the operator has not reported"));

    fails(t, "status queue -n default", 2, "no fleet queue in namespace default").await?;
    let everywhere = report(t, "-n default status -A -o json").await?;
    let ours =
        everywhere.as_array().into_iter().flatten().find(|it| it["namespace"] == t.namespace);
    assert_eq!(ours.context("-A left it out")?["state"], "Unknown");
    Ok(())
}

async fn watch_prints_each_change_and_ends_with_its_reader(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").create().await?;
    let mut child = spawn(t, "status queue --watch -o json")?;
    let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
    let mut desired = async || -> Result<Value> {
        let line = next_line(&mut lines).await?;
        Ok(serde_json::from_str::<Value>(&line)?["fleets"][0]["desired"].clone())
    };
    assert_eq!(desired().await?, 3);
    fleet.patch_object(json!({"metadata": {"labels": {"not": "reported"}}})).await?;
    fleet.scale(5).await?;
    assert_eq!(desired().await?, 5);
    fleet.delete().await?;
    assert_eq!(desired().await?, Value::Null);

    drop(lines);
    // Another test's child can hold the pipe open for a moment, so one write may not be enough.
    let (fleet, mut counts) = (t.persistent("queue").create().await?, [5, 3].into_iter().cycle());
    let has_ended = async || {
        fleet.scale(counts.next().unwrap_or_default()).await?;
        child.try_wait()?.context("it still runs")
    };
    t.eventually("the watch to end", has_ended).await?;
    let ended = child.wait_with_output().await?;
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    Ok(())
}

async fn watch_warns_of_an_outage_and_catches_up(t: &TestContext) -> Result<()> {
    let fleet = t.persistent("queue").create().await?;
    let line = format!("status --watch {}", kubeconfig_for(t, &t.proxy.url())?);
    let mut child = spawn(t, &line)?;
    let mut reports = BufReader::new(child.stdout.take().context("no output")?).lines();
    let mut warnings = BufReader::new(child.stderr.take().context("no errors")?).lines();
    while !next_line(&mut reports).await?.contains("0 of 3 ready") {}

    t.proxy.cut_off();
    let warning = next_line(&mut warnings).await?;
    assert!(warning.contains("out of date") && warning.contains("out of reach"), "{warning}");
    fleet.scale(5).await?;
    t.proxy.reconnect();
    while !next_line(&mut reports).await?.contains("0 of 5 ready") {}
    Ok(())
}

pub(super) async fn next_line(lines: &mut Lines<impl AsyncBufRead + Unpin>) -> Result<String> {
    let line = tokio::time::timeout(Duration::from_secs(120), lines.next_line()).await;
    line.context("the watch printed nothing")??.context("the watch ended")
}
