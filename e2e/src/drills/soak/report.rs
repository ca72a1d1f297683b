//! What a soak found.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::deletions::Deletion;
use super::plan::{Fault, MEMBERS};
use crate::drills::ledger::Audit;

/// One fault and what came of it.
#[derive(Debug)]
pub(super) struct Round {
    pub(super) fault: Fault,
    pub(super) victim: String,
    pub(super) started: Instant,
    pub(super) time_to_heal: Duration,
    pub(super) replacement_delay: Duration,
    pub(super) deletions: Vec<Deletion>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    /// The fault took the member's volume, or kept the member down for the delay, or it had left.
    Fault,
    /// No fault accounts for it, but the member did stay down for the delay on a disk that had worked.
    Service,
    Wrong,
}

impl Round {
    /// Judged by what was done to the cluster and seen in it, and by nothing that the operator says.
    fn causes(&self) -> impl Iterator<Item = Cause> {
        let victims = self.deletions.iter().position(|deletion| deletion.member == self.victim);
        self.deletions.iter().enumerate().map(move |(index, deletion)| {
            let is_due = deletion.was_ready_on_it && deletion.down_for >= self.replacement_delay;
            match (self.fault, victims == Some(index)) {
                (Fault::BadRollout, _) => Cause::Wrong,
                (fault, true) if fault.takes_disk() => Cause::Fault,
                (Fault::Scale(to), _) if deletion.had_left(to.min(MEMBERS)) => Cause::Fault,
                _ if !is_due => Cause::Wrong,
                (Fault::Brief(_) | Fault::Lasting(_), true) => Cause::Fault,
                _ => Cause::Service,
            }
        })
    }
}

impl fmt::Display for Round {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "healed in {}s", self.time_to_heal.as_secs())?;
        for (Deletion { member, down_for, .. }, cause) in self.deletions.iter().zip(self.causes()) {
            let remark = match cause {
                Cause::Fault => "",
                Cause::Service => ", though no fault kept it down",
                Cause::Wrong => ", WRONGLY",
            };
            write!(out, "; {member} got a new disk after {}s down{remark}", down_for.as_secs())?;
        }
        Ok(())
    }
}

/// The figures of a soak.
#[derive(Debug)]
pub struct Report {
    pub(super) rounds: Vec<Round>,
    pub writes: Audit,
    /// For each move of `NAME-rw` in a fault that spares the operator, the time since the election.
    /// The shortest is first.
    pub followed_after: Vec<Duration>,
    /// The operator's writes that the invariant checker or the API server objected to.
    pub(super) violations: Vec<String>,
}

impl Report {
    pub fn disks_deleted(&self) -> usize {
        self.rounds.iter().map(|round| round.deletions.len()).sum()
    }

    fn deleted_for(&self, cause: Cause) -> usize {
        self.rounds.iter().flat_map(Round::causes).filter(|it| *it == cause).count()
    }

    /// Fails if a write was lost, a disk wrongly deleted or a promise broken.
    pub fn verdict(&self) -> Result<()> {
        ensure!(
            self.writes.lost.is_empty(),
            "acknowledged writes were lost:\n{}",
            self.losses().join("\n")
        );
        ensure!(
            self.deleted_for(Cause::Wrong) == 0,
            "{} disks were wrongly deleted",
            self.deleted_for(Cause::Wrong)
        );
        ensure!(
            self.violations.is_empty(),
            "the operator misbehaved:\n{}",
            self.violations.join("\n")
        );
        Ok(())
    }

