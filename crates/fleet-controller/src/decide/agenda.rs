//! Everything that a fleet needs, in order, and the first piece of it that can be done.

use std::collections::BTreeMap;

use fleetwright_api_types::{DeletionPolicy, Duration, Fleet, Quantity};
use fleetwright_fleet_lifecycle::{
    deployment, first_replicas,
    render::{Companion, Renderer, RestartMarks},
};
use fleetwright_fleet_state::{
    Clock, Freeze, Next, Object, Policy, Probe, Snapshot, Step, Workload,
};
use fleetwright_ownership::{Error, Failure, Footprint, Standing};
use jiff::Timestamp;

use super::{
    Problem,
    adoption::{self, Hurdle},
    bucket, disks,
    plan::{Plan, plan},
    schema::CRD_OUTDATED,
    snapshot::{self, Sources},
    volumes,
};
use crate::{
    Config,
    observe::{Companions, Observed, Reservation, Stray, Surroundings, WorkloadKind, WorkloadView},
    probe::Answers,
};

/// One piece of work.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Work {
    KeepVolumes(Vec<volumes::Change>),
    /// Makes these claims follow `deletionPolicy`.
    SetDeletionPolicy(Vec<Object>),
    FinishRecreation,
    /// Gives the fleet's label to these Pods and claims.
    Label(Vec<Stray>),
    Reserve(bucket::Task),
    /// Judges the foreign workload of the Fleet's name, and takes it over.
    Adopt,
    /// Each with what the cache has of it.
    Companions(Vec<(Companion, Option<Footprint>)>),
    /// Creates the workload with this many replicas.
    CreateWorkload(i32),
    Resize(Vec<(Object, Quantity)>),
    /// Gives the StatefulSet the claim sizes in the spec, which it cannot take in place.
    BeginRecreation,
    Ask(Probe),
    Step(Step),
}

/// The kinds of work. Each is tried once in a turn, so that one that fails holds up no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Chore {
    KeepVolumes,
    DeletionPolicy,
    FinishRecreation,
    Label,
    Reserve,
    Adopt,
    Companions,
    Workload,
    Resize,
    BeginRecreation,
    Ask(Probe),
    Step,
}

impl Work {
    pub(crate) fn chore(&self) -> Chore {
        match self {
            Self::KeepVolumes(_) => Chore::KeepVolumes,
            Self::SetDeletionPolicy(_) => Chore::DeletionPolicy,
            Self::FinishRecreation => Chore::FinishRecreation,
            Self::Label(_) => Chore::Label,
            Self::Reserve(_) => Chore::Reserve,
            Self::Adopt => Chore::Adopt,
            Self::Companions(_) => Chore::Companions,
            Self::CreateWorkload(_) | Self::Step(Step::ApplyWorkload) => Chore::Workload,
            Self::Resize(_) => Chore::Resize,
            Self::BeginRecreation => Chore::BeginRecreation,
            Self::Ask(probe) => Chore::Ask(*probe),
            Self::Step(_) => Chore::Step,
        }
    }
}

/// All that a decision rests on.
pub(crate) struct Facts<'a> {
    pub(crate) observed: &'a Observed,
    pub(crate) companions: Companions,
    pub(crate) surroundings: Surroundings,
    /// The reservations that [`bucket::concerns`] the fleet.
    pub(crate) reservations: Vec<Reservation>,
    pub(crate) answers: &'a Answers,
    pub(crate) brake_on: bool,
    /// Problems of the operator as a whole.
    pub(crate) problems: Vec<Problem>,
    /// The chores that are over for this turn, and the problem of each that failed.
    pub(crate) tried: &'a BTreeMap<Chore, Option<Problem>>,
    pub(crate) config: &'a Config,
    pub(crate) clock: &'a Clock,
}

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    pub(crate) work: Option<Work>,
    pub(crate) problems: Vec<Problem>,
    /// Both are absent while the fleet has no workload of its own, and the first for a Deployment.
    pub(crate) snapshot: Option<Snapshot>,
    pub(crate) plan: Option<Plan>,
    /// When it may change by time alone.
    pub(crate) alarm: Option<Timestamp>,
}

impl Agenda {
    pub(crate) fn of(facts: &Facts) -> Self {
        let failures = facts.tried.values().flatten();
        let problems = facts.problems.iter().chain(failures).cloned().collect();
        let mut builder = Builder { facts, agenda: Self { problems, ..Self::default() } };
        builder.build();
        // An outdated CRD can be the cause of any other problem.
        builder.agenda.problems.sort_by_key(|problem| problem.reason != CRD_OUTDATED);
        Self { alarm: facts.clock.alarm(), ..builder.agenda }
    }

