//! A person's request to replace members' disks.
//!
//! The request is an annotation on a claim. The operator judges it again and does the work, so
//! that one reconcile still owns the fleet.

use std::time::Duration;

use fleetwright_api_types::{FleetRef, ReplacedDisk, keys::REPLACE_REQUESTED};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::{
    ReplaceError, check_request, outdated_members,
    view::{Observed, request_text},
};
use fleetwright_fleet_state::{Claim, Member, Request};
use fleetwright_ownership::{Error, ObjectKey, Precondition};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use crate::observe;

const POLL: Duration = Duration::from_millis(500);
const MOST_POLLS: usize = 120;

/// Whose disks to replace.
#[derive(Clone, Copy)]
pub enum Replace<'a> {
    /// One member's, now.
    Member {
        /// Its Pod's name, or its ordinal.
        name: &'a str,
        /// Even if they may hold the last copy.
        accept_data_loss: bool,
    },
    /// Those of each member that has an outdated claim, in turn.
    Outdated,
}

/// A request that the operator would accept as the fleet now stands.
pub struct ReplaceRequest<'a> {
    client: GuardedClient,
    fleet: FleetRef,
    whose: Replace<'a>,
    members: Vec<Member>,
}

impl<'a> ReplaceRequest<'a> {
    /// Reads the fleet and judges the request.
    pub async fn prepare(
        client: GuardedClient,
        fleet: FleetRef,
        whose: Replace<'a>,
    ) -> Result<Self, ReplaceError> {
        let observed = read(&client, &fleet).await?.ok_or_else(|| {
            let (FleetRef { namespace, name }, advice) =
                (&fleet, "`fleetwright status -A` lists them all");
            ReplaceError::Unknown(format!("there is no Fleet {name} in {namespace}; {advice}"))
        })?;
        let members = match whose {
            Replace::Member { name, accept_data_loss } => {
                vec![check_request(&observed, name, accept_data_loss, Timestamp::now())?]
            }
            Replace::Outdated => outdated_members(&observed, Timestamp::now())?,
        };
        Ok(Self { client, fleet, whose, members })
    }

    /// The name of each member's Pod, and the disks that it would give up.
    pub fn members(&self) -> Vec<(String, Vec<ReplacedDisk>)> {
        let entry = |Member { ordinal, claims, .. }: &Member| {
            (format!("{}-{ordinal}", self.fleet.name), claims.iter().map(Claim::as_disk).collect())
        };
        self.members.iter().map(entry).collect()
    }

    /// Makes the request, unless the disks that were shown have been replaced since.
    pub async fn submit(self) -> Result<(), ReplaceError> {
        let request = Request {
            at: Timestamp::now(),
            accept_data_loss: matches!(self.whose, Replace::Member { accept_data_loss: true, .. }),
            outdated: matches!(self.whose, Replace::Outdated),
        };
        for Claim { object, .. } in self.members.iter().filter_map(|it| it.claims.first()) {
            let annotations = json!({REPLACE_REQUESTED: request_text(&object.uid, request)});
            let patch = json!({"metadata": {"annotations": annotations}});
            let claim = ObjectKey::of::<PersistentVolumeClaim>(&self.fleet.namespace, &object.name);
            self.client.patch(&claim, Precondition::same_object(&object.uid), patch).await?;
        }
        Ok(())
    }
}

/// A change to the disks has the StatefulSet re-created, and a request often follows it at once.
async fn read(client: &GuardedClient, fleet: &FleetRef) -> Result<Option<Observed>, Error> {
    let is_between = |it: &Observed| it.stashed || (it.workload.is_none() && it.ready() > 0);
    for _ in 0..MOST_POLLS {
        match observe::read(client, fleet, None, false).await? {
            Some(observed) if is_between(&observed) => tokio::time::sleep(POLL).await,
            read => return Ok(read),
        }
    }
    observe::read(client, fleet, None, false).await
}
