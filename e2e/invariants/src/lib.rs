//! The promises that every test holds the operator to.
//!
//! Unit, model and end-to-end tests each describe the true state of a fleet as a [`World`], and
//! ask [`check`] about each destructive [`Act`] of the operator.
//!
//! Invariants:
//! - This crate shares no code with the planners that it judges.
//! - A fact that a test cannot know is left at its default, which breaks no promise.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod disks;

/// The true state of one fleet at the moment of an act.
#[derive(Clone, Debug, Default)]
pub struct World {
    /// `spec.replicated`.
    pub replicated: bool,
    /// Paused by field or annotation.
    pub paused: bool,
    /// `healing.mode: Observe`.
    pub observe_only: bool,
    /// One entry for each of the workload's replicas, by ordinal.
    pub members: Vec<Member>,
    /// Members above the replica count whose Pod still exists.
    pub leaving: Vec<Member>,
    /// `--max-concurrent-replacements` are unfinished.
    pub at_replacement_limit: bool,
    /// `rollout.strategy: FullStop`.
    pub full_stop: bool,
    /// The gate has been closed for its `proceedAfter`.
    pub gate_timed_out: bool,
    /// There is neither a readiness probe nor a gate.
    pub ready_says_nothing: bool,
    /// The API server would refuse a Pod of the Fleet's template.
    pub pods_refused: bool,
    /// The other members are not known to have room for the load of one that leaves.
    pub no_room: bool,
    /// The ordinals above the replica count that have a disk waiting for them.
    pub kept_disks: Vec<usize>,
    /// Those of them whose member has left the service.
    pub left_disks: Vec<usize>,
    /// There is a `switchover` hook.
    pub can_hand_over: bool,
}

/// The true state of one member.
#[derive(Clone, Debug, Default)]
pub struct Member {
    /// Its Pod exists, is Ready and is not terminating.
    pub ready: bool,
    /// One of its claims is `Lost`.
    pub disk_lost: bool,
    /// Beside that claim, it has one that is not `Lost`.
    pub sound_disk_too: bool,
    /// Volumes are to be kept, and the one at stake would go with its claim.
    pub volume_unkept: bool,
    /// It is down for a cause that is not its disk.
    pub disk_blameless: bool,
    /// It could not start on a new disk.
    pub nowhere_to_go: bool,
    /// The operator has deleted one of its claims, and it has not been Ready on new ones since.
    pub being_replaced: bool,
    /// What `fleetwright replace` asked for it.
    pub requested: Option<Request>,
    /// The revision of its Pod.
    pub revision: Option<String>,
    /// No Pod can be Ready on that revision.
    pub bad_revision: bool,
    /// It has been Ready since the rollout began.
    pub served_during_rollout: bool,
    /// It has not stayed down on one Pod for the delay, among peers that were steadily Ready.
    pub delay_running: bool,
    /// No time that has now come was announced for its replacement.
    pub unannounced: bool,
    /// It waits on its image, its configuration or a scheduling gate.
    pub waits_on_spec: bool,
    /// Its volume keeps it from being scheduled.
    pub pinned: bool,
    /// It has not been Ready on a disk that was made for its Pod.
    pub untried_disk: bool,
    /// The claim at stake was made after its replacement was decided.
    pub new_disk: bool,
    /// The scheduler has not decided its Pod.
    pub undecided: bool,
    /// There is a gate, and it does not answer as that requires.
    pub gate_closed: bool,
    /// It holds no whole copy of the data.
    pub empty: bool,
    /// It is the service's leader.
    pub leads: bool,
    /// There is a `status` hook, and by that it lags, has no vote or has no role.
    pub behind: bool,
    /// The `leave` hook has taken it off the service's list.
    pub has_left: bool,
}

/// A replacement that a person asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// Without `--accept-data-loss`.
    Safe,
    /// With `--accept-data-loss`.
    Forced,
}

/// A write by the operator that is destructive, or leads to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// It deletes one of the claims of the member with this ordinal.
    DeleteClaim(usize),
    /// It evicts or deletes this member's Pod, with the Pod's grace period.
    StopPod(usize),
    /// It deletes a Pod with no grace period. `overdue`: the Pod's own grace period had ended.
    /// `may_run`: its process can be heard, or the Fleet allows no force delete.
    ForceDelete { overdue: bool, may_run: bool },
    /// It sets the workload's replicas to this number.
    ScaleTo(usize),
    /// It records the decision to replace this member's disks.
    Condemn(usize),
    /// It starts the `leave` hook for this member.
    Leave(usize),
    /// It deletes a claim that waits above the replica count, at this ordinal.
    DeleteLeftClaim(usize),
}

/// The promise that an act breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Violation(pub &'static str);

impl std::fmt::Display for Violation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "broken promise: {}", self.0)
    }
}

impl std::error::Error for Violation {}

