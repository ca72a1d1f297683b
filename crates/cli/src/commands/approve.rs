//! `fleetwright continue`.

use anyhow::{Result, bail};
use fleetwright_api_types::{FleetStatus, RolloutStatus, keys};
use fleetwright_fleet_state::Wait;
use kube::ResourceExt;

use crate::{
    cluster::{Connection, object_name},
    exit::Refused,
    fleets::{self, operator},
    output,
};

/// Let a rollout go on that rollout.pauseAfter holds
///
/// The approval is for this rollout alone: the next one pauses again. Exits 1 if the fleet is not
/// waiting for one.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright continue queue -n shop")]
pub(crate) struct Args {
    /// The fleet whose rollout may go on
    #[arg(value_parser = object_name)]
    fleet: String,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let (cluster, name) = (connection.connect().await?, &self.fleet);
        let fleet = fleets::get(&cluster, name).await?;
        let (status, namespace) = (fleets::status_of(&fleet)?, cluster.one_namespace()?);
        let follow = format!("`fleetwright status {name} -n {namespace} --watch`");
        let approved = fleet.annotations().get(keys::APPROVED_ROLLOUT);
        let Some(rollout) = to_approve(&status, approved) else {
            bail!(Refused(format!("no rollout of {name} is waiting for approval; see {follow}")));
        };
        fleets::annotate(&cluster, name, keys::APPROVED_ROLLOUT, Some(&rollout.id())).await?;
        operator::warn_if_absent(&cluster, &fleet).await;
        output::advise(format_args!(
            "The rollout of {} may go on to the other members.\n{follow} follows it.",
            rollout.revision
        ))
    }
}

/// The rollout that waits for approval, or already has it.
fn to_approve<'a>(status: &'a FleetStatus, approved: Option<&String>) -> Option<&'a RolloutStatus> {
    let of_members = status.members.iter().filter_map(|member| member.reason.as_ref());
    let mut reasons = status.conditions.iter().map(|it| &it.reason).chain(of_members);
    let waits = reasons.any(|reason| reason == Wait::AWAITING_APPROVAL);
    status.rollout.as_ref().filter(|rollout| waits || approved == Some(&rollout.id()))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_a_rollout_that_has_paused_is_approved() {
        for (reason, approved, expected) in [
            ("AwaitingApproval", "", Some("q-b/7")),
            ("AwaitingApproval", "q-b/3", Some("q-b/7")),
            ("WaitingForMembers", "q-b/7", Some("q-b/7")),
            ("WaitingForMembers", "q-b/3", None),
            ("RolloutFailed", "", None),
        ] {
            let status = json!({"rollout": {"revision": "q-b", "workloadGeneration": 7},
                "members": [{"name": "q-0", "state": "Ready", "reason": reason}]});
            let status = from_value(status).unwrap();
            let id = to_approve(&status, Some(&approved.into())).map(RolloutStatus::id);
            assert_eq!(id.as_deref(), expected, "{reason}, {approved}");
        }
    }
}
