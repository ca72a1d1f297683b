//! The chart's alert rules and dashboard, on a real Prometheus that scrapes the operator.

use std::{collections::BTreeSet, path::PathBuf, process::Command};

use fleetwright_cluster::{Process, Program, Tools, free_port, repository_root};
use fleetwright_e2e::prelude::*;
use regex::Regex;

pub(super) fn tests() -> Tests {
    tests![alerts_and_the_dashboard_follow_what_happens_to_fleets]
        .and(tests![alerts_wait_as_long_as_they_should].without_operator())
}

fn chart_file(name: &str) -> PathBuf {
    repository_root().join("charts/fleetwright/files").join(name)
}

fn read_chart_file(name: &str) -> Result<Value> {
    Ok(serde_saphyr::from_str(&std::fs::read_to_string(chart_file(name))?)?)
}

/// Returns what promtool printed, or fails with what it complained of.
async fn promtool(t: &TestContext, arguments: &[&str], input: &str) -> Result<String> {
    let output = t.run(Tools::new()?.path(Program::Promtool).await?, arguments, input).await?;
    ensure!(output.code == 0, "promtool {arguments:?}: {}{}", output.stdout, output.stderr);
    Ok(output.stdout)
}

/// Writes a file for Prometheus, to which JSON is YAML, and returns its path.
fn write(t: &TestContext, name: &str, content: &Value) -> Result<String> {
    let path = t.folder().join(format!("{}-{name}", t.namespace));
    std::fs::write(&path, content.to_string())?;
    Ok(path.display().to_string())
}

/// Every `expr` in a rule file or a dashboard.
fn queries(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => match fields.get("expr").and_then(Value::as_str) {
            Some(query) => vec![query.to_owned()],
            None => fields.values().flat_map(queries).collect(),
        },
        other => other.as_array().into_iter().flatten().flat_map(queries).collect(),
    }
}

struct Prometheus<'t> {
    t: &'t TestContext,
    url: String,
    process: Process,
}

impl<'t> Prometheus<'t> {
    /// Scrapes as the chart's ServiceMonitor has it do. Its rules are the chart's, without `for`.
    async fn start(t: &'t TestContext) -> Result<Self> {
        let mut rules = read_chart_file("alerts.yaml")?;
        for group in rules["groups"].as_array_mut().into_iter().flatten() {
            group["rules"]
                .as_array_mut()
                .into_iter()
                .flatten()
                .for_each(|it| it["for"] = json!("0s"));
        }
        let target =
            json!({"targets": [t.operator.address()?], "labels": {"namespace": "operators"}});
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [write(t, "rules.yaml", &rules)?],
            "scrape_configs": [{"job_name": "any", "honor_labels": true, "static_configs": [target]}],
        });
        let (address, data) = (format!("127.0.0.1:{}", free_port()?), t.own_folder()?);
        let mut command = Command::new(Tools::new()?.path(Program::Prometheus).await?);
        command.args(["--config.file", &write(t, "prometheus.yaml", &config)?]);
        command.args(["--web.listen-address", &address]).arg("--storage.tsdb.path").arg(&data);
        let process = Process::spawn(&command, data.with_extension("log"))?;
        Ok(Self { t, url: format!("http://{address}"), process })
    }

    async fn query(&self, query: &str) -> Result<Vec<Value>> {
        self.process.ensure_running()?;
        let arguments = ["query", "instant", "-o", "json", &self.url, query];
        Ok(serde_json::from_str(&promtool(self.t, &arguments, "").await?)?)
    }

    async fn finds(&self, query: &str) -> Result<()> {
        let check = async || self.query(query).await?.pop().map(drop).context("there is none");
        self.t.eventually(&format!("a series for {query}"), check).await
    }

    /// Waits until just these alerts fire, each written as `FLEET ALERT`.
    async fn fires(&self, expected: &[&str]) -> Result<()> {
        let name = |alert: &Value| {
            let label = |name: &str| alert["metric"][name].as_str().unwrap_or_default().to_owned();
            format!("{} {}", label("fleet"), label("alertname").replace("Fleetwright", ""))
        };
        self.t
            .eventually(&format!("the alerts {expected:?}"), async || {
                let alerts = self.query(r#"ALERTS{alertstate="firing"}"#).await?;
                let firing: BTreeSet<_> = alerts.iter().map(name).collect();
                ensure!(firing.iter().eq(expected), "these fire: {firing:?}");
                Ok(())
            })
            .await
    }

    /// Each panel has something to show, and each metric that an alert names has a series, but for
    /// those of backups.
    async fn check_queries(&self) -> Result<()> {
        let panels = queries(&read_chart_file("dashboard.json")?);
        let alerts = queries(&read_chart_file("alerts.yaml")?);
        assert!(!panels.is_empty() && !alerts.is_empty());
        for panel in panels {
            let panel = panel.replace("$namespace", &self.t.namespace).replace("$fleet", ".*");
            match panel.contains("_backup_") {
                // No fleet here has a backup, so Prometheus need only accept the query.
                true => drop(self.query(&panel).await?),
                false => self.finds(&panel).await?,
            }
        }
        let (metric, alerts) = (Regex::new(r"fleetwright_\w+")?, alerts.join(" "));
        for name in BTreeSet::from_iter(metric.find_iter(&alerts).map(|it| it.as_str())) {
            // These take a second install, or a backup. Their alerts are tested on made-up series.
            if name != "fleetwright_fleet_standing_back" && !name.contains("_backup_") {
                self.finds(name).await?;
            }
        }
        Ok(())
    }
}

