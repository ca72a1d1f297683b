# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
groups:
- name: fleetwright.fleets
  rules:
  - alert: FleetwrightFleetStalled
    annotations:
      runbook: docs/runbook.md#fleetwrightfleetstalled
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} is stalled by {{
        $labels.reason }}, and needs a person.
    expr: >-
      (max by (namespace, fleet, reason) (fleetwright_fleet_stalled) == 1) unless on
      (namespace, fleet) fleetwright_fleet_paused == 1
    for: 5m
    labels:
      severity: critical
  - alert: FleetwrightMembersDown
    annotations:
      runbook: docs/runbook.md#fleetwrightmembersdown
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has {{ $value }} fewer Ready
        members than it should.
    expr: >-
      (max by (namespace, fleet) (fleetwright_fleet_desired_members -
      fleetwright_fleet_ready_members) > 0 unless on (namespace, fleet)
      delta(fleetwright_fleet_updated_members[10m]) > 0) unless on (namespace, fleet) fleetwright_fleet_paused == 1
    for: 15m
    labels:
      severity: warning
  - alert: FleetwrightReplacementScheduled
    annotations:
      runbook: docs/runbook.md#fleetwrightreplacementscheduled
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} will have a member's disk
        replaced in {{ $value | humanizeDuration }}.
    expr: >-
      (min by (namespace, fleet) (fleetwright_fleet_replacement_due_seconds)) unless
      on (namespace, fleet) fleetwright_fleet_paused == 1
    for: 3m
    labels:
      severity: warning
  - alert: FleetwrightDiskReplaced
    annotations:
      runbook: docs/runbook.md#fleetwrightdiskreplaced
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has had a member's disk
        replaced.
    expr: >-
      (sum by (namespace, fleet)
      (increase(fleetwright_fleet_healing_actions_total{reason=~"Down|Lost"}[30m])) > 0) unless on (namespace, fleet)
      fleetwright_fleet_paused == 1
    for: 0s
    labels:
      severity: info
  - alert: FleetwrightFleetHasNoLeader
    annotations:
      runbook: docs/runbook.md#fleetwrightfleethasnoleader
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has no leader, or its status
        hook gives no answer.
    expr: >-
      (max by (namespace, fleet) (fleetwright_fleet_has_leader) == 0) unless on
      (namespace, fleet) fleetwright_fleet_paused == 1
    for: 2m
    labels:
      severity: critical
  - alert: FleetwrightMemberLagging
    annotations:
      runbook: docs/runbook.md#fleetwrightmemberlagging
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has a member, {{
        $labels.member }}, that trails the leader by {{ $value }}.
    expr: >-
      (max by (namespace, fleet, member) (fleetwright_fleet_member_lag) > on
      (namespace, fleet) group_left () max by (namespace, fleet) (fleetwright_fleet_max_lag))
      unless on (namespace, fleet) fleetwright_fleet_paused == 1
    for: 10m
    labels:
      severity: warning
  - alert: FleetwrightHookFailing
    annotations:
      runbook: docs/runbook.md#fleetwrighthookfailing
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has a {{ $labels.hook }} hook
        that keeps failing.
    expr: >-
      (max by (namespace, fleet, hook) (fleetwright_fleet_hook_failing)) unless on
      (namespace, fleet) fleetwright_fleet_paused == 1
    for: 2m
    labels:
      severity: warning
  - alert: FleetwrightBackupTooOld
    annotations:
      runbook: docs/runbook.md#fleetwrightbackuptooold
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has no verified backup that
        is younger than its maxAge.
    expr: >-
      (max by (namespace, fleet) (fleetwright_fleet_backup_overdue) == 1) unless on
      (namespace, fleet) fleetwright_fleet_paused == 1
    for: 5m
    labels:
      severity: critical
  - alert: FleetwrightBackupFailing
    annotations:
      runbook: docs/runbook.md#fleetwrightbackupfailing
      summary: >-
        Fleet {{ $labels.namespace }}/{{ $labels.fleet }} has had its last backup fail
        with {{ $labels.reason }}.
    expr: >-
      (max by (namespace, fleet, reason) (fleetwright_fleet_backup_failing)) unless
      on (namespace, fleet) fleetwright_fleet_paused == 1
    for: 5m
    labels:
      severity: warning
- name: fleetwright.operator
  rules:
  - alert: FleetwrightNoLeader
    annotations:
      runbook: docs/runbook.md#fleetwrightnoleader
      summary: No Fleetwright operator leads, so no fleet is healed or rolled.
    expr: absent(fleetwright_leader == 1)
    for: 5m
    labels:
      severity: critical
  - alert: FleetwrightWatchRefused
    annotations:
      runbook: docs/runbook.md#fleetwrightwatchrefused
      summary: >-
        The Fleetwright operator lacks a permission or a CRD, and may not see some
        fleets.
    expr: max(fleetwright_refused_watches) > 0
    for: 5m
    labels:
      severity: warning
  - alert: FleetwrightReconcilesFailing
    annotations:
      runbook: docs/runbook.md#fleetwrightreconcilesfailing
      summary: More than half of the reconciles of kind {{ $labels.kind }} fail.
    expr: >-
      sum by (kind) (rate(fleetwright_reconcile_errors_total[5m])) / sum by (kind)
      (rate(fleetwright_reconcile_duration_seconds_count[5m])) > 0.5
    for: 15m
    labels:
      severity: warning
  - alert: FleetwrightInstallsOverlap
    annotations:
      runbook: docs/runbook.md#fleetwrightinstallsoverlap
      summary: >-
        Two Fleetwright installs serve namespace {{ $labels.namespace }}, and one
        stands back.
    expr: count by (namespace) (fleetwright_fleet_standing_back == 1)
    for: 15m
    labels:
      severity: warning