    fn losses(&self) -> Vec<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        for at in &self.writes.lost {
            *counts
                .entry(self.rounds.partition_point(|round| round.started <= *at))
                .or_default() += 1;
        }
        counts
            .iter()
            .map(|(faults, count)| format!("{count} acknowledged when {faults} faults had begun"))
            .collect()
    }

    fn write_table(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_fault = BTreeMap::<_, Vec<_>>::new();
        self.rounds.iter().for_each(|round| by_fault.entry(round.fault).or_default().push(round));
        writeln!(out, "{:<34}runs  disks replaced  time to heal: median  longest", "fault")?;
        for (fault, mut rounds) in by_fault {
            rounds.sort_by_key(|round| round.time_to_heal);
            let disks: usize = rounds.iter().map(|round| round.deletions.len()).sum();
            let [median, longest] =
                [rounds.len() / 2, rounds.len() - 1].map(|at| rounds[at].time_to_heal.as_secs());
            writeln!(
                out,
                "{:<34}{:>4}{disks:>16}{median:>21}s{longest:>8}s",
                fault.to_string(),
                rounds.len()
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_table(out)?;
        writeln!(out, "\nfaults                   {}", self.rounds.len())?;
        writeln!(out, "writes acknowledged      {}", self.writes.acknowledged)?;
        writeln!(out, "writes lost              {}", self.writes.lost.len())?;
        writeln!(out, "longest pause in writes  {}s", self.writes.longest_pause.as_secs())?;
        if let all @ [.., longest] = self.followed_after.as_slice() {
            writeln!(out, "elections followed       {}", all.len())?;
            writeln!(out, "  median delay           {:.1}s", all[all.len() / 2].as_secs_f64())?;
            writeln!(out, "  longest delay          {:.1}s", longest.as_secs_f64())?;
        }
        writeln!(out, "disks replaced           {}", self.disks_deleted())?;
        writeln!(out, "  with no fault to blame {}", self.deleted_for(Cause::Service))?;
        writeln!(out, "disks wrongly deleted    {}", self.deleted_for(Cause::Wrong))?;
        write!(out, "promises broken          {}", self.violations.len())
    }
}

#[cfg(test)]
mod tests {
    use super::super::plan::Outage::PowerOff;
    use super::*;

    /// The fault hits nats-1. Each deletion is a member, its seconds down, and whether the disk had worked.
    fn check(fault: Fault, deletions: &[(&str, u64, bool)], expected: &[Cause]) {
        let deletion = |&(member, seconds, was_ready_on_it): &(&str, u64, bool)| Deletion {
            member: member.into(),
            down_for: Duration::from_secs(seconds),
            was_ready_on_it,
            had_pod: seconds == 0,
        };
        let victim = "nats-1".into();
        let deletions = deletions.iter().map(deletion).collect();
        let round = Round {
            fault,
            victim,
            started: Instant::now(),
            time_to_heal: Duration::ZERO,
            replacement_delay: Duration::from_secs(15),
            deletions,
        };
        assert_eq!(round.causes().collect::<Vec<_>>(), expected, "{round:?}");
    }

    #[test]
    fn a_disk_may_go_when_lost_or_after_the_whole_delay() {
        check(Fault::LostVolume, &[("nats-1", 0, true)], &[Cause::Fault]);
        check(Fault::Lasting(PowerOff), &[("nats-1", 15, true)], &[Cause::Fault]);
        check(Fault::Lasting(PowerOff), &[("nats-0", 15, true)], &[Cause::Service]);
        check(Fault::Scale(1), &[("nats-1", 2, true)], &[Cause::Fault]);
    }

    #[test]
    fn any_other_deletion_is_wrong() {
        check(Fault::Lasting(PowerOff), &[("nats-1", 14, true)], &[Cause::Wrong]);
        check(Fault::LostVolume, &[("nats-0", 0, true)], &[Cause::Wrong]);
        check(
            Fault::LostVolume,
            &[("nats-1", 0, true), ("nats-1", 60, false)],
            &[Cause::Fault, Cause::Wrong],
        );
        check(Fault::Scale(5), &[("nats-2", 2, true)], &[Cause::Wrong]);
        check(Fault::Scale(1), &[("nats-2", 0, true)], &[Cause::Wrong]);
        check(Fault::BadRollout, &[("nats-1", 60, true)], &[Cause::Wrong]);
    }
}
