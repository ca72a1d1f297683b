//! Puts the true state before the invariant checker.

use fleetwright_api_types::ForceDelete;
use fleetwright_fleet_state::{
    AddressAnswer, Admission, Cause, Claim, GateAnswer, Member, Object, PodState, Prospect,
    Snapshot, Step, UpdateStrategy,
};
use fleetwright_invariants::{
    self as invariants, Act, Request, Violation, World, check, check_late, check_new_pod,
};
use jiff::{SignedDuration, Timestamp};

use crate::{Cluster, NOW, Write};

const DISK_AT_FAULT: [PodState; 4] =
    [PodState::PinnedByVolume, PodState::MountFailed, PodState::CrashLooping, PodState::NotReady];

/// Judges a step, taking the snapshot for the truth.
pub fn judge(fleet: &Snapshot, step: &Step) -> Result<(), Violation> {
    act(fleet, step).map_or(Ok(()), |act| check(&world(fleet, Some(step)), act))
}

/// The member that a Pod or claim belongs to.
pub(crate) fn ordinal_of(object: &Object) -> usize {
    let number = object.name.rsplit('-').next().and_then(|number| number.parse().ok());
    number.expect("a name ends in its ordinal")
}

fn act(fleet: &Snapshot, step: &Step) -> Option<Act> {
    Some(match step {
        Step::BeginReplacement(replacement) => Act::Condemn(replacement.ordinal as usize),
        Step::DeleteClaim(claim) => Act::DeleteClaim(ordinal_of(claim)),
        Step::Restart { pod, .. }
        | Step::RemovePod { pod, .. }
        | Step::RestartToResize(pod)
        | Step::Reschedule(pod) => Act::StopPod(ordinal_of(pod)),
        Step::Scale(replicas) => Act::ScaleTo(*replicas as usize),
        Step::ForceDelete(object) => {
            let mut all = fleet.members.iter().chain(&fleet.leaving);
            let member = all.find(|it| it.pod.as_ref().is_some_and(|pod| pod.object == *object))?;
            let end = member.pod.as_ref()?.termination;
            Act::ForceDelete {
                overdue: end
                    .is_some_and(|it| has_passed(it.deadline, fleet.policy.force_delete_delay)),
                may_run: match fleet.policy.force_delete {
                    ForceDelete::IfSilent => member.address != AddressAnswer::Silent,
                    policy => policy == ForceDelete::Never,
                },
            }
        }
        _ => return None,
    })
}

fn world(fleet: &Snapshot, step: Option<&Step>) -> World {
    let patience = fleet.policy.gate.and_then(|gate| gate.proceed_after);
    let waited = fleet.memory.gate_closed_since.zip(patience);
    World {
        replicated: fleet.policy.replicated,
        paused: fleet.policy.paused,
        observe_only: fleet.policy.observe_only,
        members: fleet.members.iter().map(|it| member(it, fleet, step)).collect(),
        leaving: fleet.leaving.iter().map(|it| member(it, fleet, step)).collect(),
        at_replacement_limit: fleet.at_replacement_limit,
        full_stop: fleet.policy.full_stop,
        gate_timed_out: waited.is_some_and(|(since, patience)| has_passed(since, patience)),
        ready_says_nothing: !fleet.policy.readiness_probe && fleet.policy.gate.is_none(),
        pods_refused: matches!(fleet.admission, Admission::Refused(_)),
        kept_disks: fleet.kept_disks_ahead.iter().map(|n| *n as usize).collect(),
    }
}

fn member(member: &Member, fleet: &Snapshot, step: Option<&Step>) -> invariants::Member {
    let recorded = fleet.memory.replacement(member.ordinal);
    let (deciding, replacement) = match step {
        Some(Step::BeginReplacement(new)) if new.ordinal == member.ordinal => (true, Some(new)),
        _ => (false, recorded),
    };
    let phase = member.pod.as_ref().map(|pod| pod.phase);
    let lost = member.lost_claim().is_some();
    let past = fleet.memory.of(member.ordinal);
    let made_for_pod = |pod| member.claims.iter().any(|claim| claim.created >= pod);
    let judged =
        |claim: &Object| recorded.is_some_and(|it| it.disks.iter().any(|it| it.uid == claim.uid));
    let at_stake_and_unkept = |claim: &Claim| {
        let at_stake = deciding || step == Some(&Step::DeleteClaim(claim.object.clone()));
        at_stake && claim.volume.is_some() && !claim.lost && !claim.volume_kept
    };
    invariants::Member {
        ready: member.is_ready(),
        disk_lost: lost,
        sound_disk_too: member.claims.iter().any(|it| !it.lost && it.volume.is_some()),
        volume_unkept: fleet.policy.retain_volumes && member.claims.iter().any(at_stake_and_unkept),
        disk_blameless: !lost && !phase.is_some_and(|it| DISK_AT_FAULT.contains(&it)),
        nowhere_to_go: member.prospect != Prospect::Good,
        being_replaced: recorded.is_some_and(|it| it.committed),
        requested: replacement.and_then(|it| request(it.cause)),
        revision: member.pod.as_ref().map(|pod| pod.revision.clone()),
        delay_running: deciding && delay_is_running(member, fleet),
        unannounced: deciding && past.replace_at.is_none_or(|at| at > NOW),
        waits_on_spec: (matches!(
            phase,
            Some(PodState::WaitingOnImage | PodState::WaitingOnConfig)
        ) && (deciding || !fleet.is_outdated(member)))
            || (deciding && phase == Some(PodState::Gated)),
        pinned: phase == Some(PodState::PinnedByVolume)
            || (lost && member.pod.as_ref().is_some_and(|pod| pod.node.is_none())),
        untried_disk: member.pod.as_ref().is_some_and(|pod| made_for_pod(pod.created))
            && past.last_ready_on != Some(member.claim_uids()),
        new_disk: matches!(step, Some(Step::DeleteClaim(claim)) if !judged(claim)),
        undecided: member.live_pod().is_none()
            || matches!(phase, Some(PodState::Undecided | PodState::Gated)),
        gate_closed: fleet.policy.gate.is_some() && member.gate != GateAnswer::Open,
        ..invariants::Member::default()
    }
}