/// Judges one act against the true state of its fleet.
pub fn check(world: &World, act: Act) -> Result<(), Violation> {
    require(!world.paused, "a paused fleet is left alone")?;
    match act {
        Act::Condemn(ordinal) => disks::condemn(world, ordinal),
        Act::DeleteClaim(ordinal) => disks::delete_claim(world, ordinal),
        Act::DeleteLeftClaim(ordinal) => disks::delete_left_claim(world, ordinal),
        Act::Leave(ordinal) => has_handed_over(world, ordinal),
        Act::StopPod(ordinal) => {
            let unfinished = world
                .members
                .get(ordinal)
                .is_some_and(|it| it.being_replaced || it.requested.is_some());
            stop_pod(world, ordinal, !unfinished)
        }
        Act::ScaleTo(replicas) => scale_to(world, replicas),
        Act::ForceDelete { overdue, may_run } => {
            require(!may_run, "nothing runs twice")?;
            require(!world.observe_only, "Observe does nothing")?;
            require(overdue, "only a Pod past its grace period is force-deleted")
        }
    }
}

/// Judges an act whose fleet has changed since the operator read it: the promises that hold even so.
pub fn check_late(world: &World, act: Act) -> Result<(), Violation> {
    match act {
        Act::DeleteClaim(ordinal) => disks::spares_data(world, ordinal),
        Act::StopPod(ordinal) if world.members.get(ordinal).is_some_and(|it| it.ready) => {
            require(world.peers_ready(ordinal), ONE_AT_A_TIME)
        }
        Act::StopPod(_)
        | Act::ForceDelete { .. }
        | Act::ScaleTo(_)
        | Act::Condemn(_)
        | Act::Leave(_)
        | Act::DeleteLeftClaim(_) => Ok(()),
    }
}

/// Judges the Pod that Kubernetes has just made for this member, under the operator's partition.
pub fn check_new_pod(world: &World, ordinal: usize) -> Result<(), Violation> {
    let Some(member) = world.members.get(ordinal) else { return Ok(()) };
    if world.full_stop {
        let mut others = world.peers_of(ordinal).chain(&world.leaving);
        let mixed = others.any(|it| it.revision.is_some() && it.revision != member.revision);
        return require(!mixed, "under FullStop no new Pod starts before every old one is gone");
    }
    let spreads = member.bad_revision
        && member.served_during_rollout
        && world.peers_of(ordinal).any(|peer| peer.revision == member.revision);
    require(!spreads, "a bad revision stops at one member")
}

const ONE_AT_A_TIME: &str = "no healthy member is stopped while another is down";

fn stop_pod(world: &World, ordinal: usize, returns: bool) -> Result<(), Violation> {
    let Some(member) = world.members.get(ordinal).filter(|member| member.ready) else {
        return Ok(());
    };
    if member.requested == Some(Request::Forced) || member.has_left {
        return Ok(());
    }
    has_handed_over(world, ordinal)?;
    require(
        member.being_replaced || !world.peers_of(ordinal).any(|peer| peer.ready && peer.behind),
        "no healthy member is stopped while another is behind",
    )?;
    require(
        !member.disk_lost || member.being_replaced || member.requested.is_some(),
        "a member that is Ready on a Lost claim is left running",
    )?;
    require(world.peers_ready(ordinal), ONE_AT_A_TIME)?;
    require(
        !world.pods_refused || !returns,
        "no healthy member is stopped for a Pod that is refused",
    )?;
    require(
        world.gate_open(ordinal) || world.gate_timed_out || member.being_replaced,
        "a restart waits at a closed gate",
    )
}

fn has_handed_over(world: &World, ordinal: usize) -> Result<(), Violation> {
    let leads = world.members.get(ordinal).is_some_and(|member| member.leads);
    require(!leads || !world.can_hand_over || world.members.len() < 2, "a leader hands over first")
}

fn scale_to(world: &World, replicas: usize) -> Result<(), Violation> {
    if replicas >= world.members.len() {
        let returning = world.kept_disks.iter().filter(|ordinal| **ordinal < replicas).count();
        let left = world.left_disks.iter().any(|ordinal| *ordinal < replicas);
        require(!left, "a member that has left never starts on its old disk")?;
        let serves = !world.members.is_empty() && world.members.iter().all(|it| it.ready);
        return require(returning <= 1 || !serves, "kept disks return one at a time");
    }
    if replicas == 0 {
        return Ok(());
    }
    require(replicas + 1 == world.members.len(), "a fleet scales in one member at a time")?;
    require(!world.no_room || world.members[replicas].has_left, "no scale-in without room")?;
    stop_pod(world, replicas, false)
}

impl World {
    fn peers_of(&self, ordinal: usize) -> impl Iterator<Item = &Member> {
        self.members.iter().enumerate().filter(move |(i, _)| *i != ordinal).map(|(_, peer)| peer)
    }

    fn gate_open(&self, ordinal: usize) -> bool {
        !self.peers_of(ordinal).any(|peer| peer.gate_closed)
    }

    fn peers_ready(&self, ordinal: usize) -> bool {
        self.peers_of(ordinal).all(|peer| peer.ready)
    }
}

fn require(holds: bool, promise: &'static str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation(promise)) }
}

#[cfg(test)]
mod tests;
