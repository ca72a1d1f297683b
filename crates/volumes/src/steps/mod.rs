//! Carries a recovery from the decision to bound claims, one write at a time.

mod displace;
mod hold;
mod planner;

use std::collections::BTreeMap;

use fleetwright_api_types::keys::{FLEET_LABEL, RECOVERED, RECOVERY, RETAINED_FROM, TRUE_CAPACITY};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::displace::{check_claim, second_down};
use self::planner::RecoveryPlanner;
use crate::{
    Action, Kind, Move, Recovery, Refusal, Snapshot, Step, Volume,
    write::{annotate, await_binding, create_claim, ensure_namespace, patch, reserve, write},
};

/// The next step of `decided`, or of that recovery as it has been stored since. `cluster` has its
/// volumes, their members' Pods and claims, and the volumes that those claims name.
pub fn next(
    decided: &mut Recovery,
    allow_downtime: bool,
    cluster: &Snapshot,
) -> Result<Step, Refusal> {
    let first = volume_of(&decided.first, decided, cluster)?;
    let stored = Recovery::on(first)?;
    let is_stored = stored.is_some();
    if let Some(stored) = stored {
        *decided = stored;
    }
    let recovery = &*decided;
    let with_volume = |it| Ok((it, volume_of(it, recovery, cluster)?));
    let moves = recovery.moves().map(with_volume).collect::<Result<Vec<_>, Refusal>>()?;
    let planner = RecoveryPlanner { recovery, first, moves, cluster, allow_downtime };
    let is_back =
        planner.moves.iter().all(|(it, volume)| cluster.is_bound(volume, &it.record.claim()));
    match (is_back, is_stored) {
        (true, false) => Ok(Step::Done),
        (true, true) => Ok(planner.finish()),
        (false, false) => hold::check(&planner).map(|()| planner.store(recovery)),
        (false, true) => planner.swap(),
    }
}

fn volume_of<'a>(it: &Move, of: &Recovery, cluster: &'a Snapshot) -> Result<&'a Volume, Refusal> {
    let gone = || format!("volume {} is gone", it.volume);
    let free = |volume: &'a Volume| {
        volume.check_free_for(&it.record.namespace, &it.record.claim()).map(|()| volume)
    };
    cluster.volume(&it.volume).ok_or_else(gone).and_then(free).map_err(|cause| {
        let first = &of.first.volume;
        format!("{cause}. `kubectl annotate pv {first} {RECOVERY}-` gives this recovery up")
    })
}

impl RecoveryPlanner<'_> {
    fn swap(&self) -> Result<Step, Refusal> {
        hold::check(self)?;
        self.recovery.moves().try_for_each(|it| check_claim(it, self.cluster))?;
        let step = ensure_namespace(&self.recovery.first.record.namespace, self.cluster)
            .or_else(|| hold::pause(self))
            .or_else(|| hold::await_restore(self))
            .or_else(|| hold::stop_all(self))
            .or_else(|| self.each(Self::reserve))
            .or_else(|| displace::make_way(self))
            .or_else(|| self.each(Self::bind));
        Ok(step.unwrap_or_else(|| await_binding(&self.recovery.first.record.claim())))
    }

    fn finish(&self) -> Step {
        let forget = json!({RECOVERY: null});
        self.each(Self::correct_capacity)
            .or_else(|| hold::start_all(self))
            .or_else(|| displace::keep_displaced(self))
            .or_else(|| hold::resume(self))
            .unwrap_or(annotate("end the recovery of", Kind::Volume, &self.first.object, forget))
    }

    /// A write for any move goes before a wait for another.
    fn each(&self, step: impl Fn(&Self, &Move, &Volume) -> Option<Step>) -> Option<Step> {
        let steps = self.moves.iter().filter_map(|(it, volume)| step(self, it, volume));
        steps.min_by_key(|step| matches!(step, Step::Wait(_)))
    }

    fn reserve(&self, it: &Move, volume: &Volume) -> Option<Step> {
        let mut along = it.record.keep_patch(&volume.typed);
        along["metadata"]["annotations"][RETAINED_FROM] = Value::Null;
        // Kubernetes gives a reserved volume to no claim that asks for more, and nothing can keep
        // the StatefulSet from making its claim first.
        if let Some(size) = self.rival_size(it).filter(|size| volume.is_smaller_than(size)) {
            along["spec"]["capacity"] = json!({"storage": size});
            along["metadata"]["annotations"][TRUE_CAPACITY] = json!(volume.true_capacity());
        }
        reserve(volume, (&it.record.namespace, &it.record.claim()), along, self.cluster)
    }

    /// The size that the StatefulSet would ask for, if it runs this member.
    fn rival_size(&self, it: &Move) -> Option<&str> {
        let workload = self.cluster.workload.as_ref()?;
        it.record.ordinal().filter(|ordinal| *ordinal < workload.replicas())?;
        let mut templates = workload.items("/spec/volumeClaimTemplates");
        let template = templates.find(|template| template["metadata"]["name"] == it.record.disk)?;
        template["spec"]["resources"]["requests"]["storage"].as_str()
    }

    fn bind(&self, it: &Move, volume: &Volume) -> Option<Step> {
        let name = it.record.claim();
        match self.cluster.claim(&name) {
            None => Some(create_claim(volume, &name, Some(self.claim_labels(it)))),
            Some(claim) if claim.volume_name().is_none() => {
                let metadata = json!({"annotations": {RECOVERED: "true"}});
                let choice = json!({"metadata": metadata, "spec": {"volumeName": it.volume}});
                Some(patch("bind claim", Kind::Claim, claim, choice))
            }
            Some(_) => (!self.cluster.is_bound(volume, &name)).then(|| await_binding(&name)),
        }
    }

    /// Those that the StatefulSet would give. Without the fleet's label, a Fleet refuses the claim.
    fn claim_labels(&self, it: &Move) -> BTreeMap<String, String> {
        let selector = self.cluster.workload.as_ref().map(|it| &it.0["spec"]["selector"]);
        let labels = selector.and_then(|it| BTreeMap::deserialize(&it["matchLabels"]).ok());
        let mut labels = labels.unwrap_or_default();
        labels.insert(FLEET_LABEL.into(), it.record.fleet.clone());
        labels
    }

    /// Takes back the capacity that [`Self::reserve`] stated. The claim then has less than its
    /// disk's size, and is grown like any other.
    fn correct_capacity(&self, it: &Move, volume: &Volume) -> Option<Step> {
        let truth = volume.object.annotation(TRUE_CAPACITY)?;
        let claim = self.cluster.claim(&it.record.claim())?;
        // The volume goes first: a kubelet grows a file system whose claim has less than its volume.
        Some(if !truth.is_empty() {
            let mut correction = json!({"spec": {"capacity": {"storage": truth}}});
            correction["metadata"]["annotations"][TRUE_CAPACITY] = json!("");
            patch("correct the capacity of", Kind::Volume, &volume.object, correction)
        } else if claim.text("/status/capacity/storage") != volume.capacity() {
            let correction = Action::SetCapacity(volume.capacity().into());
            write("correct the capacity of", Kind::Claim, claim, correction)
        } else {
            let done = json!({TRUE_CAPACITY: null});
            annotate("end the correction of", Kind::Volume, &volume.object, done)
        })
    }
}
