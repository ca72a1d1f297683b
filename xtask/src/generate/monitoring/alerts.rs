//! The alert rules. Each has an entry in `docs/runbook.md`.

use serde_json::{Value, json};

struct Alert {
    name: &'static str,
    severity: &'static str,
    expression: &'static str,
    /// How long the expression must hold.
    lasting: &'static str,
    summary: &'static str,
}

/// These are silent for a paused fleet: a person is already at work on it.
const OF_A_FLEET: [Alert; 9] = [
    Alert {
        name: "FleetwrightFleetStalled",
        severity: "critical",
        expression: "max by (namespace, fleet, reason) (fleetwright_fleet_stalled) == 1",
        lasting: "5m",
        summary: "is stalled by {{ $labels.reason }}, and needs a person.",
    },
    Alert {
        name: "FleetwrightMembersDown",
        severity: "warning",
        // A long rollout always has one member down, and is no cause for alarm while it advances.
        expression: "max by (namespace, fleet) (fleetwright_fleet_desired_members \
                     - fleetwright_fleet_ready_members) > 0 unless on (namespace, fleet) \
                     delta(fleetwright_fleet_updated_members[10m]) > 0",
        lasting: "15m",
        summary: "has {{ $value }} fewer Ready members than it should.",
    },
    Alert {
        name: "FleetwrightReplacementScheduled",
        severity: "warning",
        expression: "min by (namespace, fleet) (fleetwright_fleet_replacement_due_seconds)",
        lasting: "3m",
        summary: "will have a member's disk replaced in {{ $value | humanizeDuration }}.",
    },
    Alert {
        name: "FleetwrightDiskReplaced",
        severity: "info",
        expression: "sum by (namespace, fleet) (increase(\
                     fleetwright_fleet_healing_actions_total{reason=~\"Down|Lost\"}[30m])) > 0",
        lasting: "0s",
        summary: "has had a member's disk replaced.",
    },
    Alert {
        name: "FleetwrightFleetHasNoLeader",
        severity: "critical",
        expression: "max by (namespace, fleet) (fleetwright_fleet_has_leader) == 0",
        lasting: "2m",
        summary: "has no leader, or its status hook gives no answer.",
    },
    Alert {
        name: "FleetwrightMemberLagging",
        severity: "warning",
        expression: "max by (namespace, fleet, member) (fleetwright_fleet_member_lag) \
                     > on (namespace, fleet) group_left () \
                     max by (namespace, fleet) (fleetwright_fleet_max_lag)",
        lasting: "10m",
        summary: "has a member, {{ $labels.member }}, that trails the leader by {{ $value }}.",
    },
    Alert {
        name: "FleetwrightHookFailing",
        severity: "warning",
        expression: "max by (namespace, fleet, hook) (fleetwright_fleet_hook_failing)",
        lasting: "2m",
        summary: "has a {{ $labels.hook }} hook that keeps failing.",
    },
    Alert {
        name: "FleetwrightBackupTooOld",
        severity: "critical",
        expression: "max by (namespace, fleet) (fleetwright_fleet_backup_overdue) == 1",
        lasting: "5m",
        summary: "has no verified backup that is younger than its maxAge.",
    },
    Alert {
        name: "FleetwrightBackupFailing",
        severity: "warning",
        expression: "max by (namespace, fleet, reason) (fleetwright_fleet_backup_failing)",
        lasting: "5m",
        summary: "has had its last backup fail with {{ $labels.reason }}.",
    },
];

const UNLESS_PAUSED: &str = "unless on (namespace, fleet) fleetwright_fleet_paused == 1";

const OF_THE_OPERATOR: [Alert; 4] = [
    Alert {
        name: "FleetwrightNoLeader",
        severity: "critical",
        expression: "absent(fleetwright_leader == 1)",
        lasting: "5m",
        summary: "No Fleetwright operator leads, so no fleet is healed or rolled.",
    },
    Alert {
        name: "FleetwrightWatchRefused",
        severity: "warning",
        expression: "max(fleetwright_refused_watches) > 0",
        lasting: "5m",
        summary: "The Fleetwright operator lacks a permission or a CRD, and may not see some fleets.",
    },
    Alert {
        name: "FleetwrightReconcilesFailing",
        severity: "warning",
        expression: "sum by (kind) (rate(fleetwright_reconcile_errors_total[5m])) \
                     / sum by (kind) (rate(fleetwright_reconcile_duration_seconds_count[5m])) > 0.5",
        lasting: "15m",
        summary: "More than half of the reconciles of kind {{ $labels.kind }} fail.",
    },
    Alert {
        name: "FleetwrightInstallsOverlap",
        severity: "warning",
        expression: "count by (namespace) (fleetwright_fleet_standing_back == 1)",
        lasting: "15m",
        summary: "Two Fleetwright installs serve namespace {{ $labels.namespace }}, and one stands back.",
    },
];

/// The `groups` of a rule file or a PrometheusRule.
pub(in crate::generate) fn rule_groups() -> Value {
    let of_a_fleet = OF_A_FLEET.map(|alert| {
        let summary = ["Fleet {{ $labels.namespace }}/{{ $labels.fleet }}", alert.summary];
        alert.rule(&format!("({}) {UNLESS_PAUSED}", alert.expression), &summary.join(" "))
    });
    let of_the_operator = OF_THE_OPERATOR.map(|alert| alert.rule(alert.expression, alert.summary));
    json!([
        {"name": "fleetwright.fleets", "rules": of_a_fleet},
        {"name": "fleetwright.operator", "rules": of_the_operator},
    ])
}

impl Alert {
    fn rule(&self, expression: &str, summary: &str) -> Value {
        let runbook = format!("docs/runbook.md#{}", self.name.to_lowercase());
        json!({
            "alert": self.name,
            "expr": expression,
            "for": self.lasting,
            "labels": {"severity": self.severity},
            "annotations": {"summary": summary, "runbook": runbook},
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runbook_has_an_entry_for_each_alert_and_no_other() {
        let path = fleetwright_cluster::repository_root().join("docs/runbook.md");
        let runbook = std::fs::read_to_string(path).unwrap();
        let entries: Vec<_> = runbook.lines().filter_map(|line| line.strip_prefix("## ")).collect();
        let alerts: Vec<_> = OF_A_FLEET.iter().chain(&OF_THE_OPERATOR).map(|it| it.name).collect();
        assert_eq!(entries, alerts);
    }
}
