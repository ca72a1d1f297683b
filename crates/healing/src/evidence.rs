//! The states in which a new disk can help. In every other, a member keeps its disk.

use fleetwright_fleet_state::{
    Cause, Clock, Delay, Member, Obstacle, Pod, PodState, Probe, Prospect, Snapshot, Wait,
};
use jiff::SignedDuration;

/// Every start passes through states that say nothing. One that is over this soon is neither
/// looked into nor noted in status.
const ORDINARY_START: SignedDuration = SignedDuration::from_secs(30);

/// Whether the state of a member that is down speaks against its disk.
fn blames_disk(member: &Member, pod: &Pod) -> Result<(), Obstacle> {
    match pod.phase {
        PodState::Gated => Err(Obstacle::SchedulingGate),
        PodState::WaitingOnImage => Err(Obstacle::Image),
        PodState::WaitingOnConfig => Err(Obstacle::Configuration),
        _ if member.lost_claim().is_some() => Ok(()),
        PodState::PinnedByVolume
        | PodState::MountFailed
        | PodState::CrashLooping
        | PodState::NotReady => Ok(()),
        PodState::Undecided | PodState::Unschedulable | PodState::NoFreeVolume => {
            Err(Obstacle::NoNode)
        }
        PodState::PinnedByOtherClaim => Err(Obstacle::OtherClaim),
        PodState::Creating | PodState::Starting => Err(Obstacle::Starting),
        PodState::Detaching => Err(Obstacle::Detaching),
        PodState::Pulling => Err(Obstacle::Image),
        PodState::HeldByOthers => Err(Obstacle::OtherContainer),
        PodState::Unreachable | PodState::Unknown | PodState::Ready => Err(Obstacle::NoEvidence),
    }
}

/// Waits unless the member's state speaks against its disk.
pub(crate) fn check(
    member: &Member,
    pod: &Pod,
    fleet: &Snapshot,
    clock: &Clock,
) -> Result<(), Wait> {
    let unexplained = pod.phase == PodState::Creating && member.prospect == Prospect::NotAsked;
    match blames_disk(member, pod) {
        Err(_) if unexplained && has_lasted(pod, fleet, clock) => {
            Err(Wait::Asking(Probe::Diagnosis))
        }
        blame => blame.map_err(|obstacle| Wait::Unhealed(member.ordinal, obstacle)),
    }
}

/// Waits unless the member could start on new disks. Where no disk is left to lose, a member that
/// no node takes is better off with a new claim, for which an autoscaler can add one.
pub(crate) fn has_somewhere_to_go(member: &Member, cause: Cause) -> Result<(), Wait> {
    match member.prospect {
        Prospect::NoNode if cause == Cause::Lost => Ok(()),
        _ => member.can_get_new_disks(),
    }
}

/// How much of the member's outage counts, as of now. It is to be stored for the next plan.
pub fn delay_of(member: &Member, fleet: &Snapshot, clock: &Clock) -> Delay {
    let timed = |pod: &&Pod| {
        let waits_for_others = matches!(pod.phase, PodState::Undecided | PodState::Unreachable);
        fleet.policy.disks > 0 && pod.phase != PodState::Ready && !waits_for_others
    };
    let Some(pod) = member.live_pod().filter(timed) else { return Delay::default() };
    let stored = fleet.memory.of(member.ordinal).delay;
    let from = stored.from.filter(|from| *from >= pod.since);
    let now = clock.stamp();
    match (blames_disk(member, pod), stored.paused_at) {
        (Err(_), Some(_)) => Delay { from, ..stored },
        (Err(_), None) => Delay { from, paused_at: has_lasted(pod, fleet, clock).then_some(now) },
        (Ok(()), None) => Delay { from, paused_at: None },
        (Ok(()), Some(paused_at)) => {
            let resumed =
                from.map_or(now, |from| Clock::after(from, now.duration_since(paused_at)));
            Delay { from: Some(resumed.min(now)), paused_at: None }
        }
    }
}

fn has_lasted(pod: &Pod, fleet: &Snapshot, clock: &Clock) -> bool {
    clock.elapsed(pod.since, ORDINARY_START.min(fleet.policy.replacement_delay / 2))
}
