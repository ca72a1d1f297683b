//! Whether the disruption budget should allow an eviction now.
//!
//! A budget sees only whether Pods are Ready, and cannot spare one Pod alone. So it is closed while
//! a peer lags or the gate is closed. For a fleet that can move its leader, it is also closed until
//! a member's node is cordoned and the leader is elsewhere.

use fleetwright_api_types::Hook;
use fleetwright_fleet_state::{Clock, GateTimer, Member, Ordinal, Snapshot, Stop, Wait, may_stop};
use jiff::Timestamp;

/// What an eviction waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drain {
    /// Nothing, if the budget should be open.
    pub wait: Option<Wait>,
    /// The member on a cordoned node that is held up by that.
    pub held: Option<Ordinal>,
    /// Since when a closed gate has held up that member.
    pub gate_closed_since: Option<Timestamp>,
}

/// Nothing, for a fleet of which a budget knows as much as the operator. `is_rolling`: a restart
/// waits at the gate, and needs the budget to open once `proceedAfter` has passed.
pub fn drain(fleet: &Snapshot, is_rolling: bool, clock: &Clock) -> Option<Drain> {
    if fleet.policy.gate.is_none() && !fleet.policy.hooks.has(Hook::Status) {
        return None;
    }
    let ready = fleet.members.iter().filter(|member| member.is_ready());
    let is_draining = ready.clone().any(|member| member.cordoned);
    let timer = if is_draining || is_rolling { GateTimer::default() } else { GateTimer::stopped() };
    let refusal = |member: &Member| {
        Some((member.ordinal, may_stop(Stop::Evict(fleet, member, &timer), clock).err()?))
    };
    let mut candidates: Vec<_> = ready.filter(|it| it.cordoned || !is_draining).collect();
    candidates.sort_by_key(|member| !fleet.leads(member));
    let (member, wait) = candidates.into_iter().find_map(refusal).unzip();
    Some(Drain {
        wait,
        held: member.filter(|_| is_draining),
        gate_closed_since: timer.closed_since().filter(|_| is_draining),
    })
}
