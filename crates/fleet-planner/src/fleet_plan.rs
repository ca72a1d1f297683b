//! Everything that a fleet needs, in order, and the first piece of it that can be done.

use fleetwright_api_types::{CapacityStatus, CredentialStatus, DeletionPolicy, Duration, Fleet};
use fleetwright_capacity::Recommendation;
use fleetwright_fleet_lifecycle::{
    deployment, first_replicas,
    render::{Renderer, RestartMarks},
};
use fleetwright_fleet_state::{Deployment, Freeze, Next, Policy, Snapshot, Workload};
use fleetwright_ownership::{Error, Failure, Standing};
use jiff::Timestamp;

use crate::{
    BackupOutcome, Facts, Problem,
    action::{Action, ActionKind},
    adoption::{self, Hurdle},
    bucket, capacity, claim_templates, companions, config_maps, credentials, disks,
    member_plan::{MemberPlan, plan_members},
    resync::needs_resync,
    routes,
    schema::CRD_OUTDATED,
    snapshot::{self, Sources},
    view::{WorkloadKind, WorkloadView},
    volumes,
};

#[derive(Debug, Default)]
pub struct FleetPlan {
    pub action: Option<Action>,
    pub problems: Vec<Problem>,
    /// Both are absent while the fleet has no workload of its own, and the first for a Deployment.
    pub snapshot: Option<Snapshot>,
    pub members: Option<MemberPlan>,
    /// What the workload's template is to be rendered with.
    pub marks: RestartMarks,
    pub backups: BackupOutcome,
    /// Absent where it was not planned, or the spec has no `capacity`.
    pub capacity: Option<CapacityStatus>,
    pub routes: Option<fleetwright_routes::Plan>,
    /// Absent where they were not planned.
    pub credentials: Option<Vec<CredentialStatus>>,
    /// When it may change by time alone.
    pub requeue_at: Option<Timestamp>,
}

impl FleetPlan {
    pub fn of(facts: &Facts) -> Self {
        let failures = facts.tried.values().flatten();
        let problems = facts.problems.iter().chain(failures).cloned().collect();
        let mut builder = Builder { facts, plan: Self { problems, ..Self::default() } };
        builder.build();
        // An outdated CRD can be the cause of any other problem.
        builder.plan.problems.sort_by_key(|problem| problem.reason != CRD_OUTDATED);
        Self { requeue_at: facts.clock.requeue_at(), ..builder.plan }
    }

    /// Whether it repairs a member, or follows an election, and so goes before other fleets' work.
    pub fn heals(&self) -> bool {
        matches!(self.action, Some(Action::SetRoles(_)))
            || self.members.as_ref().is_some_and(MemberPlan::heals)
    }
}

struct Builder<'a> {
    facts: &'a Facts<'a>,
    plan: FleetPlan,
}

