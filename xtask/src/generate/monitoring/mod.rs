//! What Prometheus and Grafana are given, and the reference page of the metrics.
//!
//! No query names a job or an instance, so that they work under any scrape configuration and carry
//! on across a change of leader.

mod alerts;
mod dashboard;

use fleetwright_metrics::{CATALOG, Metric};

pub(super) use self::{alerts::rule_groups, dashboard::dashboard};

pub(super) fn metrics_page() -> String {
    let row = |Metric { name, kind, labels, help }: &Metric| {
        let labels: Vec<_> = labels.iter().map(|label| format!("`{label}`")).collect();
        format!("| `{name}` | {kind:?} | {} | {help} |\n", labels.join(", "))
    };
    format!(
        "# Metrics\n\n\
         The operator serves these at `/metrics`, and on Linux the standard `process_` metrics too. \
         Only the leader exports a fleet's series, and they go when the Fleet does. \
         [Monitor](../monitor.md) shows how to collect them.\n\n\
         | Name | Type | Labels | Meaning |\n|---|---|---|---|\n{}",
        CATALOG.iter().map(row).collect::<String>()
    )
}
