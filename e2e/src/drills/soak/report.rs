//! What a soak found.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::plan::{Fault, Step};
use crate::drills::ledger::Audit;
use crate::drills::nats::REPLACEMENT_DELAY;

/// One fault and what came of it.
#[derive(Debug)]
pub(super) struct Round {
    pub(super) step: Step,
    pub(super) started: Instant,
    pub(super) time_to_heal: Duration,
    pub(super) deletions: Vec<Deletion>,
}

#[derive(Debug)]
pub(super) struct Deletion {
    pub(super) claim: String,
    /// From the start of the fault until the claim was seen to be deleted.
    pub(super) after: Duration,
}

impl Round {
    /// Judged by what was done to the cluster, and by nothing that the operator says.
    fn justifies(&self, deletion: &Deletion) -> bool {
        let is_due = match self.step.fault {
            Fault::Brief(_) | Fault::Lasting(_) => deletion.after >= REPLACEMENT_DELAY,
            Fault::LostVolume | Fault::OperatorKilledInReplacement => true,
            Fault::BadRollout | Fault::OperatorKilledInRollout => false,
        };
        is_due && deletion.claim == format!("data-{}", self.step.member)
    }

    /// One fault accounts for one disk at most.
    fn wrongly_deleted(&self) -> usize {
        self.deletions.len()
            - usize::from(self.deletions.iter().any(|deletion| self.justifies(deletion)))
    }
}

impl fmt::Display for Round {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Ready after {}s", self.time_to_heal.as_secs())?;
        for deletion in &self.deletions {
            write!(out, "; {} was deleted after {}s", deletion.claim, deletion.after.as_secs())?;
        }
        if self.wrongly_deleted() > 0 { write!(out, ", WRONGLY") } else { Ok(()) }
    }
}

/// The figures of a soak.
#[derive(Debug)]
pub struct Report {
    pub(super) rounds: Vec<Round>,
    pub writes: Audit,
    /// The operator's writes that the invariant checker or the API server objected to.
    pub(super) violations: Vec<String>,
}

impl Report {
    pub fn disks_deleted(&self) -> usize {
        self.rounds.iter().map(|round| round.deletions.len()).sum()
    }

    fn wrongly_deleted(&self) -> usize {
        self.rounds.iter().map(Round::wrongly_deleted).sum()
    }

    /// Fails if a write was lost, a disk wrongly deleted or a promise broken.
    pub fn verdict(&self) -> Result<()> {
        ensure!(
            self.writes.lost.is_empty(),
            "acknowledged writes were lost:\n{}",
            self.losses().join("\n")
        );
        ensure!(
            self.wrongly_deleted() == 0,
            "{} disks were wrongly deleted",
            self.wrongly_deleted()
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
        self.rounds
            .iter()
            .for_each(|round| by_fault.entry(round.step.fault).or_default().push(round));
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
        writeln!(out, "disks replaced           {}", self.disks_deleted())?;
        writeln!(out, "disks wrongly deleted    {}", self.wrongly_deleted())?;
        write!(out, "promises broken          {}", self.violations.len())
    }
}

#[cfg(test)]
mod tests {
    use super::super::plan::Outage::PowerOff;
    use super::*;

    fn wrong(fault: Fault, deletions: &[(&str, u64)]) -> usize {
        let deletion = |&(claim, seconds): &(&str, u64)| Deletion {
            claim: claim.into(),
            after: Duration::from_secs(seconds),
        };
        let (step, deletions) = (
            Step { fault, member: "nats-1", last_write: 1 },
            deletions.iter().map(deletion).collect(),
        );
        Round { step, started: Instant::now(), time_to_heal: Duration::ZERO, deletions }
            .wrongly_deleted()
    }

    #[test]
    fn only_the_victims_old_disk_may_go_and_only_when_due() {
        assert_eq!(wrong(Fault::Lasting(PowerOff), &[("data-nats-1", 30)]), 0);
        assert_eq!(wrong(Fault::LostVolume, &[("data-nats-1", 1)]), 0);
        assert_eq!(wrong(Fault::Lasting(PowerOff), &[("data-nats-1", 14)]), 1, "too early");
        assert_eq!(wrong(Fault::Lasting(PowerOff), &[("data-nats-0", 30)]), 1, "another member's");
        assert_eq!(
            wrong(Fault::LostVolume, &[("data-nats-1", 1), ("data-nats-1", 30)]),
            1,
            "the new disk too"
        );
        assert_eq!(wrong(Fault::BadRollout, &[("data-nats-1", 30)]), 1, "no disk was at fault");
    }
}
