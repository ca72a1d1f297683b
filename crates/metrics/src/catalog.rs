//! Every metric, once. The registry and the reference page are both made from this table.

/// A metric's type, in Prometheus's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It goes up and down.
    Gauge,
    /// It only goes up, and starts again with the process.
    Counter,
    /// It is exported as `_bucket`, `_sum` and `_count`.
    Histogram,
}

/// What a metric is called, and what it means.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// Its name.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
    /// The names of its labels.
    pub labels: &'static [&'static str],
    /// Its meaning.
    pub help: &'static str,
}

macro_rules! catalog {
    ($($id:ident: $kind:ident $name:literal [$($label:ident),*] $help:literal;)*) => {
        $(pub(crate) const $id: Metric = Metric {
            name: concat!("fleetwright_", $name),
            kind: Kind::$kind,
            labels: &[$(stringify!($label)),*],
            help: $help,
        };)*

        /// Fleetwright's own metrics. The standard `process_` ones are exported beside them.
        pub const CATALOG: &[Metric] = &[$($id),*];
    };
}

catalog! {
    DESIRED: Gauge "fleet_desired_members" [namespace, fleet]
        "Members that the spec asks for.";
    READY: Gauge "fleet_ready_members" [namespace, fleet]
        "Members that are Ready.";
    UPDATED: Gauge "fleet_updated_members" [namespace, fleet]
        "Members on the newest revision.";
    PAUSED: Gauge "fleet_paused" [namespace, fleet]
        "1 while the fleet is paused, and otherwise 0.";
    STALLED: Gauge "fleet_stalled" [namespace, fleet, reason]
        "1 while the fleet needs a person, with the reason of its Stalled condition. Otherwise 0, \
         with no reason.";
    REPLACEMENT_DUE: Gauge "fleet_replacement_due_seconds" [namespace, fleet]
        "Seconds until a member's disk is replaced. Absent unless a replacement is scheduled.";
    HEALING_ACTIONS: Counter "fleet_healing_actions_total" [namespace, fleet, action, reason]
        "Repairs made. The action ForceDelete has the reason Stranded, and Replace has Down, Lost, \
         Requested or Forced.";
    HEALING_REFUSALS: Counter "fleet_healing_refusals_total" [namespace, fleet, reason]
        "Repairs that were due or requested and were held back, by the reason in the member's \
         status. One that stays held back counts once. Absent until the first.";
    HAS_LEADER: Gauge "fleet_has_leader" [namespace, fleet]
        "1 while a member leads, and otherwise 0. Absent without a status hook.";
    MEMBER_ROLE: Gauge "fleet_member_role" [namespace, fleet, member, role]
        "Always 1. The role is leader, follower, joining or unknown. Absent without a status hook.";
    MEMBER_LAG: Gauge "fleet_member_lag" [namespace, fleet, member]
        "How far a member's position trails the leader's, in the service's own unit. Absent while \
         that is not known.";
    MAX_LAG: Gauge "fleet_max_lag" [namespace, fleet]
        "The spec's hooks.maxLag. Absent without a status hook.";
    HOOK_FAILING: Gauge "fleet_hook_failing" [namespace, fleet, hook]
        "1 from a hook's failure until an attempt succeeds, or it is no longer needed. Otherwise \
         absent.";
    LAST_BACKUP: Gauge "fleet_last_backup_timestamp_seconds" [namespace, fleet]
        "When the newest verified backup began, in Unix time. Absent until there is one.";
    BACKUP_OVERDUE: Gauge "fleet_backup_overdue" [namespace, fleet]
        "1 while the newest verified backup is older than backup.maxAge, or there has been none for \
         that long, and otherwise 0. Absent without backup.";
    BACKUP_FAILING: Gauge "fleet_backup_failing" [namespace, fleet, reason]
        "1 from a backup's failure until one succeeds. Otherwise absent.";
    KEPT_VOLUMES: Gauge "kept_volumes" [namespace, fleet]
        "Volumes that are kept after their claim has gone. The Fleet may be gone too. Absent if \
         there is none.";
    KEPT_VOLUME_BYTES: Gauge "kept_volume_bytes" [namespace, fleet]
        "The capacity of those volumes.";
    STANDING_BACK: Gauge "fleet_standing_back" [namespace, fleet]
        "1 while this operator leaves the Fleet to another install that serves its namespace too. \
         Otherwise absent.";
    MIGRATION_SOURCES: Gauge "migration_sources" [migration]
        "Sources that the Migration selects.";
    MIGRATION_MIGRATED: Gauge "migration_migrated_sources" [migration]
        "Sources that are marked as migrated.";
    MIGRATION_CHILDREN_LEFT: Gauge "migration_children_left" [migration]
        "Children that name a source as an owner.";
    MIGRATION_PROBLEMS: Gauge "migration_problems" [migration]
        "Problems and warnings of the last pass.";
    MIGRATION_STALLED: Gauge "migration_stalled" [migration]
        "1 while the Migration needs a person, and otherwise 0.";
    APPLICATION_READY: Gauge "application_ready" [namespace, kind, application, reason]
        "1 while an Application is Ready, and otherwise 0, with the reason of that condition.";
    DEFINITION_READY: Gauge "application_definition_ready" [definition, reason]
        "1 while an ApplicationDefinition is Ready, and otherwise 0, with the reason of that \
         condition.";
    RECONCILE_SECONDS: Histogram "reconcile_duration_seconds" [kind]
        "Time of one reconcile.";
    RECONCILE_ERRORS: Counter "reconcile_errors_total" [kind]
        "Reconciles in which a request failed, or that panicked.";
    RECONCILE_PANICS: Counter "reconcile_panics_total" [kind]
        "Reconciles that panicked. Each is a bug in the operator, and is retried after a back-off.";
    API_REQUESTS: Counter "api_requests_total" [method, code]
        "Requests to the API server, by HTTP method and status. The code is none if no answer came.";
    REFUSED_WATCHES: Gauge "refused_watches" []
        "Watches that cannot run, because a permission or a CRD is missing.";
    LEADER: Gauge "leader" []
        "1 on the replica that reconciles, and 0 on a standby.";
    BUILD: Gauge "build_info" [version]
        "Always 1, with the operator's version.";
}
