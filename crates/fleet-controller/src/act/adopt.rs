//! Takes over a running workload, and labels what it makes without our label.

use fleetwright_api_types::{Fleet, keys::SUPERSEDED_OPERATION};
use fleetwright_client::Removal;
use fleetwright_fleet_lifecycle::{
    adopt::{self, Adoption, Write},
    render::{Renderer, RestartMarks},
};
use fleetwright_fleet_planner::adoption;
use fleetwright_ownership::{Error, Failure, Footprint, ObjectKey, Precondition};
use kube::{ResourceExt, core::PartialObjectMeta};

use super::{Actor, Undone};
use crate::observe::survey;

impl Actor<'_> {
    pub(super) async fn adopt(&self) -> Result<(), Undone> {
        let (Ok(fleet), target) = (&self.fleet.whole(), self.fleet.workload()) else {
            return Ok(());
        };
        let gone = || Error::new("get", &target, Failure::Missing);
        let found = survey(self.client, &target).await?.ok_or_else(gone)?;
        let (writes, done) =
            match adopt::judge(fleet, &found, &self.context.config.operator_namespace) {
                Adoption::Refused(refusals) => {
                    return Err(Undone::Problem(adoption::refused(&refusals)));
                }
                Adoption::Prepare(writes) => {
                    (writes, Err(Undone::Problem(adoption::waiting(&target))))
                }
                Adoption::Take(writes) => (writes, Ok(())),
            };
        self.check_template(fleet).await?;
        for write in &writes {
            self.write(write).await?;
        }
        if done.is_ok() && matches!(writes.last(), Some(Write::TakeOver(_))) {
            self.announce_adoption(fleet).await;
        }
        done
    }

    /// The name is taken, which the API server checks last.
    async fn check_template(&self, fleet: &Fleet) -> Result<(), Error> {
        let renderer = Renderer::new(fleet);
        let manifest = renderer.workload(&RestartMarks::default());
        let manifest = manifest.with_unwatched(renderer.steered(fleet.spec.replicas, None));
        self.client.check_template(manifest.target(), &manifest.body()).await?;
        match self.client.dry_run().create(manifest.target(), manifest.body()).await {
            Err(error) if matches!(error.failure, Failure::Invalid(_)) => Err(error),
            _ => Ok(()),
        }
    }

    async fn write(&self, write: &Write) -> Result<(), Error> {
        let client = self.client;
        match write {
            Write::Patch { target, live, patch } => {
                client.patch(target, Precondition::as_read(live), patch.clone()).await.map(drop)
            }
            Write::Label { target, uid } => self.label(target, uid).await,
            Write::TrackFields { target, live } => {
                client.track_fields(target, Precondition::as_read(live)).await
            }
            Write::Delete { target, live } => {
                tracing::info!("deleting {target}, which the Fleet's own replaces");
                client.delete(target, Precondition::as_read(live), Removal::Graceful).await
            }
            Write::TakeOver(handover) => {
                tracing::info!("taking over {}", handover.target());
                client.take_over(handover).await.map(drop)
            }
            Write::Apply(manifest) => {
                let live: Option<PartialObjectMeta> = client.get(manifest.target()).await?;
                client.ensure(manifest, live.map(|it| Footprint::of(&it.metadata)).as_ref()).await
            }
            Write::Recreate(changed) => {
                tracing::info!(
                    "re-creating the StatefulSet to take it over; its Pods keep running"
                );
                client.begin_recreation(&self.fleet.workload(), &self.fleet.owner, changed).await
            }
        }
    }

    /// Called again before the first apply, so that a kill loses neither Event.
    pub(super) async fn announce_adoption(&self, fleet: &Fleet) {
        let note =
            format!("Took over {}, with its Pods and claims in place.", self.fleet.workload());
        self.inform("Adopted", &note, "").await;
        if let Some(operation) = fleet.annotations().get(SUPERSEDED_OPERATION) {
            let note = format!(
                "Dropped celld-operator's unfinished operation ({operation}). The members go to \
                 this Fleet's spec, each on its own disk."
            );
            self.inform("OperationSuperseded", &note, "").await;
        }
    }

    pub(super) async fn label(&self, target: &ObjectKey, uid: &str) -> Result<(), Error> {
        let patch = adopt::label_patch(&self.fleet.key.name);
        self.client.patch(target, Precondition::same_object(uid), patch).await.map(drop)
    }
}
