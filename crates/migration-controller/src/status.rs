//! What a pass means for the status, and for the next pass. No I/O.

use std::time::Duration;

use fleetwright_api_types::{Health, MigrationMode, MigrationStatus};
use fleetwright_migration::{Error, Report};
use fleetwright_ownership::Failure;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

const HOLD_BROKEN: &str = "HoldBroken";
const HOLD_TIMED_OUT: &str = "HoldTimedOut";

const PROBLEMS_SHOWN: usize = 50;
const LONGEST_MESSAGE: usize = 1024;
/// Children are not watched, since they can be of any kind. One that an old controller makes for a
/// migrated source is found within this time.
const RESCAN: Duration = Duration::from_secs(300);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Trouble that may go by itself is not a stall until it has outlasted so many passes.
const PATIENCE: u32 = 2;

/// The condition that is true, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Summary {
    pub(crate) holds: Health,
    pub(crate) reason: String,
    pub(crate) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    /// Soon, with any hold kept.
    Retry(Duration),
    /// When a source or target changes, and at the latest after this time.
    Rest(Option<Duration>),
    /// Not until the spec changes.
    Halt,
}

impl Summary {
    fn new(holds: Health, reason: &str, message: impl ToString) -> Self {
        Self { holds, reason: reason.into(), message: message.to_string() }
    }

    pub(crate) fn begun() -> Self {
        Self::new(Health::Reconciling, "Progressing", "The first pass over this spec has begun.")
    }

    pub(crate) fn invalid(why: &str) -> Self {
        Self::new(Health::Stalled, "InvalidConfiguration", format!("{why}."))
    }

    pub(crate) fn blocked(why: &str) -> Self {
        Self::new(Health::Stalled, "InfrastructureBlocked", format!("{why}."))
    }
}

/// `retries` counts the passes in a row before this one that ended in [`Next::Retry`].
pub(crate) fn conclude(
    mode: MigrationMode,
    outcome: &Result<Report, Error>,
    retries: u32,
) -> (Summary, Next) {
    let retry = Next::Retry(Duration::from_secs(1 << retries.min(8)).min(LONGEST_BACKOFF));
    let passing = if retries < PATIENCE { Health::Reconciling } else { Health::Stalled };
    let again = "The controllers are restored. Edit the spec, such as holdTimeout, to go on";
    let halt = |reason, why: &str| {
        (Summary::new(Health::Stalled, reason, format!("{why}. {again}.")), Next::Halt)
    };
    match outcome {
        Ok(report) => match report.problems.iter().find(|it| !it.warning) {
            None => settled(mode, report),
            Some(first) => {
                let message = format!("{}: {}", first.object, first.message);
                match report.may_get_further {
                    true => (Summary::new(passing, &first.reason, message), retry),
                    false => (
                        Summary::new(Health::Stalled, &first.reason, message),
                        Next::Rest(Some(wait_for(&first.reason))),
                    ),
                }
            }
        },
        Err(Error::HoldBroken(why)) => halt(HOLD_BROKEN, why),
        Err(Error::HoldTimedOut(why)) => halt(HOLD_TIMED_OUT, why),
        Err(Error::Request(error)) if matches!(error.failure, Failure::Denied(_)) => {
            let why = format!(
                "{error}. `fleetwright migrate rbac` prints the role that spec.serviceAccountName needs"
            );
            (Summary::blocked(&why), retry)
        }
        Err(Error::Input(why)) => (Summary::invalid(why), retry),
        Err(other) => (Summary::new(passing, "RequestFailed", format!("{other}.")), retry),
    }
}

/// No watch sees a permission being granted.
fn wait_for(reason: &str) -> Duration {
    if reason == "Denied" { LONGEST_BACKOFF } else { RESCAN }
}

