//! A StatefulSet's claim templates cannot change, so it is re-created around its running Pods. This
//! says when, and with which.

use fleetwright_api_types::Disk;
use fleetwright_fleet_lifecycle::{disks::ClaimTemplate, new_disks};
use fleetwright_fleet_state::{Freeze, Next, Snapshot, Step, Wait, Workload};

use crate::{
    Problem,
    view::{LiveDisk, Observed},
};

/// The disks of the spec that are not ready to be mounted: the StatefulSet or a member's Pod lacks
/// them, or a member has yet to start with its claim.
pub(crate) fn new_disks(observed: &Observed) -> Vec<String> {
    let (fleet, Some(live)) = (&observed.fleet, &observed.workload) else { return Vec::new() };
    let is_new = |disk: &&Disk| {
        let Some(own) = find(live.disks(), &disk.name) else { return true };
        observed.members().any(|pod| !pod.claim_volumes.contains(&disk.name))
            || (!own.is_mounted && is_starting(observed, disk))
    };
    let names = fleet.disks().iter().filter(is_new).map(|disk| disk.name.clone());
    names.collect()
}

/// A fleet that serves nothing may be waiting for the mount, so it is not waited for.
fn is_starting(observed: &Observed, disk: &Disk) -> bool {
    let is_bound = |ordinal| {
        let claim = observed.claims.get(&observed.fleet.claim_name(disk, ordinal));
        claim.is_some_and(|view| view.claim.has_volume())
    };
    !(0..observed.replicas()).all(is_bound) || (1..observed.replicas()).contains(&observed.ready())
}

fn find<'a>(disks: &'a [LiveDisk], name: &str) -> Option<&'a LiveDisk> {
    disks.iter().find(|disk| disk.template.name == name)
}

fn live(observed: &Observed) -> &[LiveDisk] {
    observed.workload.as_ref().map_or(&[], |workload| workload.disks())
}

/// Whether each disk has a template that is as the spec says.
pub(crate) fn are_current(observed: &Observed) -> bool {
    observed.fleet.disks().iter().all(|disk| {
        find(live(observed), &disk.name).is_some_and(|it| it.template == ClaimTemplate::of(disk))
    })
}

/// Without a disk that they have mounted, members would start on what looks like no data.
pub(crate) fn missing_disk(observed: &Observed) -> Option<Problem> {
    let is_in_spec = |name: &String| observed.fleet.disks().iter().any(|disk| disk.name == *name);
    let lost = live(observed).iter().find(|it| it.is_mounted && !is_in_spec(&it.template.name))?;
    let cause = format!("spec.disks: the members use the disk {}; put it back", lost.template.name);
    Some(Problem::invalid(cause).freezing(Freeze::Disks))
}

/// The templates that the StatefulSet is to have now, if it has others. `all_fit`: the claims have
/// taken their sizes, which shows that those can be had.
pub(crate) fn change(
    observed: &Observed,
    fleet: &Snapshot,
    next: &Next,
    all_fit: bool,
) -> Option<Vec<ClaimTemplate>> {
    let (live, spec) = (live(observed), observed.fleet.disks());
    let is_in_the_way = new_disks::are_in_the_way(fleet);
    let may_follow_spec = all_fit && is_idle(fleet, next);
    let kept = live.iter().filter_map(|LiveDisk { template, is_mounted }| {
        match spec.iter().find(|disk| disk.name == template.name) {
            Some(disk) if may_follow_spec && (*is_mounted || !is_in_the_way) => {
                Some(ClaimTemplate::of(disk))
            }
            disk => (*is_mounted || (disk.is_some() && !is_in_the_way)).then(|| template.clone()),
        }
    });
    let is_due = may_follow_spec && *next == Next::Wait(Wait::ClaimTemplates);
    let added = spec.iter().filter(|disk| is_due && find(live, &disk.name).is_none());
    let wanted = Vec::from_iter(kept.chain(added.map(ClaimTemplate::of)));
    (!wanted.iter().eq(live.iter().map(|disk| &disk.template))).then_some(wanted)
}

/// A new StatefulSet knows only its newest revision.
fn is_idle(fleet: &Snapshot, next: &Next) -> bool {
    let Workload { applied, observed, current_revision, update_revision, .. } = &fleet.workload;
    let takes_no_pod = matches!(
        next,
        Next::Rest | Next::Wait(_) | Next::Step(Step::ScaleOut(_) | Step::ScaleIn(_))
    );
    *applied
        && *observed
        && current_revision == update_revision
        && takes_no_pod
        && fleet.memory.rollout.is_none()
        && fleet.leaving.is_empty()
        && !fleet.policy.paused
        && fleet.policy.freeze < Freeze::Workload
}

pub(crate) fn held_by_finalizer(fleet: &str) -> Problem {
    let message = format!(
        "No disk can be added, because StatefulSet {fleet} has a finalizer and so cannot be \
         re-created. Stop the controller that set it, and remove it."
    );
    Problem::stall("InfrastructureBlocked", message)
}
