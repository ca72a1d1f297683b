//! What a change does, or allows, that a list of paths and restarts does not show.

use fleetwright_api_types::{
    DeletionPolicy, Disk, Duration, FleetSpec, ForceDelete, HealingMode, Hook, RolloutStrategy,
    json::items,
};
use serde::Serialize;
use serde_json::Value;

/// The operator's defaults, which stand in for flags that cannot be read from here.
const KEEP_VOLUMES_FOR: Duration = Duration::from_secs(168 * 3600);
const REPLACEMENT_DELAY: Duration = Duration::from_secs(600);

#[derive(Serialize)]
pub(super) struct Warning {
    pub(super) reason: &'static str,
    pub(super) message: String,
}

impl Warning {
    pub(super) fn of_scaling(from: i64, to: i64, spec: &FleetSpec) -> Option<Self> {
        let (reason, message) = match to {
            _ if to >= from => return None,
            0 => ("ScalesToZero", "This scales to 0: every member stops, and the service is down."),
            _ if spec.has_hook(Hook::Leave) => {
                ("ScalesIn", "Members leave the service. If they return, it is on new disks.")
            }
            _ => {
                ("ScalesIn", "Members stop, and the service's own list of members does not change.")
            }
        };
        Some(Self { reason, message: message.into() })
    }

    pub(super) fn of_moved_bucket() -> Self {
        let message = "The bucket is another place, so all members stop before any starts there. \
                       No data is copied.";
        Self { reason: "BucketMoves", message: message.into() }
    }

    /// A new Fleet, which has no `old` spec, is compared with one that sets nothing.
    pub(super) fn of_specs(old: Option<&FleetSpec>, new: &FleetSpec) -> Vec<Self> {
        let plain = FleetSpec {
            replicated: None,
            healing: None,
            deletion_policy: None,
            keep_volumes_for: None,
            ..new.clone()
        };
        let old = old.unwrap_or(&plain);
        let disks = of_disks(old, new).into_iter().filter(|_| !new.disks.is_empty());
        let all = disks.chain(of_members(old, new)).filter(|(holds, ..)| *holds);
        all.map(|(_, reason, message)| Self { reason, message: message.into() }).collect()
    }
}

/// Whether it holds, its reason and its message.
type Rule = (bool, &'static str, &'static str);

fn of_disks(old: &FleetSpec, new: &FleetSpec) -> [Rule; 7] {
    let deletes = |it: &FleetSpec| it.deletion_policy() == DeletionPolicy::Delete;
    let keeps = |it: &FleetSpec| it.keep_volumes_for.unwrap_or(KEEP_VOLUMES_FOR);
    let delay = |it: &FleetSpec| it.replacement_delay().unwrap_or(REPLACEMENT_DELAY);
    let before = |disk: &Disk| old.disks.iter().find(|it| it.name == disk.name);
    let is_outdated = |disk: &Disk| {
        before(disk).is_some_and(|it| {
            it.size > disk.size || it.storage_class_name != disk.storage_class_name
        })
    };
    [
        (
            new.disks.iter().any(|disk| before(disk).is_none()),
            "AddsDisk",
            "To add a disk, each member restarts twice: once to get the disk, and once to mount it.",
        ),
        (
            new.disks.iter().any(is_outdated),
            "OutdatesDisks",
            "Only new claims get a smaller size or another class. `fleetwright replace --outdated` \
             gives each member new ones.",
        ),
        (
            deletes(new) && !deletes(old),
            "DeletesDisks",
            "With deletionPolicy: Delete, deleting the Fleet deletes its disks.",
        ),
        (
            new.replicated() && !old.replicated(),
            "ReplacesDisks",
            "With replicated: true, the operator may replace a member's disk without being asked.",
        ),
        (
            keeps(new) < keeps(old),
            "KeepsVolumesLess",
            "A lower keepVolumesFor leaves less time, or none, to recover a disk whose claim has gone.",
        ),
        (
            new.replicated() && delay(new) < delay(old),
            "ReplacesSooner",
            "With a lower healing.replacementDelay, a member that is down loses its disk sooner.",
        ),
        (
            mounts(old).iter().any(|mount| !mounts(new).contains(mount)),
            "MountChanges",
            "A container no longer has a disk where it had it. What it writes there goes with its Pod.",
        ),
    ]
}

