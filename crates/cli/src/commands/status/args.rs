//! The flags of `status`, and what they select and print.

use anyhow::Result;
use jiff::Timestamp;

use super::{report::Report, text};
use crate::{
    advice,
    cluster::{Cluster, object_name},
    output::Format,
};

/// Show members, what each waits for, and when the operator will act
///
/// Exits 0 whatever state the fleets are in. To wait for one in a script, use
/// `kubectl wait --for=condition=Ready`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright status queue
  fleetwright status queue --watch
  fleetwright status -A -o json")]
pub(crate) struct Args {
    /// The fleet to show [default: all in the namespace]
    #[arg(value_parser = object_name)]
    pub(super) fleet: Option<String>,
    /// Print again whenever something changes
    #[arg(short, long)]
    pub(super) watch: bool,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub(super) output: Format,
}

impl Args {
    pub(super) fn field_selector(&self) -> Option<String> {
        self.fleet.as_ref().map(|name| format!("metadata.name={name}"))
    }

    pub(super) fn render(
        &self,
        cluster: &Cluster,
        report: &Report,
        now: Timestamp,
    ) -> Result<String> {
        Ok(match (self.output, &self.fleet) {
            (Format::Json, _) if self.watch => serde_json::to_string(report)?,
            (Format::Json, _) => serde_json::to_string_pretty(report)?,
            (Format::Text, _) if !report.fleets.is_empty() => {
                advice::with_flags(text::render(report, now))
            }
            (Format::Text, Some(name)) => format!("{name} has been deleted."),
            (Format::Text, None) => format!("There is no fleet in {}.", cluster.scope()),
        })
    }
}