impl Builder<'_> {
    fn build(&mut self) {
        let observed = self.facts.observed;
        // These three guard data, so they hold even while the fleet is paused or invalid.
        self.keep_volumes();
        let off_policy = disks::off_policy(observed);
        let would_destroy = observed.fleet.deletion_policy == DeletionPolicy::Delete
            && self.plan.problems.iter().any(|it| it.reason == volumes::CANNOT_KEEP);
        if !off_policy.is_empty() && self.freeze() < Freeze::Disks && !would_destroy {
            self.offer(Action::SetDeletionPolicy(off_policy));
        }
        if observed.stashed {
            self.offer(Action::FinishRecreation);
        }
        if !observed.unlabelled.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Action::Label(observed.unlabelled.clone()));
        }
        match &observed.fleet.whole() {
            Err(cause) => self.plan.problems.insert(0, Problem::invalid(cause)),
            Ok(_) if observed.stashed => {}
            Ok(fleet) => {
                self.bucket();
                match adoption::hurdle(observed, fleet) {
                    None => self.manage(fleet),
                    Some(Hurdle::Problem(problem)) => self.plan.problems.insert(0, problem),
                    Some(_) if observed.fleet.paused || self.freeze() > Freeze::Nothing => {}
                    Some(Hurdle::TakeOver) => self.offer(Action::Adopt),
                }
            }
        }
    }

    fn keep_volumes(&mut self) {
        let Facts { observed, ref surroundings, config, .. } = *self.facts;
        let keep_for = volumes::keep_for(&observed.fleet, config);
        let refusal = surroundings.volumes_refused.as_ref();
        if keep_for > Duration::default() && !observed.claims.is_empty() {
            self.plan.problems.extend(refusal.map(volumes::cannot_keep));
        }
        let changes = volumes::changes(observed, &surroundings.volumes, keep_for, self.freeze());
        if !changes.is_empty() && refusal.is_none() {
            self.offer(Action::KeepVolumes(changes));
        }
    }

    fn manage(&mut self, fleet: &Fleet) {
        if self.is_open_to(ActionKind::Companions) {
            self.companions(fleet);
        }
        self.plan.problems.extend(disks::conflict(self.facts.observed));
        self.plan.problems.extend(claim_templates::conflict(self.facts.observed));
        self.copy_config_maps(fleet);
        self.plan.problems.extend(claim_templates::superseded_rollout(
            self.facts.observed,
            fleet,
            &self.plan.marks,
        ));
        self.workload(fleet);
        self.delete_copies(fleet);
        let writes = self.plan.backups.plan_backups(self.facts, fleet);
        if !writes.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Action::Backups(writes));
        }
        self.routes(fleet);
        self.scale_by_load();
        self.credentials(fleet);
    }

    /// They come last and raise no problem, so that they hold nothing else up.
    fn credentials(&mut self, fleet: &Fleet) {
        let plan = credentials::plan(self.facts, fleet, self.plan.snapshot.as_ref(), self.freeze());
        if let Some(work) = plan.work {
            self.offer(Action::Credential(work.into()));
        }
        self.plan.credentials = Some(plan.status);
    }

    fn routes(&mut self, fleet: &Fleet) {
        let mut plan = routes::plan(self.facts, &fleet.spec);
        if !plan.writes.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Action::Routes(std::mem::take(&mut plan.writes)));
        }
        self.plan.routes = Some(plan);
    }

    fn scale_by_load(&mut self) {
        let rests = |plan: &MemberPlan| plan.next == Next::Rest && plan.notes.is_empty();
        let is_at_rest = self.plan.members.as_ref().is_some_and(rests)
            && self.freeze() == Freeze::Nothing
            && !self.facts.observed.fleet.paused;
        match capacity::recommend(self.facts, is_at_rest) {
            Ok(Some(Recommendation { status, scale_to })) => {
                if let Some((replicas, why)) = scale_to.zip(status.message.clone()) {
                    self.offer(Action::Scale(replicas, why));
                }
                self.plan.capacity = Some(status);
            }
            Ok(None) => {}
            Err(probe) => self.offer(Action::Ask(probe)),
        }
    }

    /// Returns whether members may start.
    fn restore(&mut self, fleet: &Fleet) -> bool {
        let freeze = self.freeze();
        let (writes, hold) = self.plan.backups.plan_restore(self.facts, fleet, freeze);
        if !writes.is_empty() {
            self.offer(Action::Restore(writes));
        }
        hold.map(|problem| self.plan.problems.push(problem)).is_none()
    }

    fn copy_config_maps(&mut self, fleet: &Fleet) {
        let Facts { observed, ref companions, ref surroundings, .. } = *self.facts;
        let (digests, no_marks) = (&surroundings.config_maps, RestartMarks::default());
        let live = observed.workload.as_ref().map_or(&no_marks, |live| &live.marks);
        self.plan.marks = live.following(fleet.spec.restart_on(), digests);
        self.plan.problems.extend(config_maps::missing(&observed.fleet, digests, live));
        if let Some((name, digest)) =
            config_maps::to_copy(&Renderer::new(fleet), digests, companions)
            && self.freeze() < Freeze::Workload
        {
            self.offer(Action::CopyConfigMap(name, digest));
        }
    }

    fn delete_copies(&mut self, fleet: &Fleet) {
        let Facts { observed, ref companions, .. } = *self.facts;
        if self.plan.members.as_ref().is_some_and(|plan| plan.next == Next::Rest) {
            let (renderer, marks) = (Renderer::new(fleet), &self.plan.marks);
            let unused = config_maps::unused(&renderer, &observed.fleet, marks, companions);
            if !unused.is_empty() && !observed.fleet.paused && self.freeze() < Freeze::Workload {
                self.offer(Action::DeleteCopies(unused));
            }
        }
    }

    fn offer(&mut self, action: Action) {
        if self.is_open_to(action.kind()) {
            self.plan.action = Some(action);
        }
    }

    fn is_open_to(&self, kind: ActionKind) -> bool {
        self.plan.action.is_none() && !self.facts.tried.contains_key(&kind)
    }

    fn freeze(&self) -> Freeze {
        self.plan.problems.iter().map(|problem| problem.freeze).max().unwrap_or_default()
    }

    fn bucket(&mut self) {
        if self.facts.tried.contains_key(&ActionKind::Reserve) {
            return;
        }
        match bucket::next(self.facts.observed, &self.facts.reservations) {
            Ok(Some(place)) if self.freeze() < Freeze::Disks => self.offer(Action::Reserve(place)),
            Ok(_) => {}
            Err(problem) => self.plan.problems.push(problem),
        }
    }

    fn companions(&mut self, fleet: &Fleet) {
        let Facts { observed, ref companions, config, .. } = *self.facts;
        let writes = companions::writes(fleet, observed, companions, &config.operator_namespace);
        if !writes.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Action::Companions(writes));
        }
    }

    fn workload(&mut self, fleet: &Fleet) {
        let Facts { observed, config, clock, .. } = *self.facts;
        let policy = snapshot::policy(&fleet.spec, observed, config, clock.now());
        let policy = Policy { freeze: self.freeze(), room: capacity::room(self.facts), ..policy };
        let Some(live) = observed.workload.as_deref() else {
            if self.restore(fleet) {
                self.create(&policy);
            }
            return;
        };
        let manifest = Renderer::new(fleet).workload(&self.plan.marks);
        let failure = match manifest.standing(Some(&live.footprint)) {
            Standing::Foreign(whose) => Failure::NotOurs(whose),
            Standing::Leaving => Failure::Leaving,
            standing => {
                self.steer(fleet, live, standing == Standing::Settled, policy);
                self.restore(fleet);
                return;
            }
        };
        let error = Error::new("apply", manifest.target(), failure);
        self.plan.problems.insert(0, Problem::of(&error, false));
    }

    fn create(&mut self, policy: &Policy) {
        let observed = self.facts.observed;
        let live = observed.pods.iter().filter(|view| view.pod.termination.is_none());
        let running = live.filter_map(|view| view.ordinal(&observed.fleet.key.name)).max();
        let running =
            running.map_or(0, |top| top.saturating_add(1).min(fleetwright_api_types::MAX_REPLICAS));
        let kept = snapshot::kept_disks(observed, 0..policy.replicas);
        if !policy.paused && policy.freeze == Freeze::Nothing {
            // A member that has not joined, or has left, must not start.
            let listed = observed.joined_by_hooks().filter(|_| policy.replicas > 0 && running == 0);
            let replicas =
                listed.unwrap_or_else(|| first_replicas(policy.replicas, &kept, running));
            self.offer(Action::CreateWorkload(replicas));
        }
    }

    fn steer(&mut self, whole: &Fleet, live: &WorkloadView, applied: bool, policy: Policy) {
        let Facts {
            observed, ref surroundings, answers, config, clock, at_replacement_limit, ..
        } = *self.facts;
        let sources = Sources { observed, surroundings, answers, config, now: clock.now() };
        let plan = match &live.kind {
            WorkloadKind::Deployment(workload) => {
                let workload = Deployment {
                    applied,
                    admission: sources.admission(),
                    on_old_bucket: snapshot::on_old_bucket(observed),
                    ..workload.clone()
                };
                let pods: Vec<_> =
                    observed.members().map(|it| it.pod_of(&observed.fleet, &[])).collect();
                MemberPlan::without_healing(deployment::plan(&workload, &pods, &policy, clock))
            }
            WorkloadKind::StatefulSet { workload, .. } => {
                // The new template would mount disks that the members do not have yet.
                let applied = applied || policy.disks < whole.spec.disks.len();
                let workload = Workload { applied, ..workload.clone() };
                let fleet = Snapshot {
                    at_replacement_limit,
                    ..snapshot::snapshot(sources, policy, workload)
                };
                let mut plan = plan_members(&fleet, clock);
                if self.facts.tried.contains_key(&ActionKind::Step) {
                    plan.withhold_step(&fleet.memory);
                }
                let labels = fleetwright_hooks::relabel(&fleet);
                if !labels.is_empty() {
                    self.offer(Action::SetRoles(labels));
                }
                self.set_budget(whole, &plan);
                self.size_disks(live, &fleet, &plan);
                if needs_resync(&fleet, live.resynced_at, clock) {
                    self.offer(Action::Resync);
                }
                self.plan.snapshot = Some(fleet);
                plan
            }
        };
        // Healing asks first, or a step of the lifecycle that keeps failing would starve it.
        for probe in plan.notes.values().filter_map(|note| note.wait.probe()) {
            self.offer(Action::Ask(probe));
        }
        // Kubernetes must see the budget open before it allows an eviction. That enqueues the fleet.
        let awaits_budget = self.facts.tried.contains_key(&ActionKind::Budget);
        match &plan.next {
            Next::Step(step) if step.evicts() && awaits_budget => {}
            Next::Step(step) => self.offer(Action::Step(step.clone())),
            Next::Wait(wait) => wait.probe().into_iter().for_each(|it| self.offer(Action::Ask(it))),
            Next::Rest => {}
        }
        if let Some(probe) = plan.eviction.as_ref().and_then(|it| it.as_ref().err()?.probe()) {
            self.offer(Action::Ask(probe));
        }
        self.plan.members = Some(plan);
    }

    fn set_budget(&mut self, fleet: &Fleet, plan: &MemberPlan) {
        let is_open = match &plan.eviction {
            None => return,
            Some(_) if matches!(&plan.next, Next::Step(step) if step.evicts()) => true,
            // The operator's own next step may be an eviction, so the budget stays as it is.
            Some(_) if plan.waits().any(|wait| wait.probe().is_some()) => return,
            Some(Err(wait)) if wait.probe().is_some() => return,
            Some(verdict) => verdict.is_ok(),
        };
        let budget = Renderer::new(fleet).budget(is_open);
        let live = companions::find(&self.facts.companions, budget.target());
        if budget.standing(live) == Standing::Outdated && self.freeze() < Freeze::Disks {
            self.offer(Action::SetBudget(budget.into(), live.cloned()));
        }
    }

    fn size_disks(&mut self, live: &WorkloadView, fleet: &Snapshot, plan: &MemberPlan) {
        let sizing = disks::sizing(self.facts.observed);
        self.plan.problems.extend(sizing.problem);
        let is_held = fleet.policy.paused || fleet.policy.freeze >= Freeze::Workload;
        if !sizing.resize.is_empty() && !is_held {
            self.offer(Action::Resize(sizing.resize));
        }
        match claim_templates::change(self.facts.observed, fleet, &plan.next, sizing.all_fit) {
            // Another's finalizer would keep the old StatefulSet in place, making no Pods.
            Some(_) if live.has_finalizers && !fleet.new_disks.is_empty() => {
                let name = &self.facts.observed.fleet.key.name;
                self.plan.problems.push(claim_templates::held_by_finalizer(name));
            }
            Some(wanted) if !live.has_finalizers && fleet.policy.freeze < Freeze::Disks => {
                self.offer(Action::BeginRecreation(wanted));
            }
            _ => {}
        }
    }
}
