//! `fleetwright resume`.

use anyhow::{Result, bail};
use fleetwright_api_types::keys;

use crate::{
    cluster::{Connection, object_name},
    exit::Refused,
    fleets::{self, Pause, operator},
    output,
};

/// Undo `pause`
///
/// Exits 1 if spec.maintenance.paused still pauses the fleet. That field belongs to whoever
/// applies the Fleet, so this leaves it alone.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright resume queue -n shop")]
pub(crate) struct Args {
    /// The fleet to resume
    #[arg(value_parser = object_name)]
    fleet: String,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let (cluster, name) = (connection.connect().await?, &self.fleet);
        let fleet = fleets::get(&cluster, name).await?;
        fleets::annotate(&cluster, name, keys::PAUSED, None).await?;
        operator::warn_if_absent(&cluster, &fleet).await;
        match Pause::of(&fleet) {
            Pause { field: true, .. } => bail!(Refused(format!(
                "{name} is still paused by spec.maintenance.paused; set that to false in its manifest"
            ))),
            Pause { annotation: true, .. } => output::print(format_args!("{name} is resumed.")),
            _ => output::print(format_args!("{name} was not paused.")),
        }
    }
}
