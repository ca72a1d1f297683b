//! The promises about replacing a disk.

use crate::{Member, Request, Violation, World, require};

pub(crate) fn condemn(world: &World, ordinal: usize) -> Result<(), Violation> {
    let member = member(world, ordinal)?;
    require(
        !world.at_replacement_limit || member.being_replaced,
        "no replacement begins at the replacement limit",
    )?;
    // An unfinished replacement excuses nothing in the decision on another.
    let mut world = world.clone();
    world.members[ordinal].being_replaced = false;
    delete_claim(&world, ordinal)?;
    if member.requested.is_some() {
        return Ok(());
    }
    require(!member.disk_blameless, "a disk goes only on evidence against that disk")?;
    require(!member.nowhere_to_go || member.has_no_disk(), "a new disk must have somewhere to go")?;
    let proven = world.peers_of(ordinal).any(|it| it.ready && it.revision == member.revision);
    require(proven || member.pinned, "a member on an unproven revision keeps its disk")?;
    require(member.disk_lost || !member.untried_disk, "a disk that is untried is not replaced")
}

pub(crate) fn delete_claim(world: &World, ordinal: usize) -> Result<(), Violation> {
    let member = member(world, ordinal)?;
    spares_data(world, ordinal)?;
    require(!member.volume_unkept, "no claim goes whose volume is not kept")?;
    if member.requested == Some(Request::Forced) {
        return Ok(());
    }
    others_can_rebuild_it(world, ordinal)?;
    require(!member.leads || member.being_replaced, "the leader keeps its disk")?;
    require(
        !world.peers_of(ordinal).any(|peer| peer.undecided),
        "a replacement waits until the scheduler has decided the other members",
    )?;
    if member.requested.is_some() {
        return Ok(());
    }
    require(!world.observe_only, "Observe does nothing")?;
    if member.being_replaced { Ok(()) } else { is_due(member) }
}

pub(crate) fn delete_left_claim(world: &World, ordinal: usize) -> Result<(), Violation> {
    let has_left = ordinal >= world.members.len() && world.left_disks.contains(&ordinal);
    require(has_left, "a scaled-in disk is kept, unless its member has left")?;
    require(world.replicated, "no disk is replaced without `replicated: true`")?;
    require(world.members.iter().any(|it| it.ready && !it.empty), "never the last copy")
}

pub(crate) fn spares_data(world: &World, ordinal: usize) -> Result<(), Violation> {
    let member = member(world, ordinal)?;
    require(!member.new_disk, "the new disk is never the one deleted")?;
    let last =
        !member.empty && world.members.len() > 1 && world.peers_of(ordinal).all(|it| it.empty);
    require(!last || member.requested == Some(Request::Forced), "never the last copy")
}

fn member(world: &World, ordinal: usize) -> Result<&Member, Violation> {
    world.members.get(ordinal).ok_or(Violation("a scaled-in disk is kept"))
}

fn others_can_rebuild_it(world: &World, ordinal: usize) -> Result<(), Violation> {
    let member = member(world, ordinal)?;
    require(world.replicated, "no disk is replaced without `replicated: true`")?;
    require(world.members.len() > 1, "no disk is replaced in a fleet of one")?;
    require(!world.ready_says_nothing, "no disk is replaced without a readiness check")?;
    require(
        !world.peers_of(ordinal).any(|peer| peer.being_replaced),
        "no disk is replaced while another member's replacement is not Ready",
    )?;
    let gone_anyway = member.being_replaced || (member.has_no_disk() && !member.ready);
    let ready_peers = world.peers_of(ordinal).filter(|peer| peer.ready).count();
    require(
        world.peers_ready(ordinal) || (gone_anyway && 2 * ready_peers > world.members.len()),
        "no disk is replaced while too few other members are Ready",
    )?;
    require(gone_anyway || world.gate_open(ordinal), "a replacement never passes a closed gate")
}

fn is_due(member: &Member) -> Result<(), Violation> {
    require(!member.ready, "a Ready member keeps its disk")?;
    require(!member.waits_on_spec, "a member that a new disk cannot help keeps its own")?;
    require(member.has_no_disk() || !member.delay_running, "a member gets the whole delay")?;
    require(member.has_no_disk() || !member.unannounced, "a timed replacement is announced")
}

impl Member {
    fn has_no_disk(&self) -> bool {
        self.disk_lost && !self.sound_disk_too
    }
}
