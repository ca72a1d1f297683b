//! `fleetwright status`.

mod report;
mod text;
mod watch;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use self::report::Report;
use crate::{
    advice,
    cluster::{Cluster, Connection, object_name},
    fleets::{self, operator::Operators},
    output::{self, Format},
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
    fleet: Option<String>,
    /// Print again whenever something changes
    #[arg(short, long)]
    watch: bool,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let cluster = connection.connect().await?;
        let list = fleets::list(&cluster, self.field_selector()).await?;
        if let Some(name) = &self.fleet {
            ensure!(!list.items.is_empty(), fleets::not_found(&cluster, name));
        }
        if self.watch {
            return watch::follow(&self, &cluster, list).await;
        }
        let mut operators = Operators::default();
        operators.look(&cluster, &list.items).await;
        let now = Timestamp::now();
        let report = Report::of(&list.items, |fleet| operators.presence(fleet), now);
        output::print(self.render(&cluster, &report, now)?)
    }

    fn field_selector(&self) -> Option<String> {
        self.fleet.as_ref().map(|name| format!("metadata.name={name}"))
    }

    fn render(&self, cluster: &Cluster, report: &Report, now: Timestamp) -> Result<String> {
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
