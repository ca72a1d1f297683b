//! `fleetwright backup`.

mod history;
mod list;
mod now;

use anyhow::Result;

use crate::cluster::Connection;

/// Take a backup, or list a fleet's backups
///
/// Neither needs the operator, once it has made the fleet's CronJob. To restore a backup, create a
/// Fleet with spec.restore.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright backup now db
  fleetwright backup list db")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Now(now::Args),
    List(list::Args),
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let cluster = connection.connect().await?;
        match self.command {
            Command::Now(args) => args.run(&cluster).await,
            Command::List(args) => args.run(&cluster).await,
        }
    }
}
