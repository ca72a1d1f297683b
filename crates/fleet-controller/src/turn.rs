//! One turn of one fleet: observe, decide and act until there is nothing to do, then say why.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fleetwright_fleet_planner as planner;
use fleetwright_fleet_planner::{
    Action, ActionKind, Answers, Facts, FleetPlan, Problem,
    view::{Key, Observed, Versions},
};
use fleetwright_fleet_state::{Clock, Probe};
use fleetwright_metrics::Activity;
use fleetwright_ownership::{Error, Failure};
use jiff::Timestamp;
use tokio::{
    sync::{Notify, SemaphorePermit},
    time::Instant,
};

use crate::{
    Context,
    act::{Actor, Undone},
    export, installs,
    observe::{self, Coverage},
    probe::Prober,
    requeue, worker,
};

/// Bounds a turn, so that a fleet that fights another writer gives way and backs off.
const MOST_ROUNDS: usize = 40;
/// A read that took longer than this says too little about now to stop or delete anything.
const SLOWEST_READ: Duration = Duration::from_secs(10);
/// How long after a turn the next one waits for the watches to catch up, before it reads instead.
const WATCH_LAG: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const SLOWEST_RETRY: Duration = Duration::from_secs(15);
/// After this many turns with a problem, about a minute, it is no longer expected to pass.
const PERSISTENT_AFTER: u32 = 9;

/// What a fleet's task keeps between turns. Losing it costs a read, and nothing else.
#[derive(Default)]
pub(crate) struct Session {
    /// What the cache must have caught up with before it is believed again.
    seen: Versions,
    /// Until when it is worth waiting for that.
    awaited_until: Option<Instant>,
    /// Turns in a row that ended with a problem, and when the next such turn counts.
    troubled: u32,
    retry_at: Option<Instant>,
    /// A write may have happened without our knowing.
    in_doubt: bool,
    /// The last turn ended on its write to the workload, so this one must get as far as the status.
    gave_way: bool,
    /// The UIDs of the Lost claims that have had their warning.
    warned: BTreeSet<String>,
    /// The fleet is left to another install, and that has been said.
    stands_back: bool,
}

/// How recently the fleet was read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Cached,
    /// Read in this turn, with other requests since.
    Read,
    /// Read just now.
    Fresh,
}

struct Turn<'a> {
    context: &'a Context,
    key: &'a Key,
    session: &'a mut Session,
    slot: Option<SemaphorePermit<'a>>,
    observed: Observed,
    evidence: Evidence,
    problems: Vec<Problem>,
    tried: BTreeMap<ActionKind, Option<Problem>>,
    prober: Prober,
    activity: Activity<'a>,
}

/// Returns how long until the next turn, if no watch calls for one sooner.
pub(crate) async fn take(
    context: &Context,
    key: &Key,
    session: &mut Session,
    slot: Option<SemaphorePermit<'_>>,
) -> Option<Duration> {
    let started = Instant::now();
    let problems = match context.cache.coverage(&key.namespace) {
        Coverage::Pending => return None,
        Coverage::Complete => Vec::new(),
        Coverage::Refused(error) => vec![Problem::of(&error, true)],
    };
    let observed = context.cache.observe(key)?;
    if let Some(pause) = session.pause_for_watches(context, &observed) {
        return Some(pause);
    }
    let mut turn = Turn {
        observed,
        evidence: Evidence::Cached,
        tried: BTreeMap::new(),
        prober: Prober::default(),
        activity: context.metrics.begin(format!("Fleet {}/{}", key.namespace, key.name)),
        context,
        key,
        session,
        slot,
        problems,
    };
    let outcome = turn.run().await;
    let failed = outcome.is_err() || turn.tried.values().any(Option::is_some);
    context.metrics.reconciled("Fleet", started.elapsed(), failed);
    drop(turn);
    session.in_doubt = outcome.is_err();
    session.awaited_until = Some(Instant::now() + WATCH_LAG);
    match outcome {
        Ok(Ending { alarm, troubled: false }) => {
            (session.troubled, session.retry_at) = (0, None);
            alarm
        }
        Ok(Ending { alarm, .. }) => Some(session.back_off().min(alarm.unwrap_or(Duration::MAX))),
        Err(error) => {
            tracing::warn!("{error}; trying again");
            Some(session.back_off())
        }
    }
}

/// Follows the cache while a fleet waits for its turn, since trouble can begin during that wait.
pub(crate) async fn until_healing_is_due(context: &Context, key: &Key, bell: &Notify) {
    let look = || context.cache.observe(key).map(|cached| Outlook::of(context, &cached));
    while let Some(Outlook { heals: false, alarm }) = look() {
        worker::wait(bell, alarm).await;
    }
}

/// Whether the cache shows healing to be due, and when that may change by time alone.
struct Outlook {
    heals: bool,
    alarm: Option<Duration>,
}

