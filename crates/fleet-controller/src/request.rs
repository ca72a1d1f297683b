//! A person's request to replace a member's disks.
//!
//! The request is an annotation on a claim. The operator judges it again and does the work, so
//! that one reconcile still owns the fleet.

use fleetwright_api_types::{ReplacedDisk, keys::REPLACE_REQUESTED};
use fleetwright_fleet_state::{Claim, Member};
use fleetwright_ownership::{Error, Guard, Target, Writer};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use crate::{
    Config, Key, decide,
    observe::{self, Observed, Surroundings, WorkloadKind, ordinal_in, request_text},
    probe::Answers,
};

/// A request that the operator would accept as the fleet now stands.
pub struct ReplaceRequest {
    writer: Writer,
    namespace: String,
    member: String,
    claims: Vec<Claim>,
    accept_data_loss: bool,
}

/// Why a request cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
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

impl ReplaceError {
    /// Whether the request was understood and turned down.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_))
    }
}

impl ReplaceRequest {
    /// Reads the fleet and judges the request. `member` is a Pod's name or an ordinal.
    pub async fn prepare(
        writer: Writer,
        namespace: &str,
        fleet: &str,
        member: &str,
        accept_data_loss: bool,
    ) -> Result<Self, ReplaceError> {
        let key = Key { namespace: namespace.into(), name: fleet.into() };
        let observed = observe::read(&writer, &key, None, false).await?.ok_or_else(|| {
            let advice = "`fleetwright status -A` lists them all";
            ReplaceError::Unknown(format!("there is no Fleet {fleet} in {namespace}; {advice}"))
        })?;
        let Member { ordinal, claims, .. } = judge(&observed, member, accept_data_loss)?;
        let member = format!("{fleet}-{ordinal}");
        Ok(Self { writer, namespace: key.namespace, member, claims, accept_data_loss })
    }

    /// The name of the member's Pod.
    pub fn member(&self) -> &str {
        &self.member
    }

    /// The disks that would go.
    pub fn disks(&self) -> Vec<ReplacedDisk> {
        self.claims.iter().map(Claim::as_disk).collect()
    }

    /// Makes the request, unless the disks that were shown have been replaced since.
    pub async fn submit(self) -> Result<(), ReplaceError> {
        let Some(Claim { object, .. }) = self.claims.first() else { return Ok(()) };
        let request = request_text(&object.uid, Timestamp::now(), self.accept_data_loss);
        let patch = json!({"metadata": {"annotations": {REPLACE_REQUESTED: request}}});
        let claim = Target::of::<PersistentVolumeClaim>(&self.namespace, &object.name);
        self.writer.patch(&claim, Guard::same_object(&object.uid), patch).await?;
        Ok(())
    }
}

fn judge(
    observed: &Observed,
    member: &str,
    accept_data_loss: bool,
) -> Result<Member, ReplaceError> {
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
    if let Some(stalled) = stalled.filter(|it| it.reason == decide::volumes::CANNOT_KEEP) {
        return Err(ReplaceError::Refused(stalled.message.clone()));
    }
    let (config, surroundings, answers) =
        (&Config::default(), &Surroundings::default(), &Answers::default());
    let policy = decide::policy(spec, observed, config, Timestamp::now());
    let sources = decide::Sources { observed, surroundings, answers, config };
    let fleet = decide::snapshot(sources, policy, workload.clone());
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
