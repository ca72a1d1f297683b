//! The labels and annotations that Fleetwright reads and writes.

/// Label on everything that belongs to a Fleet. The value is the Fleet's name.
pub const FLEET_LABEL: &str = "fleetwright.dev/fleet";

/// Label on a member's Pod: its [`Role`](crate::Role).
pub const ROLE_LABEL: &str = "fleetwright.dev/role";

/// Label on a hook's Job and Pod, and on the observer: the name of the hook.
pub const HOOK_LABEL: &str = "fleetwright.dev/hook";

/// Label on a hook's Pod: the Fleet's name. [`FLEET_LABEL`] would make it a member.
pub const HOOK_OF_LABEL: &str = "fleetwright.dev/hook-of";

/// Label on a backup's Pod once it has its dump: the Fleet's name. `isolation` then refuses it.
pub const ISOLATED_FROM_LABEL: &str = "fleetwright.dev/isolated-from";

/// Label on the Secret, Jobs and Pods of an entry in `spec.credentials`: its name.
pub const CREDENTIAL_LABEL: &str = "fleetwright.dev/credential";

/// Begins the type of each Secret that the operator makes. It can write no other.
pub const CREDENTIAL_TYPE_PREFIX: &str = "credential.fleetwright.dev/";

/// Annotation on a claim: `joined` once its member has served on it, `left` after the `leave` hook.
pub const MEMBERSHIP: &str = "fleetwright.dev/membership";

/// Annotation on a claim: `fleetwright volumes recover` gave it a volume that already held data.
pub const RECOVERED: &str = "fleetwright.dev/recovered";

/// Annotation on a claim that `restore` made: `new`, then `empty` once it has been found so, and in
/// the end `loaded`. The last two name the Fleet's UID.
pub const RESTORE: &str = "fleetwright.dev/restore";

/// Annotation on a backup's Job: the `target` in the Fleet's status that it belongs to.
pub const BACKUP_TARGET: &str = "fleetwright.dev/backup-target";

/// Annotation on a member's Pod: when a person asked for it to lead.
pub const SWITCHOVER_REQUESTED: &str = "fleetwright.dev/switchover-requested";

/// Annotation on a Pod template: which of FLEET_HOST, FLEET_PEERS and FLEET_STATE it was given.
pub const VARIABLES: &str = "fleetwright.dev/variables";

/// Annotation on a Fleet. `"true"` pauses it, as `spec.maintenance.paused` does.
pub const PAUSED: &str = "fleetwright.dev/paused";

/// Annotation on a Fleet, by `fleetwright continue`: the [`id`](crate::RolloutStatus::id) of the
/// rollout that may go on past `pauseAfter`.
pub const APPROVED_ROLLOUT: &str = "fleetwright.dev/approved-rollout";

/// Annotation on a Pod template: `NAME=DIGEST` for each ConfigMap of `rollout.restartOn`.
pub const CONFIG_MAPS: &str = "fleetwright.dev/config-maps";

/// Annotation on a Fleet, copied to its Pod template. A new value restarts the members.
pub const RESTARTED_AT: &str = "fleetwright.dev/restarted-at";

/// Annotation on a Fleet, by `fleetwright adopt`: the operation that celld-operator left unfinished.
pub const SUPERSEDED_OPERATION: &str = "fleetwright.dev/superseded-operation";

/// Annotation on a Pod template: the last `spec.maintenance.restartToken` that was set.
pub const RESTART_TOKEN: &str = "fleetwright.dev/restart-token";

/// Annotation on a claim: the operator is about to delete it.
pub const REPLACING: &str = "fleetwright.dev/replacing";

/// Annotation on a claim: a person asked for its member's disks to be replaced.
pub const REPLACE_REQUESTED: &str = "fleetwright.dev/replace-requested";

/// Annotation on a retained PersistentVolume: the `NAMESPACE/NAME` of the claim it was bound to.
pub const RETAINED_FROM: &str = "fleetwright.dev/retained-from";

/// Annotation on a fleet's PersistentVolume: its [`VolumeRecord`](crate::volume::VolumeRecord).
pub const VOLUME_RECORD: &str = "fleetwright.dev/kept-for";

