//! Puts the model's true state before the invariant checker.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use fleetwright_fixtures::{act, world};
use fleetwright_fleet_state::{Snapshot, Step, UpdateStrategy};
use fleetwright_invariants::{Act, Violation, World, check, check_late, check_new_pod};

use crate::{Cluster, Member, Write};

impl Cluster {
    /// The world of the snapshot, corrected by what only the model knows.
    fn world(&self, fleet: &Snapshot, step: Option<&Step>) -> World {
        let mut world = world(fleet, step);
        for (seen, member) in world.members.iter_mut().zip(&self.members) {
            seen.being_replaced = member.being_replaced;
            seen.delay_running |= !member.waited;
            seen.unannounced |= !member.warned;
            seen.empty = !self.holds_data(member);
            seen.bad_revision = member.runs_a_bad_image();
            seen.served_during_rollout = member.served_during_rollout;
        }
        if let Some(service) = &self.service {
            let members = world.members.iter_mut().enumerate();
            members.for_each(|(ordinal, seen)| seen.leads = service.leader() == Some(ordinal));
        }
        world
    }

    /// Judges a step against the state in which it was planned.
    pub(crate) fn judge_step(&self, step: &Step) -> Result<(), Violation> {
        let fleet = self.snapshot();
        if matches!(step, Step::Restart { .. } | Step::ScaleOut(_)) && self.awaits_approval() {
            return Err(Violation("no second member gets a revision that nobody has approved"));
        }
        act(&fleet, step).map_or(Ok(()), |act| check(&self.world(&fleet, Some(step)), act))
    }

    /// Some members run a new revision and some do not, and its rollout has not been approved.
    pub fn awaits_approval(&self) -> bool {
        let is_new = |it: &&Member| it.pod.is_some_and(|pod| pod.revision == self.set.update);
        let moved = self.replicas().iter().filter(is_new).count();
        self.spec.unapproved
            && self.memory.rollout.as_ref().is_some_and(|it| it.revision == self.set.update.name())
            && self.set.current != self.set.update
            && (1..self.set.replicas).contains(&moved)
    }

    /// Judges a write against the state in which it arrives.
    pub(crate) fn judge_arrival(&mut self, write: Write) {
        let (act, claim) = match write {
            Write::DeleteClaim(ordinal, disk) => (Act::DeleteClaim(ordinal), Some((ordinal, disk))),
            Write::Stop { ordinal, .. } => (Act::StopPod(ordinal), None),
            Write::Apply(_)
            | Write::SetUpdateStrategy(_)
            | Write::Scale(_)
            | Write::ForceDelete(_)
            | Write::Mark(..)
            | Write::Refuse(..)
            | Write::MakeJob(_)
            | Write::Note(..)
            | Write::DeleteLeftClaim(_)
            | Write::ClearRequest(_) => return,
        };
        let mut world = self.world(&self.snapshot(), None);
        if let Some((ordinal, disk)) = claim.filter(|(ordinal, _)| *ordinal < self.set.replicas) {
            let condemned = self.members[ordinal].disks[disk].is_some_and(|it| it.condemned);
            world.members[ordinal].new_disk = !condemned;
        }
        self.note(check_late(&world, act));
    }

    /// Under `OnDelete`, or once a revision is the current one, Kubernetes gives it to any Pod.
    pub(crate) fn judge_new_pod(&mut self, ordinal: usize) {
        let held_back =
            self.set.strategy != UpdateStrategy::OnDelete && self.set.current != self.set.update;
        if self.setup.full_stop
            || (held_back && !self.partition_outdated && self.set.update.image.is_bad())
        {
            self.note(check_new_pod(&self.world(&self.snapshot(), None), ordinal));
        }
    }

    pub(crate) fn judge_stop_by_kubernetes(&mut self, ordinal: usize) {
        if self.members[ordinal].is_ready() && !self.partition_outdated {
            self.note(Err(Violation("the partition leaves no healthy member to Kubernetes")));
        }
    }

    pub(crate) fn note(&mut self, verdict: Result<(), Violation>) {
        self.broken = self.broken.or(verdict.err());
    }

    /// Brings what the model knows of each member's past up to date.
    pub(crate) fn keep_history(&mut self) {
        let down = self.replicas().iter().filter(|member| !member.is_ready()).count();
        for (ordinal, member) in self.members.iter_mut().enumerate() {
            member.served_during_rollout &= ordinal < self.set.replicas;
            if member.is_ready() || down > 1 {
                (member.waited, member.warned) = (false, false);
            }
            if member.is_ready() {
                let on_old_disk = member.disks().any(|disk| disk.condemned);
                member.being_replaced &= on_old_disk;
            }
        }
    }
}
