//! `fleetwright crds`.

use anyhow::Result;

use crate::{cluster::Connection, output};

/// Print this version's CRDs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright crds | kubectl apply -f -")]
pub(crate) struct Args {}

impl Args {
    pub(crate) async fn run(self, _: &Connection) -> Result<()> {
        output::print(serde_saphyr::to_string_multiple(&fleetwright_api_types::crds())?.trim_end())
    }
}
