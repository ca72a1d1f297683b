//! Where a StatefulSet stands between two revisions, and the update strategy that keeps it there.

use fleetwright_api_types::RolloutStatus;
use fleetwright_fleet_state::{
    Clock, GateTimer, Member, Next, Permit, Pod, Snapshot, Step, Stop, UpdateStrategy, Wait,
    may_stop,
};

pub(crate) struct Rollout<'a> {
    pub(crate) fleet: &'a Snapshot,
    pub(crate) clock: &'a Clock,
    pub(crate) gate_timer: GateTimer,
}

impl<'a> Rollout<'a> {
    pub(crate) fn of(fleet: &'a Snapshot, clock: &'a Clock) -> Self {
        Self { fleet, clock, gate_timer: GateTimer::default() }
    }

    pub(crate) fn is_updated(&self, member: &Member) -> bool {
        member.runs(&self.fleet.workload.update_revision)
    }

    /// Whether any re-created member gets the newest revision, whatever the update strategy.
    pub(crate) fn has_one_revision(&self) -> bool {
        self.fleet.workload.current_revision == self.fleet.workload.update_revision
    }

    /// Lets through the members at the top that have moved, and no other.
    pub(crate) fn resting_strategy(&self) -> UpdateStrategy {
        if self.has_one_revision() || self.fleet.rollout().is_none() {
            return UpdateStrategy::HOLD;
        }
        let moved =
            self.fleet.members.iter().rev().take_while(|member| self.fleet.has_moved(member));
        moved
            .last()
            .map_or(UpdateStrategy::HOLD, |lowest| UpdateStrategy::Partition(lowest.ordinal))
    }

    /// Brings the update strategy to rest, and closes the record of a rollout that is over.
    pub(crate) fn settle(&self) -> Next {
        let strategy = self.resting_strategy();
        if self.fleet.workload.strategy != strategy {
            return Next::Step(Step::SetUpdateStrategy(strategy));
        }
        let stopped_midway = self.fleet.members.is_empty() && self.fleet.policy.replicas > 0;
        match self.fleet.memory.rollout {
            Some(_) if self.is_complete() && !stopped_midway => Next::Step(Step::EndRollout),
            _ => Next::Rest,
        }
    }

    fn is_complete(&self) -> bool {
        let done = |member: &Member| member.is_ready() && self.is_updated(member);
        self.has_one_revision() && self.fleet.members.iter().all(done)
    }

    /// The workload is as the Fleet asks, and every member is Ready.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.fleet.workload.applied
            && self.fleet.new_disks.is_empty()
            && self.fleet.replicas() == self.fleet.policy.replicas
            && self.await_members() == Next::Rest
    }

    pub(crate) fn await_members(&self) -> Next {
        let down = self.fleet.members.iter().filter(|member| !member.is_ready());
        let down: Vec<_> = down.map(|member| member.ordinal).collect();
        match self.fleet.leaving.first() {
            _ if !down.is_empty() => Next::Wait(Wait::Down(down)),
            Some(member) => Next::Wait(Wait::Stopping(member.ordinal)),
            None if self.is_complete() => Next::Rest,
            None => Next::Wait(Wait::Workload),
        }
    }

    pub(crate) fn may_restart(&self, member: &Member) -> Result<Permit, Wait> {
        may_stop(Stop::Restart(self.fleet, member, &self.gate_timer), self.clock)
    }

    /// `step`, once the rollout that it belongs to is on record.
    pub(crate) fn recorded(&self, step: Step) -> Step {
        if self.fleet.rollout().is_some() {
            return step;
        }
        let down = self.fleet.members.iter().filter(|member| !member.is_ready());
        Step::BeginRollout(RolloutStatus {
            revision: self.fleet.workload.update_revision.clone(),
            already_down: down.map(|member| member.ordinal).collect(),
            workload_generation: self.fleet.workload.generation,
        })
    }

    /// A member on the newest revision crash-loops, or is not Ready by the deadline.
    pub(crate) fn failure(&self) -> Option<Wait> {
        if self.fleet.rollout().is_none() && !self.fleet.has_never_served() {
            return None;
        }
        let awaited = |member: &&Member| match member.pod {
            Some(_) => self.is_updated(member) && !member.is_ready(),
            None => true,
        };
        self.fleet.members.iter().rev().filter(awaited).find_map(|member| {
            let crashes = member.live_pod().is_some_and(Pod::crashes);
            let since = self.fleet.down_since(member, self.clock);
            let failed = crashes || self.clock.elapsed(since, self.fleet.policy.progress_deadline);
            failed.then_some(Wait::RolloutFailed(Some(member.ordinal), crashes))
        })
    }

    /// Whether a member is serving on an older revision, which a bad new one must not reach.
    pub(crate) fn old_revision_serves(&self) -> bool {
        self.fleet.members.iter().any(|member| member.is_ready() && !self.is_updated(member))
    }
}
