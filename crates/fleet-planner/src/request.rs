//! Judges a person's request to replace a member's disks, before the request is made.

use fleetwright_fleet_state::{Member, Obstacle, Snapshot, Wait};
use fleetwright_ownership::Error;
use jiff::Timestamp;

use crate::{
    Answers, Config,
    snapshot::{Sources, policy, snapshot},
    view::{Observed, Surroundings, WorkloadKind, ordinal_in},
    volumes,
};

/// Why a request cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum ReplaceError {
    /// There is no such Fleet or member.
    #[error("{0}")]
    Unknown(String),
    /// It would not be safe, or makes no sense for this fleet.
    #[error("{0}")]
    Refused(String),
    /// A request to the API server failed.
    #[error(transparent)]
    Request(#[from] Error),
}

/// The fleet, if it has disks that could be replaced.
fn with_disks(observed: &Observed, now: Timestamp) -> Result<Snapshot, ReplaceError> {
    let name = &observed.fleet.key.name;
    let refuse = |why: &str| ReplaceError::Refused(format!("Fleet {name} {why}"));
    let spec = observed.fleet.spec.as_ref();
    let spec = spec.map_err(|cause| refuse(&format!("must be corrected first: {cause}")))?;
    if spec.disks.is_empty() {
        return Err(refuse("has no disks; delete the member's Pod to restart it"));
    }
    let live = observed
        .workload
        .as_ref()
        .filter(|it| it.footprint.is_controlled_by(&observed.fleet.owner));
    let Some(WorkloadKind::StatefulSet { workload, .. }) = live.map(|live| &live.kind) else {
        return Err(refuse(&format!("has no workload; see `fleetwright status {name}`")));
    };
    let stalled = observed.fleet.status.condition("Stalled");
    if let Some(stalled) = stalled.filter(|it| it.reason == volumes::CANNOT_KEEP) {
        return Err(ReplaceError::Refused(stalled.message.clone()));
    }
    let (config, surroundings, answers) =
        (&Config::default(), &Surroundings::default(), &Answers::default());
    let policy = policy(spec, observed, config, now);
    let sources = Sources { observed, surroundings, answers, config, now };
    Ok(snapshot(sources, policy, workload.clone()))
}

/// The members with an outdated claim, if the operator would replace each once its turn has come.
pub fn outdated_members(observed: &Observed, now: Timestamp) -> Result<Vec<Member>, ReplaceError> {
    let fleet = with_disks(observed, now)?;
    let is_going = |it: &Member| it.claims.iter().any(|claim| claim.terminating);
    let outdated = fleet.members.iter().filter(|it| it.has_outdated_claim() && !is_going(it));
    let check = |member: &Member| match fleetwright_healing::check_request(member, &fleet, false) {
        Ok(()) | Err(Wait::Unhealed(_, Obstacle::PeersDown(_) | Obstacle::PeerReplacing(_))) => {
            Ok(member.clone())
        }
        Err(why) => Err(ReplaceError::Refused(why.message(&observed.fleet.key.name))),
    };
    outdated.map(check).collect()
}

/// Finds `member`, a Pod's name or an ordinal, if the operator would accept the request now.
pub fn check_request(
    observed: &Observed,
    member: &str,
    accept_data_loss: bool,
    now: Timestamp,
) -> Result<Member, ReplaceError> {
    let (name, fleet) = (&observed.fleet.key.name, with_disks(observed, now)?);
    let ordinal = member.parse().ok().or_else(|| ordinal_in(member, name));
    let found = fleet.members.iter().find(|it| Some(it.ordinal) == ordinal).ok_or_else(|| {
        let advice = format!("`fleetwright status {name}` lists them");
        ReplaceError::Unknown(format!("Fleet {name} has no member {member}; {advice}"))
    })?;
    fleetwright_healing::check_request(found, &fleet, accept_data_loss).map_err(|why| {
        let message = why.message(name);
        let can_force = fleetwright_healing::check_request(found, &fleet, true).is_ok();
        let hint = can_force && !message.contains("--accept-data-loss");
        let hint = if hint { " --accept-data-loss replaces it all the same." } else { "" };
        ReplaceError::Refused(message + hint)
    })?;
    Ok(found.clone())
}