fn settled(mode: MigrationMode, report: &Report) -> (Summary, Next) {
    let (sources, children) = (report.counts.sources, report.counts.children_left);
    let (reason, message) = match mode {
        MigrationMode::Migrate => {
            ("Migrated", format!("{} of {sources} sources are migrated.", report.counts.migrated))
        }
        MigrationMode::DryRun => (
            "Planned",
            format!("{sources} sources and {children} children would move. Nothing was changed."),
        ),
        MigrationMode::Revert => {
            ("Reverted", format!("{sources} sources have their {children} children."))
        }
    };
    let rescan = (mode == MigrationMode::Migrate && sources > 0).then_some(RESCAN);
    (Summary::new(Health::Ready, reason, message), Next::Rest(rescan))
}

pub(crate) fn is_halted(status: &MigrationStatus, generation: i64) -> bool {
    let halts = |it: &Condition| [HOLD_BROKEN, HOLD_TIMED_OUT].contains(&&*it.reason);
    status.observed_generation == Some(generation) && status.conditions.iter().any(halts)
}

/// Without a report, the counts and problems of the last one stay.
pub(crate) fn updated(
    old: &MigrationStatus,
    generation: i64,
    Summary { holds, reason, message }: &Summary,
    report: Option<&Report>,
    now: Timestamp,
) -> MigrationStatus {
    let clip = |text: &str| text[..text.floor_char_boundary(LONGEST_MESSAGE)].to_owned();
    let mut status = old.clone();
    status.observed_generation = Some(generation);
    status.conditions =
        holds.conditions(reason, &clip(message), &old.conditions, generation, now).into();
    if let Some(report) = report {
        status.counts = report.counts;
        status.problem_count = report.problems.len().try_into().unwrap_or(u32::MAX);
        status.problems = report.problems.iter().take(PROBLEMS_SHOWN).cloned().collect();
        status.problems.iter_mut().for_each(|it| it.message = clip(&it.message));
    }
    status
}

#[cfg(test)]
mod tests {
    use fleetwright_api_types::MigrationProblem;

    use super::*;

    fn report(sources: u32, problems: usize) -> Report {
        let mut report = Report::default();
        let problem = MigrationProblem {
            warning: false,
            reason: "Conflict".into(),
            object: "a".into(),
            message: "é".repeat(2000),
        };
        (report.counts.sources, report.problems) = (sources, vec![problem; problems]);
        report
    }

    #[test]
    fn each_outcome_has_its_condition_and_its_next_pass() {
        let seconds = |seconds| Next::Retry(Duration::from_secs(seconds));
        let refused = || Err(Error::Refused(vec![]));
        for (outcome, retries, holds, next) in [
            (Ok(report(0, 0)), 0, Health::Ready, Next::Rest(None)),
            (Ok(report(1, 0)), 0, Health::Ready, Next::Rest(Some(RESCAN))),
            (Ok(report(1, 1)), 0, Health::Stalled, Next::Rest(Some(RESCAN))),
            (refused(), 0, Health::Reconciling, seconds(1)),
            (refused(), 2, Health::Stalled, seconds(4)),
            (Err(Error::Input(String::new())), 99, Health::Stalled, seconds(30)),
            (Err(Error::HoldBroken(String::new())), 0, Health::Stalled, Next::Halt),
        ] {
            let (summary, after) = conclude(MigrationMode::Migrate, &outcome, retries);
            assert_eq!((summary.holds, after), (holds, next), "{outcome:?}");
            let status = updated(&Default::default(), 1, &summary, None, Timestamp::UNIX_EPOCH);
            assert_eq!((is_halted(&status, 1), is_halted(&status, 2)), (next == Next::Halt, false));
        }
    }

    #[test]
    fn the_status_stays_small_and_counts_what_it_leaves_out() {
        let (report, now) = (report(5000, 5000), Timestamp::UNIX_EPOCH);
        let status = updated(&Default::default(), 1, &Summary::begun(), Some(&report), now);
        assert_eq!((status.problem_count, status.problems.len()), (5000, PROBLEMS_SHOWN));
        assert!(serde_json::to_string(&status).unwrap().len() < 64 * 1024);
    }
}
