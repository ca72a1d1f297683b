//! `fleetwright volumes`.

mod access;
mod list;
mod recover;
mod release;

pub(super) use access::all_volumes;
use anyhow::Result;
pub(super) use list::Report;

use crate::cluster::Connection;

/// List, recover or release the volumes that are kept after their claims have gone
///
/// None of these needs the operator, the Fleet or its namespace.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright volumes list -A
  fleetwright volumes recover pvc-6f1c0e52
  fleetwright volumes recover pvc-6f1c0e52 --as old-data
  fleetwright volumes release pvc-6f1c0e52")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::Args),
    Recover(recover::Args),
    Release(release::Args),
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let (cluster, named) = (connection.connect().await?, connection.named_namespace());
        match self.command {
            Command::List(args) => args.run(&cluster).await,
            Command::Recover(args) => args.run(&cluster, named).await,
            Command::Release(args) => args.run(&cluster, named).await,
        }
    }
}
