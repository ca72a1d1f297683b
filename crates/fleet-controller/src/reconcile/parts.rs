//! The parts of a reconcile: observe, plan, probe, act and report.

use std::{collections::BTreeSet, ops::ControlFlow};

use fleetwright_api_types::FleetStatus;
use fleetwright_fleet_planner::{
    self as planner, Action, ActionKind, FleetPlan, Problem, view::Observed,
};
use fleetwright_fleet_state::Probe;
use fleetwright_metrics::Activity;
use fleetwright_ownership::{Error, Failure};
use fleetwright_runtime::{Attempt, Outcome, Priority};
use jiff::Timestamp;
use tokio::time::Instant;

use super::{first_start::FirstStart, tried::Tried};
use crate::{
    act::{Actor, Undone},
    context::Context,
    export,
    freshness::{CacheLag, Freshness},
    installs, observe, plan,
    probe::Prober,
    throttle::Throttle,
};

/// What a fleet keeps between reconciles. Losing it costs a read, and nothing else.
#[derive(Default)]
pub(crate) struct State {
    pub(super) lag: CacheLag,
    /// The last reconcile ended on its write to the workload, so this one must reach the status.
    pub(super) gave_way: bool,
    first_start: Option<Box<FirstStart>>,
    /// The UIDs of the Lost claims that have had their warning.
    warned: BTreeSet<String>,
    /// The fleet is left to another install, and that has been said.
    stands_back: bool,
}

impl State {
    pub(crate) fn throttle(&self) -> Option<&Throttle> {
        self.first_start.as_ref().map(|it| &it.throttle)
    }
}

/// A reconcile that is under way.
pub(super) struct Reconcile<'a> {
    context: &'a Context,
    pub(super) state: &'a mut State,
    observed: Observed,
    pub(super) freshness: Freshness,
    refused_watch: Option<Problem>,
    pub(super) tried: Tried,
    prober: Prober,
    activity: Activity<'a>,
}

impl<'a> Reconcile<'a> {
    pub(super) fn new(
        context: &'a Context,
        cached: Observed,
        refused_watch: Option<Error>,
        state: &'a mut State,
        failures: u32,
    ) -> Self {
        let is_current = state.lag.take_caught_up(&cached.versions());
        let is_whole = refused_watch.is_none() && !cached.may_hide_unlabelled();
        let key = &cached.fleet.key;
        Self {
            activity: context.metrics.begin(format!("Fleet {}/{}", key.namespace, key.name)),
            freshness: if is_current && is_whole { Freshness::Cached } else { Freshness::Outdated },
            refused_watch: refused_watch.map(|error| Problem::of(&error, true)),
            tried: Tried::after(failures),
            prober: Prober::default(),
            observed: cached,
            context,
            state,
        }
    }

    /// Reads the fleet if what is known of it is outdated. Breaks if it is not ours to work on.
    pub(super) async fn observe(&mut self) -> Result<ControlFlow<Outcome>, Error> {
        self.activity.advance();
        // Asked before a read too, since a read that is refused is reported in the status.
        let mut stands_back = self.stands_back().await?;
        if self.freshness == Freshness::Outdated && !stands_back {
            if !self.read().await? {
                return Ok(ControlFlow::Break(Outcome::Done(None)));
            }
            stands_back = self.stands_back().await?;
        }
        let fleet = &self.observed.fleet;
        if fleet.deleting || stands_back {
            return Ok(ControlFlow::Break(Outcome::Done(
                (!fleet.deleting).then_some(installs::POLL),
            )));
        }
        self.context.limiter.note(&fleet.key, fleet.unfinished_replacements());
        Ok(ControlFlow::Continue(()))
    }

    pub(super) fn plan(&mut self) -> FleetPlan {
        self.prober.forget_stale(Instant::now());
        let (problem, answers) = (self.refused_watch.clone(), &self.prober.answers);
        plan::make(self.context, &self.observed, problem, &self.tried.kinds, answers)
    }

    /// A slow member must delay no other fleet, so the place in the queue is given up for it.
    /// Requests to the API server keep the place, since the places are what bounds them.
    ///
    /// A dead leader is the slowest to answer, and must not keep clients from its successor. So the
    /// probe is dropped when a role changes, and a later round asks for it again.
    pub(super) async fn probe(&mut self, probe: Probe, plan: &FleetPlan, place: &mut Attempt<'_>) {
        let ask = self.prober.ask(probe, self.context, &self.observed, plan);
        let elected =
            place.until(|| plan::sets_roles(self.context, &self.observed, &self.tried.kinds));
        let ask = async {
            tokio::select! {
                biased;
                () = elected => Ok(()),
                asked = ask => asked,
            }
        };
        let priority = if plan.heals() { Priority::Urgent } else { Priority::Resumed };
        let asked =
            if probe.asks_members() { place.step_aside(ask, priority).await } else { ask.await };
        self.note(ActionKind::Ask(probe), asked.map_err(Into::into));
    }