    pub(crate) fn heals(&self) -> bool {
        self.plan.as_ref().is_some_and(Plan::heals)
    }
}

struct Builder<'a> {
    facts: &'a Facts<'a>,
    agenda: Agenda,
}

impl Builder<'_> {
    fn build(&mut self) {
        let observed = self.facts.observed;
        // These three guard data, so they hold even while the fleet is paused or invalid.
        self.keep_volumes();
        let off_policy = disks::off_policy(observed);
        let would_destroy = observed.fleet.deletion_policy == DeletionPolicy::Delete
            && self.agenda.problems.iter().any(|it| it.reason == volumes::CANNOT_KEEP);
        if !off_policy.is_empty() && self.freeze() < Freeze::Disks && !would_destroy {
            self.offer(Work::SetDeletionPolicy(off_policy));
        }
        if observed.stashed {
            self.offer(Work::FinishRecreation);
        }
        if !observed.strays.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Work::Label(observed.strays.clone()));
        }
        match &observed.fleet.whole() {
            Err(cause) => self.agenda.problems.insert(0, Problem::invalid(cause)),
            Ok(_) if observed.stashed => {}
            Ok(fleet) => {
                self.bucket();
                match adoption::hurdle(observed, fleet) {
                    None => self.manage(fleet),
                    Some(Hurdle::Problem(problem)) => self.agenda.problems.insert(0, problem),
                    Some(_) if observed.fleet.paused || self.freeze() > Freeze::Nothing => {}
                    Some(Hurdle::TakeOver) => self.offer(Work::Adopt),
                }
            }
        }
    }

    fn keep_volumes(&mut self) {
        let Facts { observed, ref surroundings, config, .. } = *self.facts;
        let keep_for = volumes::keep_for(&observed.fleet, config);
        let refusal = surroundings.volumes_refused.as_ref();
        if keep_for > Duration::default() {
            self.agenda.problems.extend(volumes::unwatched(observed, refusal));
        }
        let changes = volumes::changes(observed, &surroundings.volumes, keep_for, self.freeze());
        if !changes.is_empty() && refusal.is_none() {
            self.offer(Work::KeepVolumes(changes));
        }
    }

    fn manage(&mut self, fleet: &Fleet) {
        if self.is_open_to(Chore::Companions) {
            self.companions(fleet);
        }
        self.agenda.problems.extend(disks::conflict(self.facts.observed));
        self.workload(fleet);
    }

    fn offer(&mut self, work: Work) {
        if self.is_open_to(work.chore()) {
            self.agenda.work = Some(work);
        }
    }

    fn is_open_to(&self, chore: Chore) -> bool {
        self.agenda.work.is_none() && !self.facts.tried.contains_key(&chore)
    }

    fn freeze(&self) -> Freeze {
        self.agenda.problems.iter().map(|problem| problem.freeze).max().unwrap_or_default()
    }

    fn bucket(&mut self) {
        if self.facts.tried.contains_key(&Chore::Reserve) {
            return;
        }
        match bucket::next(self.facts.observed, &self.facts.reservations) {
            Ok(Some(task)) if self.freeze() < Freeze::Disks => self.offer(Work::Reserve(task)),
            Ok(_) => {}
            Err(problem) => self.agenda.problems.push(problem),
        }
    }

    fn companions(&mut self, fleet: &Fleet) {
        let owner = &self.facts.observed.fleet.owner;
        let needs_write = |companion: Companion| {
            let target = companion.target();
            let id = |(kind, name): &(&str, String)| {
                *kind == target.resource.kind && *name == target.name
            };
            let live = self.facts.companions.iter().find(|(it, _)| id(it)).map(|(_, live)| &**live);
            let needed = match &companion {
                Companion::Wanted(manifest) => manifest.standing(live) != Standing::Settled,
                Companion::Unwanted(_) => live.is_some_and(|live| live.is_controlled_by(owner)),
            };
            needed.then(|| (companion, live.cloned()))
        };
        let all = Renderer::new(fleet).companions(&self.facts.config.operator_namespace);
        let writes: Vec<_> = all.into_iter().filter_map(needs_write).collect();
        if !writes.is_empty() && self.freeze() < Freeze::Disks {
            self.offer(Work::Companions(writes));
        }
    }

    fn workload(&mut self, fleet: &Fleet) {
        let Facts { observed, config, clock, .. } = *self.facts;
        let live = observed.workload.as_deref();
        let no_marks = RestartMarks::default();
        let manifest = Renderer::new(fleet).workload(live.map_or(&no_marks, |live| &live.marks));
        let standing = manifest.standing(live.map(|live| &live.footprint));
        let policy = snapshot::policy(&fleet.spec, observed, config, clock.now());
        let policy = Policy { freeze: self.freeze(), ..policy };
        let failure = match (standing, live) {
            (Standing::Foreign(whose), _) => Failure::NotOurs(whose),
            (Standing::Leaving, _) => Failure::Leaving,
            (standing, Some(live)) => {
                return self.steer(live, standing == Standing::Settled, policy);
            }
            (_, None) => return self.create(&policy),
        };
        let error = Error { verb: "apply", object: manifest.target().to_string(), failure };
        self.agenda.problems.insert(0, Problem::of(&error, false));
    }

    fn create(&mut self, policy: &Policy) {
        let observed = self.facts.observed;
        let live = observed.pods.iter().filter(|view| view.pod.termination.is_none());
        let running = live.filter_map(|view| view.ordinal(&observed.fleet.key.name)).max();
        let running =
            running.map_or(0, |top| top.saturating_add(1).min(fleetwright_api_types::MAX_REPLICAS));
        let kept = snapshot::kept_disks(observed, 0..policy.replicas);
        if !policy.paused && policy.freeze == Freeze::Nothing {
            self.offer(Work::CreateWorkload(first_replicas(policy.replicas, &kept, running)));
        }
    }

    fn steer(&mut self, live: &WorkloadView, applied: bool, policy: Policy) {
        let Facts { observed, ref surroundings, answers, config, clock, brake_on, .. } =
            *self.facts;
        let sources = Sources { observed, surroundings, answers, config };
        let plan = match &live.kind {
            WorkloadKind::Deployment(workload) => {
                let workload = deployment::Deployment {
                    applied,
                    admission: sources.admission(),
                    on_old_bucket: snapshot::on_old_bucket(observed),
                    ..workload.clone()
                };
                let pods: Vec<_> =
                    observed.members().map(|it| it.pod_of(&observed.fleet, &[])).collect();
                Plan::without_healing(deployment::plan(&workload, &pods, &policy, clock))
            }
            WorkloadKind::StatefulSet { workload, .. } => {
                let workload = Workload { applied, ..workload.clone() };
                let fleet = Snapshot { brake_on, ..snapshot::snapshot(sources, policy, workload) };
                let mut plan = plan(&fleet, clock);
                if self.facts.tried.contains_key(&Chore::Step) {
                    plan.withhold_step(&fleet.memory);
                }
                self.size_disks(live, &fleet, &plan);
                self.agenda.snapshot = Some(fleet);
                plan
            }
        };
        // Healing asks first, or a step of the lifecycle that keeps failing would starve it.
        for probe in plan.notes.values().filter_map(|note| note.wait.probe()) {
            self.offer(Work::Ask(probe));
        }
        match &plan.next {
            Next::Step(step) => self.offer(Work::Step(step.clone())),
            Next::Wait(wait) => wait.probe().into_iter().for_each(|it| self.offer(Work::Ask(it))),
            Next::Rest => {}
        }
        self.agenda.plan = Some(plan);
    }

    fn size_disks(&mut self, live: &WorkloadView, fleet: &Snapshot, plan: &Plan) {
        let sizing = disks::sizing(self.facts.observed);
        self.agenda.problems.extend(sizing.problem);
        if fleet.policy.paused || fleet.policy.freeze >= Freeze::Workload {
            return;
        }
        if !sizing.resize.is_empty() {
            self.offer(Work::Resize(sizing.resize));
        }
        // A new StatefulSet knows only its newest revision, and another's finalizer would keep
        // the old one in place, making no Pods.
        let Workload { applied, observed, current_revision, update_revision, .. } = &fleet.workload;
        let one_revision = *applied && *observed && current_revision == update_revision;
        let idle = matches!(plan.next, Next::Rest | Next::Wait(_) | Next::Step(Step::Scale(_)))
            && fleet.memory.rollout.is_none()
            && fleet.leaving.is_empty();
        if sizing.templates_lag && one_revision && idle && !live.has_finalizers {
            self.offer(Work::BeginRecreation);
        }
    }
}
