//! A StatefulSet's claim templates cannot change, so it is re-created around its running Pods. This
//! says when, and with which.

use fleetwright_api_types::{Disk, Fleet};
use fleetwright_fleet_lifecycle::{
    disks::ClaimTemplate,
    new_disks,
    render::{Renderer, RestartMarks},
};
use fleetwright_fleet_state::{Freeze, Next, Snapshot, Step, Wait, Workload};
use fleetwright_ownership::Standing;

use crate::{
    Problem,
    view::{LiveDisk, Observed, WorkloadKind},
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

/// Whether each disk has a template that is as the spec says. While there are `new_disks`, only
/// those count, so that another disk that cannot grow does not hold them up.
pub(crate) fn are_current(observed: &Observed, new_disks: &[String]) -> bool {
    let counts = |disk: &&Disk| new_disks.is_empty() || new_disks.contains(&disk.name);
    observed.fleet.disks().iter().filter(counts).all(|disk| {
        find(live(observed), &disk.name).is_some_and(|it| it.template == ClaimTemplate::of(disk))
    })
}

/// A change to `spec.disks` that the running workload cannot follow.
pub(crate) fn conflict(observed: &Observed) -> Option<Problem> {
    let (workload, disks) = (observed.workload.as_ref()?, observed.fleet.disks());
    let is_in_spec = |name: &String| disks.iter().any(|disk| disk.name == *name);
    let mut mounted =
        workload.disks().iter().filter(|it| it.is_mounted).map(|it| &it.template.name);
    if let Some(name) = mounted.find(|name| !is_in_spec(name)) {
        // Without it, members would start on what looks like no data.
        let cause = format!("spec.disks: the members use the disk {name}; put it back");
        return Some(Problem::invalid(cause).freezing(Freeze::Disks));
    }
    // Its mounts would be the new disk's at once, so that disk could never be set aside.
    let is_taken = |disk: &&Disk| {
        workload.volumes.contains(&disk.name) && find(workload.disks(), &disk.name).is_none()
    };
    let cause = format!(
        "spec.disks: the members still have a volume named {}; give the new disk another name",
        disks.iter().find(is_taken)?.name
    );
    Some(Problem::invalid(cause).freezing(Freeze::Workload))
}

/// New disks wait for a rollout, and the template waits for them. If it holds another change too,
/// that may be the revert of what is rolling out, so the rollout must not go on.
pub(crate) fn superseded_rollout(
    observed: &Observed,
    fleet: &Fleet,
    marks: &RestartMarks,
) -> Option<Problem> {
    let live = observed.workload.as_ref()?;
    let WorkloadKind::StatefulSet { workload, .. } = &live.kind else { return None };
    if !workload.observed || workload.current_revision == workload.update_revision {
        return None;
    }
    let new_disks = new_disks(observed);
    let cause = format!(
        "spec.disks: {} cannot be added during a rollout, and the template cannot change before \
         that; remove it, and add it again once the fleet is Ready",
        new_disks.first()?
    );
    let mut without = fleet.clone();
    without.spec.disks.retain(|disk| !new_disks.contains(&disk.name));
    let standing = Renderer::new(&without).workload(marks).standing(Some(&live.footprint));
    (standing == Standing::Outdated).then(|| Problem::invalid(cause).freezing(Freeze::Workload))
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
    let (is_in_the_way, is_idle) = (new_disks::are_in_the_way(fleet), is_idle(fleet, next));
    let kept = live.iter().filter_map(|LiveDisk { template, is_mounted }| {
        let disk = spec.iter().find(|disk| disk.name == template.name);
        let is_new = fleet.new_disks.contains(&template.name);
        match disk {
            _ if !is_mounted && (disk.is_none() || is_in_the_way) => None,
            Some(disk) if is_idle && (all_fit || is_new) => Some(ClaimTemplate::of(disk)),
            _ => Some(template.clone()),
        }
    });
    let is_due = is_idle && *next == Next::Wait(Wait::ClaimTemplates);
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
