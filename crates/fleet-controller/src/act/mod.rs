//! Does the work that was decided, and makes no choice of its own.

mod adopt;
mod backups;
mod bucket;
mod config_maps;
mod credentials;
mod event;
mod hook;
mod step;
mod volumes;

use fleetwright_api_types::{DeletionPolicy, FleetStatus, Quantity};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_lifecycle::{
    disks::ClaimTemplate,
    render::{Companion, Renderer},
};
use fleetwright_fleet_planner as planner;
use fleetwright_fleet_planner::{
    Action, ActionKind, FleetPlan, Problem,
    resync::RESYNCED_AT,
    view::{FleetView, Observed},
};
use fleetwright_fleet_state::{Freeze, Object};
use fleetwright_ownership::{Error, Failure, Footprint, Precondition};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

use crate::context::Context;

/// Why a piece of work was not done.
#[derive(Debug)]
pub(crate) enum Undone {
    Request(Error),
    Problem(Problem),
}

impl From<Error> for Undone {
    fn from(error: Error) -> Self {
        Self::Request(error)
    }
}

impl Undone {
    /// Whether a new read is all that it takes.
    pub(crate) fn is_stale(&self) -> bool {
        matches!(self, Self::Request(Error { failure: Failure::Stale | Failure::Missing, .. }))
    }

    pub(crate) fn problem(self, kind: ActionKind, persistent: bool) -> Problem {
        let problem = match self {
            Self::Request(error) => Problem::of(&error, persistent),
            Self::Problem(problem) => problem,
        };
        match kind {
            ActionKind::Reserve
            | ActionKind::Companions
            | ActionKind::CopyConfigMap
            | ActionKind::Workload => problem.freezing(Freeze::Workload),
            _ => problem,
        }
    }
}

/// Acts on one observation of a fleet.
pub(crate) struct Actor<'a> {
    context: &'a Context,
    client: &'a GuardedClient,
    observed: &'a Observed,
    fleet: &'a FleetView,
}

impl<'a> Actor<'a> {
    pub(crate) fn new(context: &'a Context, observed: &'a Observed) -> Self {
        Self { context, client: &context.client, observed, fleet: &observed.fleet }
    }

    /// A step that changes only the memory is taken by writing the status afterwards.
    pub(crate) async fn perform(&self, action: &Action, plan: &FleetPlan) -> Result<(), Undone> {
        let past_gate =
            plan.members.as_ref().is_some_and(|it| it.memory.gate_closed_since.is_some());
        match action {
            Action::KeepVolumes(changes) => self.keep_volumes(changes).await?,
            Action::SetDeletionPolicy(claims) => self.set_deletion_policy(claims).await?,
            Action::FinishRecreation => {
                self.client.finish_recreation(&self.fleet.workload(), &self.fleet.owner).await?;
            }
            Action::Label(unlabelled) => {
                for (target, uid) in unlabelled {
                    self.label(target, uid).await?;
                }
            }
            Action::Reserve(place) => self.reserve(place).await?,
            Action::Adopt => self.adopt().await?,
            Action::Companions(writes) | Action::Routes(writes) => {
                self.write_companions(writes).await?
            }
            Action::CopyConfigMap(name, digest) => self.copy_config_map(name, digest).await?,
            Action::DeleteCopies(copies) => self.delete_copies(copies).await?,
            Action::SetRoles(roles) => self.set_roles(roles, plan).await?,
            Action::SetBudget(budget, seen) => self.client.ensure(budget, seen.as_ref()).await?,
            Action::CreateWorkload(replicas) => self.apply_workload(*replicas, plan).await?,
            Action::Resize(claims) => self.resize(claims).await?,
            Action::BeginRecreation(templates) => self.begin_recreation(templates).await?,
            Action::Resync => self.resync().await?,
            Action::Restore(writes) | Action::Backups(writes) => self.write_all(writes).await?,
            Action::Credential(work) => self.work_on_credential(work).await?,
            Action::Step(step) => self.take(step, plan, past_gate).await?,
            Action::Scale(replicas, why) => self.scale(*replicas, why).await?,
            Action::Ask(_) => {}
        }
        Ok(())
    }

    async fn scale(&self, replicas: i32, why: &str) -> Result<(), Error> {
        self.client.scale(&self.fleet.owner.target, self.fleet.precondition(), replicas).await?;
        let note = format!("Set replicas from {} to {replicas}. {why}", self.fleet.replicas);
        self.inform("Scaled", &note, &self.fleet.version).await;
        Ok(())
    }

    /// Warns first: a kill in between then repeats a warning, and never loses one.
    pub(crate) async fn write_status(&self, status: &FleetStatus) -> Result<Value, Error> {
        for (reason, note) in planner::announcements(&self.fleet.status, status) {
            self.warn(&reason, &note, &format!("{}{note}", self.fleet.version)).await;
        }
        let status = self.context.cache.gaps().fit(status);
        self.client.apply_status(&self.fleet.owner.target, self.fleet.precondition(), status).await
    }

