use std::time::{Duration, UNIX_EPOCH};

use super::*;

fn metrics_of(figures: FleetFigures) -> Metrics {
    let metrics = Metrics::new(Duration::MAX).unwrap();
    metrics.set_fleet("shop", "queue", Some(figures));
    metrics
}

/// The labels and value of each series of a metric, so many seconds after the epoch.
fn series(metrics: &Metrics, metric: Metric, seconds: u64) -> Vec<String> {
    let text = metrics.text(UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
    let own = text.lines().filter_map(|line| line.strip_prefix(metric.name));
    own.map(|rest| rest.replace(r#"fleet="queue",namespace="shop""#, "..")).collect()
}

#[test]
fn the_catalog_is_exactly_what_is_exported() {
    let metrics = metrics_of(FleetFigures {
        replacement_at: Some(UNIX_EPOCH),
        max_lag: Some(0),
        members: vec![MemberFigures { name: "queue-0".into(), role: "leader", lag: Some(0) }],
        failed_hook: Some("join"),
        backup: Some(BackupFigures {
            verified_at: Some(0),
            is_overdue: true,
            failure: Some("StoreFull".into()),
        }),
        ..Default::default()
    });
    metrics.count_healing("shop", "queue", Healing::Refused("PeersDown"));
    metrics.reconciled("Fleet", Duration::ZERO, false);
    metrics.set_kept_volumes([(["shop".into(), "gone".into()], KeptVolumes::default())].into());
    metrics.set_standing_back("shop", "theirs", true);
    metrics.requested("GET", None);
    metrics.set_migration("books", Some(MigrationFigures::default()));
    let ready = Some(Readiness { ready: true, reason: "Served".into() });
    metrics.set_application("shop", "Postgres", "db", ready.clone());
    metrics.set_definition("postgres", ready);

    let text = metrics.text(UNIX_EPOCH).unwrap();
    let mut exported: Vec<_> = text.lines().filter(|it| it.starts_with("# TYPE fleet")).collect();
    let line =
        |it: &Metric| format!("# TYPE {} {}", it.name, format!("{:?}", it.kind).to_lowercase());
    let mut listed: Vec<_> = CATALOG.iter().map(line).collect();
    exported.sort_unstable();
    listed.sort_unstable();
    assert_eq!(exported, listed);
}

#[test]
fn the_time_until_a_replacement_runs_down_between_reconciles() {
    let replacement_at = Some(UNIX_EPOCH + Duration::from_secs(60));
    let metrics = metrics_of(FleetFigures { replacement_at, ..Default::default() });
    for (now, left) in [(0, "{..} 60"), (45, "{..} 15"), (90, "{..} 0")] {
        assert_eq!(series(&metrics, catalog::REPLACEMENT_DUE, now), [left]);
    }
}

#[test]
fn a_repair_that_stays_held_back_counts_once() {
    let metrics = metrics_of(FleetFigures::default());
    for (ordinals, count) in [(&[1][..], 1), (&[1], 1), (&[1, 2], 2), (&[], 2), (&[1], 3)] {
        let held_back = ordinals.iter().map(|ordinal| (*ordinal, "PeersDown")).collect();
        metrics.set_fleet("shop", "queue", Some(FleetFigures { held_back, ..Default::default() }));
        let expected = format!(r#"{{..,reason="PeersDown"}} {count}"#);
        assert_eq!(series(&metrics, catalog::HEALING_REFUSALS, 0), [expected]);
    }
}
