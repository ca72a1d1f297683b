//! A fleet's claims as a whole: whose they are, whether they go with the Fleet, and their size.

use fleetwright_api_types::{DeletionPolicy, Quantity};
use fleetwright_fleet_lifecycle::disks::{Fit, fit};
use fleetwright_fleet_state::{Freeze, Object};

use crate::{
    Problem,
    view::{ClaimView, Holder, Observed, ordinal_in},
};

/// A claim at the name of a member, present or to come, that is not this Fleet's.
pub(crate) fn conflict(observed: &Observed) -> Option<Problem> {
    let fleet = &observed.fleet;
    let mut names = (0..observed.most_members()).flat_map(|ordinal| fleet.claim_names(ordinal));
    let problem = names.find_map(|name| match observed.claims.get(&name)?.holder(&fleet.owner) {
        Holder::Ours => None,
        Holder::Predecessor => Some(Problem::passing(
            "WaitingForDeletion",
            format!("Claim {name} is going with an earlier Fleet of this name."),
        )),
        Holder::Other(whose) => Some(Problem::stall(
            "StorageIdentityConflict",
            format!(
                "Claim {name} has a member's name, but it {whose}. Give the Fleet another name \
                 or, if the data is this Fleet's, make the claim its own."
            ),
        )),
    });
    problem.map(|problem| problem.freezing(Freeze::Growth))
}

/// The claims, scaled-in ones too, that do not yet follow `deletionPolicy`.
pub(crate) fn off_policy(observed: &Observed) -> Vec<Object> {
    let fleet = &observed.fleet;
    let is_disk = |name: &str| {
        let prefix = |disk: &str| format!("{disk}-{}", fleet.key.name);
        fleet.disks().iter().any(|disk| ordinal_in(name, &prefix(&disk.name)).is_some())
    };
    let off = |view: &ClaimView| match fleet.deletion_policy {
        DeletionPolicy::Retain => view.goes_with(&fleet.owner),
        DeletionPolicy::Delete => {
            !view.goes_with(&fleet.owner)
                && !view.claim.terminating
                && view.holder(&fleet.owner) == Holder::Ours
                && is_disk(&view.claim.object.name)
        }
    };
    observed
        .claims
        .values()
        .filter(|view| off(view))
        .map(|view| view.claim.object.clone())
        .collect()
}

/// `Delete` from the first claim that would go with the Fleet, until the last one would not.
pub(crate) fn policy_in_force(observed: &Observed) -> DeletionPolicy {
    if observed.claims.values().any(|view| view.goes_with(&observed.fleet.owner)) {
        DeletionPolicy::Delete
    } else if observed.fleet.spec.is_ok() && off_policy(observed).is_empty() {
        observed.fleet.deletion_policy
    } else {
        DeletionPolicy::Retain
    }
}

/// How the members' claims stand against the sizes in the spec.
#[derive(Default)]
pub(crate) struct Sizing {
    pub(crate) resize: Vec<(Object, Quantity)>,
    pub(crate) problem: Option<Problem>,
    /// Every claim that can has taken its size, so that size may go into the claim templates.
    pub(crate) all_fit: bool,
}

pub(crate) fn sizing(observed: &Observed) -> Sizing {
    let fleet = &observed.fleet;
    let mut sizing = Sizing { all_fit: true, ..Sizing::default() };
    for (ordinal, disk) in
        (0..observed.replicas()).flat_map(|n| fleet.disks().iter().map(move |it| (n, it)))
    {
        let name = fleet.claim_name(disk, ordinal);
        let Some(view) = observed.claims.get(&name) else { continue };
        let ours = view.holder(&fleet.owner) == Holder::Ours && !view.claim.terminating;
        if !ours || view.is_outdated(disk) {
            continue;
        }
        let fit = fit(&view.sizes, &disk.size);
        sizing.all_fit &= fit == Fit::Fits;
        match fit {
            Fit::Fits | Fit::Unbound | Fit::TooLarge => {}
            Fit::Resize => sizing.resize.push((view.claim.object.clone(), disk.size.clone())),
            Fit::Infeasible => {
                let why =
                    view.resize_error.as_deref().unwrap_or("its driver finds that infeasible");
                let has = view.sizes.capacity.as_ref().unwrap_or(&disk.size);
                let message = format!(
                    "Claim {name} cannot grow to {}: {why}. Choose a smaller size, or take it back \
                     to {has}. Nothing else is held up.",
                    disk.size
                );
                sizing.problem.get_or_insert(Problem::stall("InfrastructureBlocked", message));
            }
        }
    }
    sizing
}