async fn alerts_and_the_dashboard_follow_what_happens_to_fleets(t: &TestContext) -> Result<()> {
    let prometheus = Prometheus::start(t).await?;
    let gone = t.persistent("gone").with(json!({"replicas": 1, "deletionPolicy": "Delete"}));
    let gone = gone.running().await?;
    gone.reconciled().await?;
    gone.delete().await?;
    let unhealable = json!({"replicated": false, "healing": {"replacementDelay": "1s"}});
    let lone = t.persistent("lone").with(unhealable.clone()).running().await?;
    let paused = t.persistent("paused").with(unhealable).running().await?;
    let queue = t.persistent("queue").running().await?;
    prometheus.finds("sum(fleetwright_fleet_ready_members) == 9").await?;
    prometheus.fires(&[]).await?;

    paused.set_paused(true).await?;
    paused.fail(0, Fault::CrashLoop).await?;
    lone.fail(0, Fault::CrashLoop).await?;
    queue.spoil_disk(0).await?;
    prometheus.finds("sum(fleetwright_fleet_ready_members) == 6").await?;
    prometheus.finds(r#"ALERTS{fleet="lone", reason="HealingBlocked"}"#).await?;
    prometheus.finds(r#"ALERTS{fleet="queue", alertname=~".*ReplacementScheduled"}"#).await?;
    prometheus.finds("0 < fleetwright_fleet_replacement_due_seconds <= 600").await?;
    prometheus
        .finds(r#"fleetwright_fleet_healing_refusals_total{reason="NotReplicated"} >= 1"#)
        .await?;
    assert_eq!(prometheus.query(r#"ALERTS{fleet="paused"}"#).await?, [Value::Null; 0]);
    let hooks = json!({"status": "echo role=leader position=1", "join": "false"});
    let led = t.persistent("led").with(json!({"replicas": 1, "hooks": hooks})).running().await?;
    led.scale(2).await?;
    prometheus.finds(r#"ALERTS{fleet="led", hook="join"}"#).await?;
    prometheus.check_queries().await?;
    assert_eq!(promtool(t, &["check", "metrics"], &t.operator.get("/metrics").await?.1).await?, "");

    led.delete().await?;
    lone.cure(0);
    queue.remove_volume(0).await?;
    prometheus.fires(&["queue DiskReplaced"]).await?;
    prometheus.finds(r#"fleetwright_fleet_healing_actions_total{reason="Lost"} == 1"#).await?;

    lone.delete().await?;
    prometheus.finds(r#"absent(count({fleet="lone"}))"#).await?;
    t.operator.kill();
    prometheus.finds(r#"ALERTS{alertname="FleetwrightNoLeader"}"#).await
}

/// The rules as they ship, on made-up series with one sample a minute.
async fn alerts_wait_as_long_as_they_should(t: &TestContext) -> Result<()> {
    let rules = chart_file("alerts.yaml").display().to_string();
    promtool(t, &["check", "rules", "--lint-fatal", &rules], "").await?;
    let down = |updated, paused| {
        vec![
            ("fleet_desired_members", "99x40"),
            ("fleet_ready_members", "98x40"),
            ("fleet_updated_members", updated),
            ("fleet_paused", paused),
        ]
    };
    let failing = |errors| {
        vec![("reconcile_errors_total", errors), ("reconcile_duration_seconds_count", "0+4x40")]
    };
    let cases = [
        ("MembersDown", down("99x40", "0x40"), Some(15)),
        ("MembersDown", down("0+1x40", "0x40"), None),
        ("MembersDown", down("99x40", "1x40"), None),
        ("FleetStalled", vec![("fleet_stalled", "1x40")], Some(5)),
        ("FleetStalled", vec![("fleet_stalled", "1x40"), ("fleet_paused", "1x40")], None),
        ("ReplacementScheduled", vec![("fleet_replacement_due_seconds", "600-60x10")], Some(3)),
        ("FleetHasNoLeader", vec![("fleet_has_leader", "0x40")], Some(2)),
        ("FleetHasNoLeader", vec![("fleet_has_leader", "1 0 1x40")], None),
        ("MemberLagging", vec![("fleet_member_lag", "6x40"), ("fleet_max_lag", "5x40")], Some(10)),
        ("MemberLagging", vec![("fleet_member_lag", "5x40"), ("fleet_max_lag", "5x40")], None),
        ("HookFailing", vec![("fleet_hook_failing", "1x40")], Some(2)),
        ("BackupTooOld", vec![("fleet_backup_overdue", "1x40")], Some(5)),
        ("BackupTooOld", vec![("fleet_backup_overdue", "0x40")], None),
        ("BackupFailing", vec![("fleet_backup_failing", "1x40")], Some(5)),
        ("NoLeader", vec![("leader", "0x40")], Some(5)),
        ("NoLeader", vec![("leader", "1 0 0 1x40")], None),
        ("WatchRefused", vec![("refused_watches", "2x40")], Some(5)),
        ("InstallsOverlap", vec![("fleet_standing_back", "1x40")], Some(15)),
        ("ReconcilesFailing", failing("0+3x40"), Some(16)),
        ("ReconcilesFailing", failing("0+1x40"), None),
    ];
    let tests = cases.map(|(alert, series, minute)| rule_test(alert, &series, minute));
    let file = write(t, "tests.yaml", &json!({"rule_files": [rules], "tests": tests}))?;
    promtool(t, &["test", "rules", &file], "").await.map(drop)
}

/// Expects the alert to fire first in this minute, or never.
fn rule_test(alert: &str, series: &[(&str, &str)], minute: Option<u32>) -> Value {
    let input = series.iter().map(|(name, values)| {
        json!({"series": format!(r#"fleetwright_{name}{{namespace="n", fleet="f"}}"#), "values": values})
    });
    let firing = format!(r#"ALERTS{{alertname="Fleetwright{alert}", alertstate="firing"}}"#);
    json!({"interval": "1m", "input_series": input.collect::<Vec<_>>(), "promql_expr_test": [{
        "expr": format!("min(min_over_time(timestamp({firing})[1h:1m])) / 60"),
        "eval_time": "40m",
        "exp_samples": Vec::from_iter(minute.map(|minute| json!({"labels": "{}", "value": minute}))),
    }]})
}
