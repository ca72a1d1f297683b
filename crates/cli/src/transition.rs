//! What `upgrade`, `restore` and `migrate` share: flags, progress and the sorting of failures.

use fleetwright_api_types::Duration;
use fleetwright_migration::{Error, Progress, Settings};
use fleetwright_ownership::Failure;
use indicatif::ProgressBar;

use crate::{
    exit::Refused,
    output::{self, Format},
};

#[derive(clap::Args)]
pub(crate) struct TransitionFlags {
    /// Say what would be done, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// How long other API servers get to take up each change to a CRD, once one has
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    settle: Duration,
    /// How long to watch for other writers before any value moves, and again after the first has
    #[arg(long, value_name = "DURATION", default_value = "3s")]
    quiet_period: Duration,
    /// Go on although a controller is running, or someone else writes these objects
    #[arg(long)]
    allow_writers: bool,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(crate) output: Format,
}

impl TransitionFlags {
    pub(crate) fn settings<'a>(&self, progress: &'a dyn Fn(Progress)) -> Settings<'a> {
        let (settle, quiet_period) = (self.settle.unsigned(), self.quiet_period.unsigned());
        Settings { settle, quiet_period, allow_writers: self.allow_writers, progress }
    }
}

/// Prints a line for each stage and, on a terminal, a bar for its objects.
pub(crate) fn progress() -> impl Fn(Progress) {
    let bar = ProgressBar::new(0);
    move |Progress { crd, stage, objects: (done, all), .. }: Progress| {
        if all == 0 {
            bar.finish_and_clear();
            return output::note(format_args!("{crd}: {stage}"));
        }
        bar.set_length(all as u64);
        if bar.is_finished() {
            bar.reset();
        }
        bar.set_position(done as u64);
        if done == all {
            bar.finish_and_clear();
        }
    }
}

/// What a run that stopped halfway says of the controllers that it holds.
pub(crate) const STILL_HELD: &str =
    "The held controllers stay at 0 until `upgrade` or `restore` gets through.";

/// Adds how things stand now, and tells a refusal (exit 1) from a failure (exit 2).
pub(crate) fn explain(error: Error, standing: &str) -> anyhow::Error {
    let refused = match &error {
        Error::Request(it) => !matches!(it.failure, Failure::Unavailable(_) | Failure::Missing),
        Error::Refused(_) | Error::Interference(_) => true,
        other => matches!(other, Error::HoldBroken(_) | Error::HoldTimedOut(_)),
    };
    let message = format!("{error}\n{standing}");
    if refused { Refused(message).into() } else { anyhow::anyhow!(message) }
}
