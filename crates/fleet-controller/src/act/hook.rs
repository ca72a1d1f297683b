//! Makes a hook's Job, says what a hook has done, and writes role labels.

use fleetwright_api_types::{
    Hook, HookReason, Role, ServiceRole,
    keys::{POD_NAME_LABEL, ROLE_LABEL, SWITCHOVER_REQUESTED},
};
use fleetwright_fleet_lifecycle::render::Renderer;
use fleetwright_fleet_planner::FleetPlan;
use fleetwright_fleet_state::{HookRun, Object};
use fleetwright_ownership::{Error, Precondition};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::json;

use super::Actor;

impl Actor<'_> {
    /// It ends at the first failure, since a later label may rest on an earlier one's removal.
    pub(super) async fn set_roles(
        &self,
        roles: &[(Object, Option<Role>)],
        plan: &FleetPlan,
    ) -> Result<(), Error> {
        let successor = roles.iter().find(|(_, role)| *role == Some(Role::Leader));
        let has_leader = self.observed.pods.iter().any(|view| view.role == Some(Role::Leader));
        // A problem could keep the Services from being put back.
        if let Some((pod, _)) = successor.filter(|_| has_leader && plan.problems.is_empty()) {
            self.point_services_at(&pod.name).await;
        }
        for (Object { name, uid, .. }, role) in roles {
            let patch = json!({"metadata": {"labels": {ROLE_LABEL: role}}});
            let pod = self.fleet.child::<Pod>(name);
            self.client.patch(&pod, Precondition::same_object(uid), patch).await?;
            tracing::info!("the role of {name} is {}", role.map_or("unknown", Role::name));
        }
        Ok(())
    }

    /// Moving the label takes two writes, and kube-proxy would hold the second back for a second,
    /// with no endpoint meanwhile. So the leader's Services first select the new one by its name.
    /// That counts as drift, and the next reconcile undoes it, also after a kill.
    async fn point_services_at(&self, pod: &str) {
        let (fleet, cached) = (self.fleet, self.context.cache.companions(&self.fleet.key));
        let services = fleet.spec.iter().flat_map(|spec| &spec.services);
        for service in services.filter(|it| it.role == Some(ServiceRole::Leader)) {
            let name = format!("{}-{}", fleet.key.name, service.name);
            let live = cached.get(&("Service", name.clone()));
            let Some(live) = live.filter(|it| it.is_controlled_by(&fleet.owner)) else { continue };
            let patch = json!({"spec": {"selector": {ROLE_LABEL: null, POD_NAME_LABEL: pod}}});
            let (target, same) =
                (fleet.child::<Service>(&name), Precondition::same_object(&live.uid));
            // The labels must move whatever becomes of this.
            if let Err(error) = self.client.patch(&target, same, patch).await {
                tracing::warn!("{error}");
            }
        }
    }

    pub(super) async fn run_hook(&self, run: &HookRun, plan: &FleetPlan) -> Result<(), Error> {
        let (Ok(fleet), Some(name)) = (self.fleet.whole(), self.fleet.hook_job()) else {
            return Ok(());
        };
        let leader = plan.snapshot.as_ref().and_then(|fleet| Some(fleet.leader()?.ordinal));
        let service = (leader, self.observed.peer_count());
        if let Some(job) = Renderer::new(&fleet).hook_job(&name, run, service, Timestamp::now()) {
            self.client.create(job.target(), job.body()).await?;
            tracing::info!("created {}", job.target());
        }
        Ok(())
    }

    pub(super) async fn announce_hook(&self, run: &HookRun) {
        let member = format!("{}-{}", self.fleet.key.name, run.ordinal);
        let has_script = self.fleet.spec.as_ref().is_ok_and(|spec| spec.has_hook(run.hook));
        let cause = match run.reason {
            HookReason::Rollout => "before a restart",
            HookReason::Drain => "because of its node",
            HookReason::ScaleIn => "for a scale-in",
            HookReason::ScaleOut => "for a scale-out",
            HookReason::Replace => "for a new disk",
            HookReason::Request => "as a person asked",
        };
        let (reason, note) = match run.hook {
            Hook::Switchover => {
                ("SwitchedOver", format!("The leader handed over to {member}, {cause}."))
            }
            Hook::Leave if has_script => {
                ("MemberLeft", format!("{member} has left the service, {cause}."))
            }
            Hook::Promote => {
                ("MemberJoined", format!("{member} has joined the service, and caught up."))
            }
            Hook::Leave | Hook::Join | Hook::Status => return,
        };
        self.inform(reason, &note, &self.fleet.hook_job().unwrap_or_default()).await;
    }

    pub(super) async fn clear_switchover_request(&self, pod: &Object) -> Result<(), Error> {
        let patch = json!({"metadata": {"annotations": {SWITCHOVER_REQUESTED: null}}});
        let unchanged = Precondition::unchanged(&pod.uid, &pod.version);
        self.client.patch(&self.fleet.child::<Pod>(&pod.name), unchanged, patch).await.map(drop)
    }
}