impl Outlook {
    fn of(context: &Context, cached: &Observed) -> Self {
        // Companions are costly to render, and have no bearing on the plan.
        let skipped = BTreeMap::from([(ActionKind::Companions, None)]);
        let plan = plan(context, cached, &[], &skipped, &Answers::default());
        Self { heals: plan.heals(), alarm: requeue::after(&plan) }
    }
}

fn plan(
    Context { cache, limiter, config, .. }: &Context,
    observed: &Observed,
    problems: &[Problem],
    tried: &BTreeMap<ActionKind, Option<Problem>>,
    answers: &Answers,
) -> FleetPlan {
    FleetPlan::of(&Facts {
        observed,
        companions: cache.companions(&observed.fleet.key),
        surroundings: cache.surroundings(observed),
        reservations: match observed.fleet.bucket() {
            Some(own) => cache.reservations(|it| planner::bucket::concerns(it, &own)),
            None => Vec::new(),
        },
        answers,
        at_replacement_limit: limiter.is_on() || !cache.knows_all_fleets(),
        problems: observe::crd_problem(cache).into_iter().chain(problems.to_vec()).collect(),
        tried,
        config,
        clock: &Clock::at(Timestamp::now()),
    })
}

impl Session {
    pub(crate) fn is_troubled(&self) -> bool {
        self.troubled > 0
    }

    /// An event that is owed will bring a turn that needs no read. Healing does not wait for it.
    fn pause_for_watches(&self, context: &Context, cached: &Observed) -> Option<Duration> {
        let left = self.awaited_until?.checked_duration_since(Instant::now())?;
        if !cached.versions().lags_behind(&self.seen) {
            return None;
        }
        let Outlook { heals, alarm } = Outlook::of(context, cached);
        (!heals).then(|| left.min(alarm.unwrap_or(left)))
    }

    /// Turns that a watch brings forward do not count, so a busy fleet does not escalate sooner.
    fn back_off(&mut self) -> Duration {
        let now = Instant::now();
        let retry_at = self.retry_at.filter(|at| *at > now).unwrap_or_else(|| {
            self.troubled += 1;
            now + FIRST_RETRY.saturating_mul(1 << (self.troubled - 1).min(16)).min(SLOWEST_RETRY)
        });
        self.retry_at = Some(retry_at);
        retry_at - now
    }
}

#[derive(Default)]
struct Ending {
    alarm: Option<Duration>,
    troubled: bool,
}

