//! The Grafana dashboard.

use serde_json::{Value, json};

/// Stands in a query for the fleets that the viewer has chosen.
const CHOSEN: (&str, &str) = ("{*}", r#"{namespace=~"$namespace", fleet=~"$fleet"}"#);
const FLEET: &str = "{{namespace}}/{{fleet}}";

/// Title, unit, legend and query.
type Panel = [&'static str; 4];

#[rustfmt::skip]
const TOTALS: [Panel; 4] = [
    ["Fleets", "none", "", "count(fleetwright_fleet_desired_members{*})"],
    ["Stalled fleets", "none", "", "sum(fleetwright_fleet_stalled{*})"],
    ["Paused fleets", "none", "", "sum(fleetwright_fleet_paused{*})"],
    ["Leaders", "none", "", "sum(fleetwright_leader)"],
];

#[rustfmt::skip]
const GRAPHS: [Panel; 20] = [
    ["Members not Ready", "none", FLEET,
        "max by (namespace, fleet) (clamp_min(fleetwright_fleet_desired_members{*} \
         - fleetwright_fleet_ready_members{*}, 0))"],
    ["Members not updated", "none", FLEET,
        "max by (namespace, fleet) (clamp_min(fleetwright_fleet_desired_members{*} \
         - fleetwright_fleet_updated_members{*}, 0))"],
    ["Stalled", "none", "{{namespace}}/{{fleet}}: {{reason}}",
        "max by (namespace, fleet, reason) (fleetwright_fleet_stalled{*}) == 1"],
    ["Fleets with no leader", "none", FLEET, "max by (namespace, fleet) (1 - fleetwright_fleet_has_leader{*})"],
    ["Roles", "none", "{{namespace}}/{{member}}: {{role}}",
        "max by (namespace, member, role) (fleetwright_fleet_member_role{*})"],
    ["Lag behind the leader", "none", "{{namespace}}/{{member}}",
        "max by (namespace, member) (fleetwright_fleet_member_lag{*})"],
    ["Failing hooks", "none", "{{namespace}}/{{fleet}}: {{hook}}",
        "max by (namespace, fleet, hook) (fleetwright_fleet_hook_failing{*})"],
    ["Time until a disk is replaced", "s", FLEET,
        "min by (namespace, fleet) (fleetwright_fleet_replacement_due_seconds{*})"],
    ["Repairs in the last hour", "none", "{{action}}: {{reason}}",
        "sum by (action, reason) (increase(fleetwright_fleet_healing_actions_total{*}[1h]))"],
    ["Repairs held back since the leader started", "none", "{{reason}}",
        "sum by (reason) (fleetwright_fleet_healing_refusals_total{*})"],
    ["Age of the newest verified backup", "s", FLEET,
        "time() - max by (namespace, fleet) (fleetwright_fleet_last_backup_timestamp_seconds{*})"],
    ["Failing backups", "none", "{{namespace}}/{{fleet}}: {{reason}}",
        "max by (namespace, fleet, reason) (fleetwright_fleet_backup_failing{*})"],
    ["Kept volumes", "none", FLEET, "max by (namespace, fleet) (fleetwright_kept_volumes{*})"],
    ["Capacity of kept volumes", "bytes", FLEET,
        "max by (namespace, fleet) (fleetwright_kept_volume_bytes{*})"],
    ["Reconcile time, 99th percentile", "s", "{{kind}}",
        "histogram_quantile(0.99, sum by (kind, le) \
         (rate(fleetwright_reconcile_duration_seconds_bucket[5m])))"],
    ["Failed reconciles", "ops", "{{kind}}",
        "sum by (kind) (rate(fleetwright_reconcile_errors_total[5m]))"],
    ["API requests", "reqps", "{{method}} {{code}}",
        "sum by (method, code) (rate(fleetwright_api_requests_total[5m]))"],
    ["Refused watches", "none", "refused", "max(fleetwright_refused_watches)"],
    ["Operator memory", "bytes", "{{instance}} {{version}}",
        "process_resident_memory_bytes * on (job, instance) group_left (version) \
         fleetwright_build_info"],
    ["Operator CPU", "percentunit", "{{instance}}",
        "rate(process_cpu_seconds_total[5m]) and on (job, instance) fleetwright_build_info"],
];

/// Grafana's grid is this many units wide.
const GRID: usize = 24;
const TOTALS_HEIGHT: usize = 4;
const GRAPH_HEIGHT: usize = 8;

/// The dashboard's JSON model.
pub(in crate::generate) fn dashboard() -> Value {
    let width = GRID / TOTALS.len();
    let totals = TOTALS.iter().enumerate().map(|(n, total)| {
        panel(n, "stat", total, json!({"x": n * width, "y": 0, "w": width, "h": TOTALS_HEIGHT}))
    });
    let graphs = GRAPHS.iter().enumerate().map(|(n, graph)| {
        let (x, y) = (n % 2 * GRID / 2, TOTALS_HEIGHT + n / 2 * GRAPH_HEIGHT);
        let place = json!({"x": x, "y": y, "w": GRID / 2, "h": GRAPH_HEIGHT});
        panel(TOTALS.len() + n, "timeseries", graph, place)
    });
    json!({
        "uid": "fleetwright",
        "title": "Fleetwright",
        "tags": ["fleetwright"],
        "schemaVersion": 39,
        "refresh": "1m",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": [
            {"name": "datasource", "type": "datasource", "query": "prometheus"},
            choice("namespace", ""),
            choice("fleet", r#"{namespace=~"$namespace"}"#),
        ]},
        "panels": totals.chain(graphs).collect::<Vec<_>>(),
    })
}

fn panel(index: usize, type_: &str, [title, unit, legend, query]: &Panel, place: Value) -> Value {
    json!({
        "id": index + 1,
        "type": type_,
        "title": title,
        "gridPos": place,
        "datasource": datasource(),
        "fieldConfig": {"defaults": {"unit": unit, "min": 0}, "overrides": []},
        "targets": [{"refId": "A", "expr": query.replace(CHOSEN.0, CHOSEN.1), "legendFormat": legend}],
    })
}

/// A variable that offers each value of a label, and starts on all of them.
fn choice(label: &str, within: &str) -> Value {
    json!({
        "name": label,
        "type": "query",
        "datasource": datasource(),
        "query": format!("label_values(fleetwright_fleet_desired_members{within}, {label})"),
        "refresh": 2,
        "sort": 1,
        "multi": true,
        "includeAll": true,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    })
}

fn datasource() -> Value {
    json!({"type": "prometheus", "uid": "${datasource}"})
}
