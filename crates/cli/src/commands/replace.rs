//! `fleetwright replace`.

use anyhow::Result;
use fleetwright_fleet_controller::{ReplaceError, ReplaceRequest};

use crate::{
    cluster::{Connection, object_name},
    exit::Refused,
    output,
};

/// Delete a member's disks, so that it rebuilds itself on empty ones
///
/// Refuses if they could hold the last copy of any data: without `replicated: true`, in a fleet of
/// one, or while other members are down or being replaced. The operator does the work, so it
/// must be running.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright replace queue queue-2
  fleetwright replace queue 2 --yes")]
pub(crate) struct Args {
    /// The member's fleet
    #[arg(value_parser = object_name)]
    fleet: String,
    /// The member's Pod name or ordinal
    #[arg(value_parser = object_name)]
    member: String,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// Go on even if the disks may hold the last copy of some data
    #[arg(long)]
    accept_data_loss: bool,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let cluster = connection.connect().await?;
        let (Self { fleet, member, .. }, namespace) = (&self, cluster.one_namespace()?);
        let action = format!("replace member {member} of {fleet}");
        let prepare = ReplaceRequest::prepare(
            &cluster.client,
            namespace,
            fleet,
            member,
            self.accept_data_loss,
        );
        let request = cluster.call(&action, async { prepare.await.map_err(classify) }).await?;

        let member = request.member().to_owned();
        self.describe(&request, namespace);
        if !self.yes {
            output::confirm(format_args!("Replace the disks of {member}?"))?;
        }
        cluster.call(&action, async { request.submit().await.map_err(classify) }).await?;
        output::print(format_args!(
            "The operator has been asked to replace the disks of {member}.\n\
             `fleetwright status {fleet} -n {namespace} --watch` follows it."
        ))
    }

    fn describe(&self, request: &ReplaceRequest, namespace: &str) {
        output::note(format_args!(
            "This stops {namespace}/{} and deletes its disks:",
            request.member()
        ));
        for disk in request.disks() {
            output::note(format_args!(
                "  {} (volume {})",
                disk.claim,
                disk.volume.as_deref().unwrap_or("none")
            ));
        }
        if self.accept_data_loss {
            output::note(
                "With --accept-data-loss, nothing checks that another member has this data.",
            );
        }
    }
}

fn classify(error: ReplaceError) -> anyhow::Error {
    match error {
        ReplaceError::Request(failed) => failed.into(),
        error if error.is_refusal() => Refused(error.to_string()).into(),
        error => error.into(),
    }
}
