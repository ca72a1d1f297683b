//! `fleetwright status`.

mod report;
mod screen;
mod text;

use anyhow::{Result, ensure};

use self::screen::Screen;
use crate::{
    cluster::{Connection, object_name},
    fleets,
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
        let (cluster, name) = (&connection.connect().await?, self.fleet.as_deref());
        let fleets = fleets::list(cluster, name).await?;
        if let Some(name) = name {
            ensure!(!fleets.is_empty(), fleets::not_found(cluster, name));
        }
        let (format, watch, operators) = (self.output, self.watch, Default::default());
        let mut screen = Screen { cluster, name, format, watch, operators, shown: None };
        screen.show(&fleets).await?;
        if watch { screen.follow().await } else { Ok(()) }
    }
}
