//! The promises that every test holds the operator to.
//!
//! Unit, model and end-to-end tests each describe the true state of a fleet as a [`World`], and
//! ask [`check`] about each destructive [`Act`] of the operator.
//!
//! Invariant: this crate shares no code with the planners that it judges.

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
}

/// The true state of one member.
#[derive(Clone, Debug, Default)]
pub struct Member {
    /// Its Pod exists, is Ready and is not terminating.
    pub ready: bool,
    /// One of its claims is `Lost`.
    pub disk_lost: bool,
    /// The operator has deleted one of its claims, and it has not been Ready on new ones since.
    pub being_replaced: bool,
    /// What `fleetwright replace` asked for it.
    pub requested: Option<Request>,
}

/// A replacement that a person asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// Without `--accept-data-loss`.
    Safe,
    /// With `--accept-data-loss`.
    Forced,
}

/// A destructive write by the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// It deletes one of the claims of the member with this ordinal.
    DeleteClaim(usize),
    /// It evicts or deletes this member's Pod, with the Pod's grace period.
    StopPod(usize),
    /// It deletes a Pod with no grace period. `overdue`: the Pod's own grace period had ended.
    ForceDelete { overdue: bool },
    /// It lowers the workload's replicas to this number.
    ScaleTo(usize),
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
        Act::DeleteClaim(ordinal) => delete_claim(world, ordinal),
        Act::StopPod(ordinal) => stop_pod(world, ordinal),
        Act::ScaleTo(replicas) => scale_to(world, replicas),
        Act::ForceDelete { overdue } => {
            require(!world.observe_only, "Observe does nothing")?;
            require(overdue, "only a Pod past its grace period is force-deleted")
        }
    }
}

fn delete_claim(world: &World, ordinal: usize) -> Result<(), Violation> {
    let member = world.members.get(ordinal).ok_or(Violation("a scaled-in disk is kept"))?;
    if member.requested == Some(Request::Forced) {
        return Ok(());
    }
    require(world.replicated, "no disk is replaced without `replicated: true`")?;
    require(world.members.len() > 1, "no disk is replaced in a fleet of one")?;
    require(
        !world.peers_of(ordinal).any(|peer| peer.being_replaced),
        "no disk is replaced while another member's replacement is not Ready",
    )?;
    let majority_will_do = member.being_replaced || (member.disk_lost && !member.ready);
    let ready_peers = world.peers_of(ordinal).filter(|peer| peer.ready).count();
    require(
        world.peers_ready(ordinal) || (majority_will_do && 2 * ready_peers > world.members.len()),
        "no disk is replaced while too few other members are Ready",
    )?;
    if member.requested.is_none() {
        require(!world.observe_only, "Observe does nothing")?;
        require(!member.ready || member.being_replaced, "a Ready member keeps its disk")?;
    }
    Ok(())
}

fn stop_pod(world: &World, ordinal: usize) -> Result<(), Violation> {
    let Some(member) = world.members.get(ordinal).filter(|member| member.ready) else {
        return Ok(());
    };
    if member.requested == Some(Request::Forced) {
        return Ok(());
    }
    require(
        !member.disk_lost || member.being_replaced || member.requested.is_some(),
        "a member that is Ready on a Lost claim is left running",
    )?;
    require(world.peers_ready(ordinal), "no healthy member is stopped while another is down")
}

fn scale_to(world: &World, replicas: usize) -> Result<(), Violation> {
    if replicas == 0 || replicas >= world.members.len() {
        return Ok(());
    }
    require(replicas + 1 == world.members.len(), "a fleet scales in one member at a time")?;
    stop_pod(world, replicas)
}

impl World {
    fn peers_of(&self, ordinal: usize) -> impl Iterator<Item = &Member> {
        self.members.iter().enumerate().filter(move |(i, _)| *i != ordinal).map(|(_, peer)| peer)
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
