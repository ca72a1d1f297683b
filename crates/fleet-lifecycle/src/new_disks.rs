//! Gives each member's Pod the volumes of new disks, before a rollout mounts them.
//!
//! The StatefulSet controller goes through the ordinals from 0, and gives up at the first Pod that
//! lacks a volume of its claim templates. So members restart from the bottom, and the new templates
//! are taken out again while a member further up needs that controller. Nothing mounts the new
//! disks meanwhile, so a Pod that comes back without them loses nothing.

use fleetwright_fleet_state::{Freeze, Member, Next, Snapshot, Step, Wait};

use crate::rollout::Rollout;

/// Whether the claim templates of the new disks would keep Kubernetes from making or removing a Pod.
pub fn are_in_the_way(fleet: &Snapshot) -> bool {
    let Some(lowest) = lowest_without(fleet) else { return false };
    let needs_controller = |it: &Member| {
        it.ordinal > lowest.ordinal
            && (it.live_pod().is_none() || (lowest.is_ready() && !it.is_ready()))
    };
    !fleet.leaving.is_empty() || fleet.members.iter().any(needs_controller)
}

fn lowest_without(fleet: &Snapshot) -> Option<&Member> {
    fleet.members.iter().find(|member| member.lacks_new_disk)
}

pub(crate) fn next(rollout: &Rollout) -> Next {
    let fleet = rollout.fleet;
    let is_scaling = fleet.replicas() != fleet.policy.replicas;
    if fleet.new_disks.is_empty() || is_scaling {
        return Next::Rest;
    }
    let serves = fleet.members.iter().any(Member::is_ready);
    match lowest_without(fleet) {
        _ if are_in_the_way(fleet) => Next::Rest,
        // A member that is down heals first, unless the whole fleet may be waiting for the disk.
        Some(member) if serves && member.live_pod().is_some() && !member.is_ready() => Next::Rest,
        Some(member) => restart(member, rollout).into(),
        None if !fleet.workload.has_claim_templates => Next::Wait(Wait::ClaimTemplates),
        None => {
            let starting = fleet.members.iter().find(|member| !member.is_ready());
            Next::Wait(starting.map_or(Wait::Workload, |it| Wait::AddingDisks(it.ordinal)))
        }
    }
}

/// The templates come last, so that they are in place no longer than they must be.
fn restart(member: &Member, rollout: &Rollout) -> Result<Step, Wait> {
    let pod = member.live_pod().ok_or(Wait::AddingDisks(member.ordinal))?;
    if rollout.fleet.policy.freeze >= Freeze::Growth {
        return Err(Wait::Frozen);
    }
    match member.can_get_new_disks() {
        _ if !member.is_ready() => {}
        Err(Wait::Unhealed(ordinal, why)) => return Err(Wait::CannotAddDisks(ordinal, why)),
        answer => answer?,
    }
    let pod = rollout.may_restart(member)?.on(pod.object.clone());
    match rollout.fleet.workload.has_claim_templates {
        true => Ok(Step::RestartToAddDisks { pod, evict: member.is_ready() }),
        false => Err(Wait::ClaimTemplates),
    }
}

pub(crate) fn failure(rollout: &Rollout, next: &Next) -> Option<Wait> {
    let Rollout { fleet, clock, .. } = rollout;
    if let Next::Wait(refusal @ Wait::CannotAddDisks(..)) = next {
        return Some(refusal.clone());
    }
    let is_stuck = |it: &&Member| {
        fleet.has_new_disks(it)
            && !it.is_ready()
            && clock.elapsed(fleet.down_since(it, clock), fleet.policy.progress_deadline)
    };
    Some(Wait::NewDisksStuck(fleet.members.iter().find(is_stuck)?.ordinal, fleet.new_disks.clone()))
}