    pub(super) async fn act(&mut self, action: &Action, plan: &FleetPlan) {
        let mut done = Actor::new(self.context, &self.observed).perform(action, plan).await;
        match action {
            Action::Step(step) if step.is_memory() && done.is_ok() => {
                done = self.report(plan).await.map_err(Into::into);
            }
            Action::CreateWorkload(_) if self.observed.is_new() => {
                let generation = self.observed.fleet.generation;
                self.state.first_start =
                    Some(FirstStart::of(generation, &self.context.starting).into());
            }
            Action::Step(step) if step.rolls_or_scales() => {
                [Probe::Gate, Probe::Load]
                    .into_iter()
                    .for_each(|it| self.prober.answers.forget(it));
            }
            _ => {}
        }
        if let Some(healing) = export::healing(action).filter(|_| done.is_ok()) {
            let key = &self.observed.fleet.key;
            self.context.metrics.count_healing(&key.namespace, &key.name, healing);
        }
        self.note(action.kind(), done);
    }

    /// Reports a plan that has no action, and says when the fleet is next due.
    pub(super) async fn conclude(&mut self, plan: &FleetPlan) -> Result<Outcome, Error> {
        let (changed, stored) = (self.status(plan), &self.observed.fleet.status);
        let start = &mut self.state.first_start;
        start.take_if(|it| !it.goes_on(changed.as_ref().unwrap_or(stored)));
        let wait = (start.as_mut().filter(|_| plan.problems.is_empty()))
            .and_then(|it| it.time_to_wait(stored, changed.as_ref(), Instant::now()));
        self.publish(changed.filter(|_| wait.is_none())).await?;
        Ok(plan::outcome(plan, wait))
    }

    pub(super) fn note_end(self, ended: &Result<Outcome, Error>) {
        let now = Instant::now();
        self.state.lag.note_end(ended.is_err(), now);
        if let Some(start) = &mut self.state.first_start {
            start.throttle.note_end(&self.observed, ended.as_ref().ok().copied(), now);
        }
    }

    async fn report(&mut self, plan: &FleetPlan) -> Result<(), Error> {
        self.publish(self.status(plan)).await
    }

    /// Sets the fleet's metrics, and returns its status if that has changed.
    fn status(&self, plan: &FleetPlan) -> Option<FleetStatus> {
        let Context { cache, metrics, config, .. } = self.context;
        let changed =
            planner::status(&self.observed, plan, &config.operator_namespace, Timestamp::now());
        let fleet = &self.observed.fleet;
        // First, so that an alert can fire although the status cannot be written.
        let figures = export::figures(fleet, changed.as_ref().unwrap_or(&fleet.status), plan);
        metrics.set_fleet(&fleet.key.namespace, &fleet.key.name, Some(figures));
        changed.filter(|new| !cache.gaps().hide_difference(&fleet.status, new))
    }

    async fn publish(&mut self, changed: Option<FleetStatus>) -> Result<(), Error> {
        let actor = Actor::new(self.context, &self.observed);
        actor.warn_of_lost_disks(&mut self.state.warned).await;
        if let Some(status) = &changed {
            let stored = actor.write_status(status).await?;
            let version = stored["metadata"]["resourceVersion"].as_str().unwrap_or_default();
            self.state.lag.seen.note(&self.observed.fleet.owner.uid, version);
            if let Some(start) = &mut self.state.first_start {
                start.throttle.note_status(version);
            }
        }
        Ok(())
    }

    fn note(&mut self, kind: ActionKind, done: Result<(), Undone>) {
        self.freshness = self.freshness.after(kind, done.as_ref().is_err_and(Undone::is_stale));
        self.tried.note(kind, done);
    }

    /// Returns whether the Fleet still exists. If it may not be read, that is reported.
    async fn read(&mut self) -> Result<bool, Error> {
        let Context { client, cache, config, free_names, .. } = self.context;
        let (key, watched) =
            (&self.observed.fleet.key, self.refused_watch.is_none().then_some(&self.observed));
        if watched.is_some() && free_names.confirm(client, cache, &self.observed).await {
            self.state.lag.seen = self.observed.versions();
            self.freshness = Freshness::Read;
            return Ok(true);
        }
        let started = Instant::now();
        let read = observe::read(client, key, watched, config.retain_replaced_volumes).await;
        if let Err(error @ Error { failure: Failure::Denied(_), .. }) = &read {
            let problems = vec![Problem::of(error, true)];
            self.report(&FleetPlan { problems, ..FleetPlan::default() }).await?;
        }
        let Some(observed) = read? else { return Ok(false) };
        self.state.lag.seen = observed.versions();
        self.freshness = Freshness::of_read(started.elapsed());
        if observed.fleet.generation != self.observed.fleet.generation {
            self.tried.note_new_spec();
        }
        self.observed = observed;
        Ok(true)
    }

    /// Whether the fleet is another install's to run.
    async fn stands_back(&mut self) -> Result<bool, Error> {
        let Context { installs, client, config, metrics, limiter, .. } = self.context;
        let (key, status) = (&self.observed.fleet.key, &self.observed.fleet.status);
        let named = status.operator_namespace.as_deref();
        let other = match named.filter(|it| *it != config.operator_namespace) {
            Some(other) if installs.serves(client, other, &key.namespace).await? => Some(other),
            _ => None,
        };
        if std::mem::replace(&mut self.state.stands_back, other.is_some()) != other.is_some() {
            metrics.set_standing_back(&key.namespace, &key.name, other.is_some());
            if let Some(other) = other {
                metrics.set_fleet(&key.namespace, &key.name, None);
                limiter.note(key, 0);
                Actor::new(self.context, &self.observed).warn_of_other_install(other).await;
            }
        }
        Ok(other.is_some())
    }
}

#[cfg(test)]
mod tests;
