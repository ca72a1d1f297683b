//! Follows the logs of the fleets' observers, in which the `status` hook answers.
//!
//! A followed log is one standing request, like a watch. It needs no port, no second image and no
//! hole in a NetworkPolicy. No line of it is kept or logged here.

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    pin::pin,
    time::Duration,
};

use fleetwright_api_types::FleetRef;
use fleetwright_hooks::Readings;
use fleetwright_ownership::{Error, Failure};
use futures::{AsyncBufReadExt, AsyncReadExt, StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, api::LogParams};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

/// An observer prints at least every four seconds. A log that is silent for this long is cut off.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const LONGEST_LINE: u64 = 4096;
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// How long a fleet waits for a new observer's first answers, so that a restart of the operator
/// does not take every role away.
const FIRST_ANSWERS_WITHIN: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(crate) struct Observers {
    /// By fleet, and by the name of the Pod.
    all: RefCell<HashMap<FleetRef, BTreeMap<String, Observer>>>,
    /// The Pods that are not being followed yet.
    new: RefCell<Vec<Log>>,
    has_new: Notify,
}

/// One spell in which a Pod runs. If it runs again, this one's follower ends and another begins.
struct Log {
    fleet: FleetRef,
    pod: String,
    since: Instant,
}

struct Observer {
    since: Instant,
    readings: Readings,
    refusal: Option<Error>,
}

impl Observers {
    /// Notes whether an observer's Pod runs.
    pub(crate) fn see(&self, fleet: FleetRef, pod: &str, runs: bool) {
        let mut all = self.all.borrow_mut();
        let pods = all.entry(fleet.clone()).or_default();
        if !runs {
            pods.remove(pod);
            all.retain(|_, pods| !pods.is_empty());
        } else if !pods.contains_key(pod) {
            let (since, readings) = (Instant::now(), Readings::default());
            pods.insert(pod.into(), Observer { since, readings, refusal: None });
            self.new.borrow_mut().push(Log { fleet, pod: pod.into(), since });
            self.has_new.notify_one();
        }
    }

    pub(crate) fn readings(&self, fleet: &FleetRef) -> Readings {
        let (all, now) = (self.all.borrow(), Timestamp::now());
        let own = all.get(fleet).into_iter().flat_map(BTreeMap::values).map(|it| &it.readings);
        own.max_by_key(|it| it.worth(now)).cloned().unwrap_or_default()
    }

    /// Why the operator may not read the fleet's observers.
    pub(crate) fn refusal(&self, fleet: &FleetRef) -> Option<Error> {
        self.all.borrow().get(fleet)?.values().find_map(|it| it.refusal.clone())
    }

    /// How much longer to wait, while a fleet's observers are new to this process, and none has
    /// answered for all of its `members`.
    pub(crate) fn time_to_wait(&self, fleet: &FleetRef, members: i32) -> Option<Duration> {
        let all = self.all.borrow();
        let left = |it: &Observer| {
            let has_answered = (0..members).all(|ordinal| it.readings.of(ordinal).is_some());
            FIRST_ANSWERS_WITHIN.checked_sub(it.since.elapsed()).filter(|_| !has_answered)
        };
        all.get(fleet)?.values().map(left).min()?
    }

    /// Calls `on_news` whenever a role or a term changes.
    pub(crate) async fn follow_all(&self, client: &Client, on_news: &dyn Fn(&FleetRef)) {
        let mut running = FuturesUnordered::new();
        loop {
            let new = self.new.take().into_iter();
            running.extend(new.map(|log| self.follow(client, log, on_news)));
            tokio::select! {
                () = self.has_new.notified() => {}
                Some(()) = running.next() => {}
            }
        }
    }

    async fn follow(&self, client: &Client, log: Log, on_news: &dyn Fn(&FleetRef)) {
        let fleet = &log.fleet;
        let pods = Api::<Pod>::namespaced(client.clone(), &fleet.namespace);
        let mut pause = Duration::ZERO;
        while self.edit(&log, |_| ()).is_some() {
            let began = Instant::now();
            if let Err(error) = self.read(&pods, &log, on_news).await {
                let is_denied = matches!(error.failure, Failure::Denied(_));
                let refusal = is_denied.then(|| error.clone());
                if self.edit(&log, |it| it.refusal = refusal).is_some() {
                    tracing::warn!(namespace = fleet.namespace, fleet = fleet.name, "{error}");
                }
            }
            pause = match began.elapsed() > LONGEST_PAUSE + LONGEST_SILENCE {
                true => Duration::ZERO,
                false => LONGEST_PAUSE.min(2 * pause + Duration::from_millis(250)),
            };
            sleep(pause).await;
        }
    }

    /// Returns when the log ends, falls silent or is no longer wanted.
    async fn read(
        &self,
        pods: &Api<Pod>,
        log: &Log,
        on_news: &dyn Fn(&FleetRef),
    ) -> Result<(), Error> {
        let Log { fleet, pod, .. } = log;
        // An earlier line would pass for a new one.
        let container = Some("status".into());
        let from_now =
            LogParams { container, follow: true, tail_lines: Some(0), ..Default::default() };
        let what = format!("the log of Pod {}/{pod}", fleet.namespace);
        let silent = Failure::Unavailable("its node gives no answer".into());
        let opened = timeout(LONGEST_SILENCE, pods.log_stream(pod, &from_now)).await;
        let opened = opened.map_err(|_| Error::new("get", &what, silent))?;
        let mut lines = pin!(opened.map_err(|error| Error::from_kube("get", &what, &error))?);
        loop {
            let (mut line, mut bounded) = (Vec::new(), lines.as_mut().take(LONGEST_LINE));
            let Ok(Ok(1..)) = timeout(LONGEST_SILENCE, bounded.read_until(b'\n', &mut line)).await
            else {
                return Ok(());
            };
            let note = |it: &mut Observer| {
                it.refusal = None;
                it.readings.note(&fleet.name, &String::from_utf8_lossy(&line), Timestamp::now())
            };
            match self.edit(log, note) {
                Some(true) => on_news(fleet),
                Some(false) => {}
                None => return Ok(()),
            }
        }
    }

    fn edit<T>(&self, log: &Log, edit: impl FnOnce(&mut Observer) -> T) -> Option<T> {
        let mut all = self.all.borrow_mut();
        all.get_mut(&log.fleet)?.get_mut(&log.pod).filter(|it| it.since == log.since).map(edit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Observers {
        /// As if an observer had printed the line.
        pub(crate) fn hear(&self, fleet: &FleetRef, line: &str) {
            self.see(fleet.clone(), "observer", true);
            let log = self.new.take().remove(0);
            self.edit(&log, |it| it.readings.note(&fleet.name, line, Timestamp::now()));
        }
    }

    #[test]
    fn a_pod_that_runs_again_has_only_one_follower() {
        let observers = Observers::default();
        for runs in [true, true, false, true] {
            let fleet = FleetRef { namespace: "shop".into(), name: "db".into() };
            observers.see(fleet, "db-observer", runs);
        }
        let logs = observers.new.take();
        let go_on = logs.iter().map(|log| observers.edit(log, |_| ()).is_some());
        assert_eq!(Vec::from_iter(go_on), [false, true]);
    }
}