fn request(cause: Cause) -> Option<Request> {
    match cause {
        Cause::Requested => Some(Request::Safe),
        Cause::Forced => Some(Request::Forced),
        Cause::Down | Cause::Lost => None,
    }
}

fn delay_is_running(member: &Member, fleet: &Snapshot) -> bool {
    let steady = |it: &Member, span| it.live_pod().is_some_and(|pod| has_passed(pod.since, span));
    let delay = fleet.policy.replacement_delay;
    let for_peers = delay.max(fleet.policy.peer_stability_window);
    !steady(member, delay) || !fleet.peers_of(member).all(|peer| steady(peer, for_peers))
}

fn has_passed(start: Timestamp, span: SignedDuration) -> bool {
    start + span <= NOW
}

impl Cluster {
    /// The world of the snapshot, corrected by what only the model knows.
    fn world(&self, fleet: &Snapshot, step: Option<&Step>) -> World {
        let mut world = world(fleet, step);
        for (seen, member) in world.members.iter_mut().zip(&self.members) {
            seen.being_replaced = member.being_replaced;
            seen.delay_running |= !member.waited;
            seen.unannounced |= !member.warned;
            seen.empty = !self.holds_data(member);
            seen.bad_revision = member.runs_a_bad_image();
            seen.served_during_rollout = member.served_during_rollout;
        }
        world
    }

    /// Judges a step against the state in which it was planned.
    pub(crate) fn judge_step(&self, step: &Step) -> Result<(), Violation> {
        let fleet = self.snapshot(true);
        act(&fleet, step).map_or(Ok(()), |act| check(&self.world(&fleet, Some(step)), act))
    }

    /// Judges a write against the state in which it arrives.
    pub(crate) fn judge_arrival(&mut self, write: Write) {
        let (act, claim) = match write {
            Write::DeleteClaim(ordinal, disk) => (Act::DeleteClaim(ordinal), Some((ordinal, disk))),
            Write::Stop { ordinal, .. } => (Act::StopPod(ordinal), None),
            _ => return,
        };
        let mut world = self.world(&self.snapshot(true), None);
        if let Some((ordinal, disk)) = claim.filter(|(ordinal, _)| *ordinal < self.set.replicas) {
            let condemned = self.members[ordinal].disks[disk].is_some_and(|it| it.condemned);
            world.members[ordinal].new_disk = !condemned;
        }
        self.note(check_late(&world, act));
    }

    /// Under `OnDelete`, or once a revision is the current one, Kubernetes gives it to any Pod.
    pub(crate) fn judge_new_pod(&mut self, ordinal: usize) {
        let held_back =
            self.set.pace != UpdateStrategy::OnDelete && self.set.current != self.set.update;
        if self.setup.full_stop || (held_back && !self.unpaced && self.set.update.image.is_bad()) {
            self.note(check_new_pod(&self.world(&self.snapshot(true), None), ordinal));
        }
    }

    pub(crate) fn judge_stop_by_kubernetes(&mut self, ordinal: usize) {
        if self.members[ordinal].is_ready() && !self.unpaced {
            self.note(Err(Violation("the partition leaves no healthy member to Kubernetes")));
        }
    }

    pub(crate) fn note(&mut self, verdict: Result<(), Violation>) {
        self.broken = self.broken.or(verdict.err());
    }

    /// Brings what the model knows of each member's past up to date.
    pub(crate) fn keep_history(&mut self) {
        let down = self.replicas().iter().filter(|member| !member.is_ready()).count();
        for (ordinal, member) in self.members.iter_mut().enumerate() {
            member.served_during_rollout &= ordinal < self.set.replicas;
            if member.is_ready() || down > 1 {
                (member.waited, member.warned) = (false, false);
            }
            if member.is_ready() {
                let on_old_disk = member.disks().any(|disk| disk.condemned);
                member.being_replaced &= on_old_disk;
            }
        }
    }
}