    async fn set_deletion_policy(&self, claims: &[Object]) -> Result<(), Error> {
        let delete = self.fleet.deletion_policy == DeletionPolicy::Delete;
        for Object { name, uid, .. } in claims {
            let claim = self.fleet.child::<PersistentVolumeClaim>(name);
            self.client.set_owned(&claim, uid, &self.fleet.owner, delete).await?;
        }
        Ok(())
    }

    /// One that is blocked does not keep the others from being repaired.
    async fn write_companions(
        &self,
        writes: &[(Companion, Option<Footprint>)],
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        for (companion, seen) in writes {
            let written = match companion {
                Companion::Wanted(manifest) => self.client.ensure(manifest, seen.as_ref()).await,
                Companion::Unwanted(target) => self.client.retire(target, &self.fleet.owner).await,
            };
            outcome = outcome.and(written);
        }
        outcome
    }

    async fn apply_workload(&self, replicas: i32, plan: &FleetPlan) -> Result<(), Error> {
        let Ok(fleet) = &self.fleet.whole() else { return Ok(()) };
        let (renderer, live) = (Renderer::new(fleet), self.observed.workload.as_deref());
        if fleet.spec.adopt && live.is_some_and(|live| !live.footprint.was_applied()) {
            self.announce_adoption(fleet).await;
        }
        let manifest = renderer
            .workload(&plan.marks)
            .with_unwatched(renderer.steered(replicas, self.observed.workload_json.as_ref()));
        self.client.apply(&manifest, live.map(|live| &live.footprint)).await?;
        tracing::info!("applied {}", manifest.target());
        Ok(())
    }

    async fn resync(&self) -> Result<(), Error> {
        let Some(live) = &self.observed.workload else { return Ok(()) };
        let patch = json!({"metadata": {"annotations": {RESYNCED_AT: jiff::Timestamp::now()}}});
        let same = Precondition::same_object(&live.footprint.uid);
        self.client.patch(&self.fleet.workload(), same, patch).await.map(drop)
    }

    async fn resize(&self, claims: &[(Object, Quantity)]) -> Result<(), Undone> {
        for (Object { name, uid, .. }, size) in claims {
            let claim = self.fleet.child::<PersistentVolumeClaim>(name);
            let patch = json!({"spec": {"resources": {"requests": {"storage": size.to_string()}}}});
            match self.client.patch(&claim, Precondition::same_object(uid), patch).await {
                Ok(_) => tracing::info!("asked for {size} on {claim}"),
                Err(Error { failure: Failure::Refused(why) | Failure::Invalid(why), .. }) => {
                    let message = format!(
                        "Claim {name} cannot be resized to {size}: {why}. Allow expansion in its \
                         StorageClass, or take the size back. Nothing else is held up."
                    );
                    return Err(Undone::Problem(Problem::stall("InfrastructureBlocked", message)));
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    async fn begin_recreation(&self, templates: &[ClaimTemplate]) -> Result<(), Error> {
        let (Ok(fleet), Some(live)) = (self.fleet.whole(), &self.observed.workload_json) else {
            return Ok(());
        };
        let mut changed = live.clone();
        changed["spec"]["volumeClaimTemplates"] =
            Renderer::new(&fleet).claim_templates(templates, live);
        tracing::info!(
            "re-creating the StatefulSet with new claim templates; its Pods keep running"
        );
        self.client.begin_recreation(&self.fleet.workload(), &self.fleet.owner, &changed).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{self, Server};

    #[tokio::test]
    async fn a_resize_that_fails_is_a_conflict_or_a_problem_that_holds_nothing_up() {
        let claim = Object { name: "data-queue-0".into(), uid: "c".into(), version: "1".into() };
        let resize = Action::Resize(vec![(claim, serde_json::from_value(json!("2Gi")).unwrap())]);
        for (code, outcome) in [
            (None, "done"),
            (Some(409), "stale"),
            (Some(422), "InfrastructureBlocked, Nothing"),
            (Some(503), "Retrying, Nothing"),
        ] {
            let server = Server { fails: code.map(|code| ("PATCH", code)), ..Server::default() };
            let context = server.context();
            let observed = testing::cache_fleet(&context, testing::fleet());
            let done =
                Actor::new(&context, &observed).perform(&resize, &FleetPlan::default()).await;
            let found = match done {
                Ok(()) => "done".into(),
                Err(undone) if undone.is_stale() => "stale".into(),
                Err(undone) => {
                    let Problem { reason, freeze, .. } = undone.problem(resize.kind(), false);
                    format!("{reason}, {freeze:?}")
                }
            };
            assert_eq!(found, outcome);
            assert_eq!(*server.requests.lock().unwrap(), ["PATCH persistentvolumeclaims"]);
        }
    }
}
