//! `spec.gate`: what the members that stay must answer before another is stopped.

use std::cell::Cell;

use jiff::Timestamp;

use crate::{Clock, GateAnswer, Member, Probe, Snapshot, Wait};

/// Waits for the first of `members` that has not answered as the gate requires.
pub(crate) fn check<'a>(
    fleet: &Snapshot,
    mut members: impl Iterator<Item = &'a Member>,
) -> Result<(), Wait> {
    let closed = members.find(|member| member.gate != GateAnswer::Open);
    match closed.filter(|_| fleet.policy.gate.is_some()) {
        Some(member) if member.gate == GateAnswer::NotAsked => Err(Wait::Asking(Probe::Gate)),
        Some(member) => Err(Wait::Gate(member.ordinal, member.gate)),
        None => Ok(()),
    }
}

/// Times a restart's wait at a closed gate, which ends once `proceedAfter` has passed.
#[derive(Debug, Default)]
pub struct GateTimer {
    since: Cell<Option<Timestamp>>,
    is_stopped: bool,
}

impl GateTimer {
    /// One that never runs out, for as long as nothing waits at the gate.
    pub fn stopped() -> Self {
        Self { is_stopped: true, ..Self::default() }
    }

    /// Since when the gate has been closed, if a restart in this plan has found it so.
    pub fn closed_since(&self) -> Option<Timestamp> {
        self.since.get()
    }

    pub(crate) fn check<'a>(
        &self,
        fleet: &Snapshot,
        members: impl Iterator<Item = &'a Member>,
        clock: &Clock,
    ) -> Result<(), Wait> {
        let closed = match check(fleet, members) {
            not_closed @ (Ok(()) | Err(Wait::Asking(_))) => return not_closed,
            closed if self.is_stopped => return closed,
            closed => closed,
        };
        // Each restart gets the whole wait, even if the note of the last one was never cleared.
        let last_change = fleet.members.iter().filter_map(|it| Some(it.pod.as_ref()?.since)).max();
        let noted = fleet.memory.gate_closed_since.filter(|since| Some(*since) >= last_change);
        let since = noted.unwrap_or_else(|| clock.stamp().max(last_change.unwrap_or_default()));
        self.since.set(Some(since));
        match fleet.policy.gate.and_then(|gate| gate.proceed_after) {
            Some(patience) if clock.elapsed(since, patience) => Ok(()),
            _ => closed,
        }
    }
}