fn of_members(old: &FleetSpec, new: &FleetSpec) -> [Rule; 8] {
    let has_probe = |it: &FleetSpec| {
        it.template.list("containers").iter().any(|it| it["readinessProbe"].is_object())
    };
    let chosen = |it: &FleetSpec| it.healing.as_ref().and_then(|healing| healing.force_delete);
    [
        (
            old.services.iter().any(|old| new.services.iter().all(|new| new.name != old.name)),
            "DeletesService",
            "An entry of services is gone, so its Service is deleted and its address is given up.",
        ),
        (
            new.force_delete() == ForceDelete::Always && old.force_delete() != ForceDelete::Always,
            "ForceDeletes",
            "With healing.forceDelete: Always, a member on a silent node can run twice.",
        ),
        (
            (old.force_delete(), new.force_delete()) == (ForceDelete::Never, ForceDelete::IfSilent)
                && chosen(old) != chosen(new),
            "ForceDeletes",
            "With healing.forceDelete: IfSilent, a member that is cut off can run twice.",
        ),
        (
            (old.healing_mode(), new.healing_mode()) == (HealingMode::Observe, HealingMode::Auto),
            "HealingStarts",
            "With healing.mode: Auto, the operator does the repairs that it has only reported.",
        ),
        (
            old.gate.is_some() && new.gate.is_none(),
            "GateRemoved",
            "Without the gate, a member is stopped without asking the others.",
        ),
        (
            has_probe(old) && !has_probe(new),
            "ProbeRemoved",
            "Without a readiness probe, a member counts as Ready as soon as it starts.",
        ),
        (
            old.strategy() == RolloutStrategy::FullStop && new.strategy() != old.strategy(),
            "VersionsMix",
            "Without FullStop, old and new members run side by side in a rollout.",
        ),
        (
            old.isolation.is_some() && new.isolation.is_none(),
            "IsolationRemoved",
            "Without isolation, any Pod can reach the peer ports.",
        ),
    ]
}

/// Each disk and a path at which some container sees it.
fn mounts(spec: &FleetSpec) -> Vec<(&str, &str)> {
    fn paths<'a>(disk: &'a Disk, container: &'a Value) -> impl Iterator<Item = &'a str> {
        let own = items(&container["volumeMounts"]).iter();
        let own =
            own.filter(|it| it["name"] == disk.name).filter_map(|it| it["mountPath"].as_str());
        own.chain(disk.is_added_to(container).then_some(&*disk.mount_path))
    }
    let containers = spec.template.list("containers");
    let all = spec.disks.iter().flat_map(|disk| {
        containers.iter().flat_map(|it| paths(disk, it)).map(|path| (&*disk.name, path))
    });
    all.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spec(change: &Value) -> FleetSpec {
        let mut spec = json!({
            "profile": "Persistent",
            "replicated": true,
            "template": {"spec": {"containers": [{"name": "main"}]}},
            "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
        });
        spec.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        serde_json::from_value(spec).unwrap()
    }

    fn reasons(old: Option<&Value>, new: &Value) -> String {
        let all = Warning::of_specs(old.map(spec).as_ref(), &spec(new));
        all.iter().map(|it| it.reason).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_change_is_named_only_in_the_direction_that_takes_a_risk() {
        let (none, healing) =
            (json!({}), |field: &str, value: &str| json!({"healing": {field: value}}));
        let probed = json!({"template": {"spec": {"containers": [{"readinessProbe": {}}]}}});
        for (safer, riskier, reason) in [
            (none.clone(), json!({"deletionPolicy": "Delete"}), "DeletesDisks"),
            (json!({"replicated": false}), none.clone(), "ReplacesDisks"),
            (none.clone(), json!({"keepVolumesFor": "0s"}), "KeepsVolumesLess"),
            (json!({"keepVolumesFor": "999h"}), none.clone(), "KeepsVolumesLess"),
            (none.clone(), healing("replacementDelay", "1m"), "ReplacesSooner"),
            (none.clone(), healing("forceDelete", "Always"), "ForceDeletes"),
            (healing("forceDelete", "Never"), none.clone(), "ForceDeletes"),
            (healing("mode", "Observe"), none.clone(), "HealingStarts"),
            (json!({"gate": {"port": 1, "path": "/"}}), none.clone(), "GateRemoved"),
            (probed, none.clone(), "ProbeRemoved"),
            (json!({"rollout": {"strategy": "FullStop"}}), none.clone(), "VersionsMix"),
            (json!({"isolation": {}}), none.clone(), "IsolationRemoved"),
            (json!({"services": [{"name": "rw"}]}), none.clone(), "DeletesService"),
        ] {
            assert_eq!(reasons(Some(&safer), &riskier), reason);
            assert_eq!(reasons(Some(&riskier), &safer) + &reasons(Some(&riskier), &riskier), "");
        }
        let moved = json!({"disks": [{"name": "data", "mountPath": "/new", "size": "1Gi"}]});
        assert_eq!(reasons(Some(&none), &moved), "MountChanges");
        let disk = |name, size| json!({"name": name, "mountPath": "/data", "size": size});
        for (disks, reason) in [
            (json!([disk("data", "2Gi")]), ""),
            (json!([disk("data", "1Mi")]), "OutdatesDisks"),
            (json!([disk("data", "1Gi"), disk("log", "1Gi")]), "AddsDisk"),
        ] {
            assert_eq!(reasons(Some(&none), &json!({"disks": disks})), reason);
        }
    }

    #[test]
    fn a_new_fleet_is_compared_with_the_defaults() {
        assert_eq!(reasons(None, &json!({"replicated": false})), "");
        assert_eq!(
            reasons(None, &json!({"deletionPolicy": "Delete"})),
            "DeletesDisks ReplacesDisks"
        );
    }
}