impl Turn<'_> {
    async fn run(&mut self) -> Result<Ending, Error> {
        let caught_up = self.observed.versions().has_caught_up_with(&self.session.seen);
        let mut must_read = !caught_up || self.session.in_doubt || !self.problems.is_empty();
        must_read |= self.observed.may_hide_unlabelled();
        self.session.seen = Versions::default();
        let gave_way = std::mem::take(&mut self.session.gave_way);
        for _ in 0..MOST_ROUNDS {
            self.activity.advance();
            // Asked before a read too, since a read that is refused is reported in the status.
            let mut stands_back = self.stands_back().await?;
            if must_read && !stands_back {
                if !self.read().await? {
                    return Ok(Ending::default());
                }
                stands_back = self.stands_back().await?;
            }
            if self.observed.fleet.deleting {
                return Ok(Ending::default());
            }
            if stands_back {
                return Ok(Ending { alarm: Some(installs::POLL), troubled: false });
            }
            self.context.limiter.note(self.key, self.observed.fleet.unfinished_replacements());
            let plan = self.decide();
            must_read = match &plan.action {
                Some(Action::Ask(probe)) => self.ask(*probe, &plan).await,
                Some(action) if self.evidence < evidence_for(action) => true,
                Some(action)
                    if action.kind() == ActionKind::Workload && plan.problems.is_empty() =>
                {
                    self.perform(action, &plan).await;
                    // Kubernetes is next. Its answer brings a turn, behind the fleets that wait.
                    if self.tried.get(&ActionKind::Workload) == Some(&None) && !gave_way {
                        self.session.gave_way = true;
                        return Ok(Ending { alarm: Some(requeue::POLL), troubled: false });
                    }
                    true
                }
                Some(action) => self.perform(action, &plan).await,
                None => match self.report(&plan).await {
                    Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => true,
                    reported => {
                        let (alarm, troubled) = (requeue::after(&plan), !plan.problems.is_empty());
                        return reported.map(|()| Ending { alarm, troubled });
                    }
                },
            };
        }
        Err(Error { verb: "settle", object: "the fleet".into(), failure: Failure::Stale })
    }

    /// Whether the fleet is another install's to run.
    async fn stands_back(&mut self) -> Result<bool, Error> {
        let (Context { installs, writer, config, metrics, limiter, .. }, key) =
            (self.context, self.key);
        let named = self.observed.fleet.status.operator_namespace.as_deref();
        let other = match named.filter(|it| *it != config.operator_namespace) {
            Some(other) if installs.serves(writer, other, &key.namespace).await? => Some(other),
            _ => None,
        };
        if std::mem::replace(&mut self.session.stands_back, other.is_some()) != other.is_some() {
            metrics.set_standing_back(&key.namespace, &key.name, other.is_some());
            if let Some(other) = other {
                metrics.set_fleet(&key.namespace, &key.name, None);
                limiter.note(key, 0);
                Actor::new(self.context, &self.observed).warn_of_other_install(other).await;
            }
        }
        Ok(other.is_some())
    }

    /// Returns whether the Fleet still exists. If it may not be read, that is reported.
    async fn read(&mut self) -> Result<bool, Error> {
        let started = Instant::now();
        let watched = self.problems.is_empty().then_some(&self.observed);
        let read = observe::read(
            &self.context.writer,
            self.key,
            watched,
            self.context.config.retain_replaced_volumes,
        )
        .await;
        let observed = match read {
            Err(error) if matches!(error.failure, Failure::Denied(_)) => {
                let plan =
                    FleetPlan { problems: vec![Problem::of(&error, true)], ..FleetPlan::default() };
                self.report(&plan).await?;
                return Err(error);
            }
            read => read?,
        };
        let Some(observed) = observed else { return Ok(false) };
        self.session.seen = observed.versions();
        self.observed = observed;
        self.evidence =
            if started.elapsed() < SLOWEST_READ { Evidence::Fresh } else { Evidence::Read };
        Ok(true)
    }

    fn decide(&mut self) -> FleetPlan {
        self.prober.forget_stale();
        plan(self.context, &self.observed, &self.problems, &self.tried, &self.prober.answers)
    }

    /// Returns whether the fleet must be read again.
    async fn ask(&mut self, probe: Probe, plan: &FleetPlan) -> bool {
        // A slow member must delay no other fleet. Requests to the API server keep the slot, since
        // the slots are what bounds them.
        let asks_members = probe.asks_members();
        if asks_members {
            self.slot = None;
        }
        let asked = self.prober.ask(probe, self.context, &self.observed, plan).await;
        if asks_members {
            self.slot = self.context.slots.resume(plan.heals()).await;
        }
        self.evidence = self.evidence.min(Evidence::Read);
        asked.is_err_and(|error| self.note_failure(ActionKind::Ask(probe), error.into()))
    }

    /// Returns whether a new read is all that it takes.
    fn note_failure(&mut self, kind: ActionKind, undone: Undone) -> bool {
        if undone.is_stale() {
            return true;
        }
        let problem = undone.problem(kind, self.session.troubled >= PERSISTENT_AFTER);
        self.tried.insert(kind, Some(problem));
        false
    }

    /// Returns whether the fleet must be read again.
    async fn perform(&mut self, action: &Action, plan: &FleetPlan) -> bool {
        self.evidence = self.evidence.min(Evidence::Read);
        let mut done = Actor::new(self.context, &self.observed).perform(action, plan).await;
        match action {
            Action::Step(step) if step.is_memory() && done.is_ok() => {
                done = self.report(plan).await.map_err(Into::into);
            }
            Action::Step(step) => self.prober.answers.forget_after(step),
            _ => {}
        }
        if let Some(healing) = export::healing(action).filter(|_| done.is_ok()) {
            self.context.metrics.count_healing(&self.key.namespace, &self.key.name, healing);
        }
        let kind = action.kind();
        match done {
            Err(undone) => {
                if self.note_failure(kind, undone) {
                    return true;
                }
            }
            Ok(()) if matches!(kind, ActionKind::Step | ActionKind::Label) => {}
            Ok(()) => drop(self.tried.insert(kind, None)),
        }
        // None of these changes anything that a read returns.
        !matches!(kind, ActionKind::Reserve | ActionKind::Companions | ActionKind::KeepVolumes)
    }

    async fn report(&mut self, plan: &FleetPlan) -> Result<(), Error> {
        let Context { cache, metrics, config, .. } = self.context;
        let changed =
            planner::status(&self.observed, plan, &config.operator_namespace, Timestamp::now());
        let fleet = &self.observed.fleet;
        // First, so that an alert can fire although the status cannot be written.
        let figures = export::figures(fleet, changed.as_ref().unwrap_or(&fleet.status), plan);
        metrics.set_fleet(&self.key.namespace, &self.key.name, Some(figures));
        let changed = changed.filter(|new| !cache.gaps().hide_difference(&fleet.status, new));
        let actor = Actor::new(self.context, &self.observed);
        actor.warn_of_lost_disks(&mut self.session.warned).await;
        if let Some(status) = &changed {
            let stored = actor.write_status(status).await?;
            let version = stored["metadata"]["resourceVersion"].as_str().unwrap_or_default();
            self.session.seen.note(&self.observed.fleet.owner.uid, version);
        }
        Ok(())
    }
}

fn evidence_for(action: &Action) -> Evidence {
    match action {
        Action::Step(_) | Action::BeginRecreation | Action::SetDeletionPolicy(_) => Evidence::Fresh,
        Action::KeepVolumes(changes) if changes.iter().all(|it| !it.keeps_less) => Evidence::Cached,
        _ => Evidence::Read,
    }
}