/// Annotation on a fleet's PersistentVolume: the reclaim policy that it gets back.
pub const RECLAIM_POLICY: &str = "fleetwright.dev/reclaim-policy";

/// Annotation on a kept PersistentVolume: a time before which it stays, whatever its Fleet says.
pub const KEEP_UNTIL: &str = "fleetwright.dev/keep-until";

/// Annotation on a PersistentVolume: the unfinished `fleetwright volumes recover` that it leads.
pub const RECOVERY: &str = "fleetwright.dev/recovery";

/// Annotation on a PersistentVolume that states a larger capacity while it is recovered: its true
/// one. It is empty once only the claim is left to correct.
pub const TRUE_CAPACITY: &str = "fleetwright.dev/true-capacity";

/// Annotation on a Fleet: the volume whose recovery has paused it, and whether it was paused before.
pub const RECOVERING: &str = "fleetwright.dev/recovering";

/// Annotation on a claim: `"true"` lets a person delete it past the chart's `claimProtection`.
pub const ALLOW_DELETE: &str = "fleetwright.dev/allow-delete";

/// Annotation on a source, once each child names the target: that target's `APIVERSION/KIND/NAME`.
pub const MIGRATED_TO: &str = "fleetwright.dev/migrated-to";

/// Annotation on a source, once its target is whole: that target's Kind and UID, as JSON.
pub const MIGRATION_TARGET: &str = "fleetwright.dev/migration-target";

/// Annotation on a target: its source, and digests of what was copied, as JSON.
pub const MIGRATED_FROM: &str = "fleetwright.dev/migrated-from";

/// Annotation on a target: `"true"` lets a migration overwrite or remove it though it was edited.
pub const DISCARD_EDITS: &str = "fleetwright.dev/discard-edits";

/// Finalizer on a source while its children move.
pub const SOURCE_PROTECTION: &str = "fleetwright.dev/source-protection";

/// Finalizer on a target while children move to it or from it.
pub const TARGET_PROTECTION: &str = "fleetwright.dev/target-protection";

/// Label on a child that names both a source and its target, one of them as its controller: the
/// source's UID. It outlives that reference, which the garbage collector removes with its owner.
pub const CONTROLLED_BY: &str = "fleetwright.dev/controlled-by";

/// Label on a Deployment that a migration keeps at zero. The annotation of this name has its
/// replica count and its holders, as JSON.
pub const HELD: &str = "fleetwright.dev/held";

/// Label on the CRD of a kind of Application: the name of its ApplicationDefinition.
pub const DEFINITION_LABEL: &str = "fleetwright.dev/definition";

/// Annotation on that CRD: the settings that are in force with its schema.
pub const TERMS: &str = "fleetwright.dev/terms";

/// Annotation on a HelmRelease: the Application that it was made for, and what it was given.
pub const PROJECTION: &str = "fleetwright.dev/projection";

/// Finalizer on an Application while its HelmRelease is suspended, when Flux would not uninstall it.
pub const SUSPENDED_RELEASE: &str = "fleetwright.dev/suspended-release";

/// Goes before the key of an Application's label or annotation, on its HelmRelease.
pub const TENANT_PREFIX: &str = "apps.fleetwright.dev-";

/// Annotation on our CRDs: the version of Fleetwright that they are from.
pub const VERSION: &str = "fleetwright.dev/version";

/// Annotation on our CRDs: what upgrades them, where that is not the chart's hook.
pub const CRDS_MANAGED_BY: &str = "fleetwright.dev/managed-by";

/// Annotation and value on our CRDs, so that Argo CD never deletes one and every Fleet with it.
pub const NEVER_PRUNED: (&str, &str) =
    ("argocd.argoproj.io/sync-options", "Prune=false,Delete=false");

/// Label and value on the operator's own Pods, by which a NetworkPolicy admits them to a gate.
pub const OPERATOR_LABEL: (&str, &str) = ("app.kubernetes.io/name", "fleetwright");

/// Kubernetes puts this label on each Pod of a StatefulSet.
pub const POD_NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
