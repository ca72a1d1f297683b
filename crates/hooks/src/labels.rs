//! The role that each member is shown to have, in status and on its Pod's label.

use fleetwright_api_types::{Hook, Role};
use fleetwright_fleet_state::{Member, Object, Snapshot};

/// One slow answer must not take a member out of its Service, so a role outlasts it for a moment.
pub fn shown_role(fleet: &Snapshot, member: &Member) -> Option<Role> {
    fleet.role_of(member).or_else(|| uncontested(fleet, member).filter(|_| member.answered_lately))
}

/// The role on the label of a member that gives no answer, unless another now says that it leads.
fn uncontested(fleet: &Snapshot, member: &Member) -> Option<Role> {
    let says_it_leads = |peer: &Member| match peer.report {
        Some(report) => report.role == Role::Leader && !fleet.is_on_new_disk(peer),
        None => peer.labelled == Some(Role::Leader),
    };
    let is_contested = || fleet.leader().is_some() || fleet.peers_of(member).any(says_it_leads);
    let labelled = member.labelled.filter(|_| member.report.is_none());
    labelled.filter(|role| *role != Role::Leader || !is_contested())
}

/// The labels to change, in an order in which no two Pods ever have the leader's.
///
/// If no member answers, the fault is likely the observer's, and taking the labels away would turn
/// it into an outage.
pub fn relabel(fleet: &Snapshot) -> Vec<(Object, Option<Role>)> {
    let is_blind = fleet.members.iter().all(|member| member.report.is_none());
    let role = |member: &Member| match fleet.policy.hooks.has(Hook::Status) {
        false => None,
        true if member.ordinal >= fleet.replicas() => None,
        true if is_blind => uncontested(fleet, member),
        true => shown_role(fleet, member),
    };
    let all = fleet.members.iter().chain(&fleet.leaving).map(|member| (member, role(member)));
    let mut wrong: Vec<_> = all.filter(|(member, role)| member.labelled != *role).collect();
    wrong.sort_by_key(|(member, role)| {
        (member.labelled != Some(Role::Leader), *role != Some(Role::Leader))
    });
    wrong
        .into_iter()
        .filter_map(|(it, role)| Some((it.pod.as_ref()?.object.clone(), role)))
        .collect()
}
