//! The lists and watches of one kind, in one namespace or in all.

use std::{collections::BTreeSet, time::Duration};

use fleetwright_metrics::Activity;
use fleetwright_ownership::{Error, Failure};
use futures::StreamExt;
use kube::{
    ResourceExt,
    runtime::watcher::{self, Event},
};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    coverage::{Coverage, Status},
    sink::Sink,
};
use crate::{
    source::{Object, Source},
    store::NamespacedName,
};

const FIRST_PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(1);
const LONGEST_PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(5);
/// After a refusal, a watch must last this long to show that it is now allowed as well as the list.
const PROBATION: Duration = Duration::from_secs(1);

pub(super) struct ListWatch<'a> {
    pub(super) source: &'a Source,
    pub(super) status: &'a Status,
    pub(super) sink: &'a dyn Sink,
}

impl ListWatch<'_> {
    /// A refused watch begins anew with a list, because nothing else would show that it runs again.
    pub(super) async fn run(self, explain: fn(&Error) -> String) {
        let mut pause = FIRST_PAUSE_WHEN_REFUSED;
        loop {
            let refusal = self.until_refused().await;
            if self.status.refusal().as_ref() != Some(&refusal) {
                tracing::warn!(namespace = self.status.namespace, "{}", explain(&refusal));
                pause = FIRST_PAUSE_WHEN_REFUSED;
            }
            self.set_coverage(Coverage::Refused(refusal));
            sleep(pause).await;
            pause = LONGEST_PAUSE_WHEN_REFUSED.min(2 * pause);
        }
    }

    async fn until_refused(&self) -> Error {
        let Status { kind, namespace, metrics, .. } = self.status;
        let mut events = self.source.events(namespace.as_deref());
        let (mut unlisted, mut listing, mut proven_at) = (BTreeSet::new(), None, None);
        loop {
            let event = tokio::select! {
                Some(event) = events.next() => event,
                () = sleep_until(proven_at.unwrap_or_else(Instant::now)), if proven_at.is_some() => {
                    proven_at = None;
                    self.set_coverage(Coverage::Complete);
                    continue;
                }
            };
            let goes_on = matches!(event, Ok(Event::Init | Event::InitApply(_)));
            let begin = || metrics.begin(format!("the list of {kind}"));
            listing = goes_on.then(|| listing.take().unwrap_or_else(begin));
            listing.iter().for_each(Activity::advance);
            match event {
                Ok(Event::Init) => {
                    unlisted = BTreeSet::from_iter(self.sink.names());
                    unlisted.retain(|name| self.status.covers(name.namespace()));
                    self.sink.list_begins();
                }
                Ok(Event::InitApply(object)) => {
                    let name = name_of(&object);
                    unlisted.remove(&name);
                    self.sink.put(name, object);
                }
                Ok(Event::InitDone) => {
                    std::mem::take(&mut unlisted)
                        .into_iter()
                        .for_each(|it| self.sink.remove(it, None));
                    self.sink.list_ends();
                    match self.status.refusal().filter(|it| it.failure != Failure::Missing) {
                        Some(_) => proven_at = Some(Instant::now() + PROBATION),
                        None => self.set_coverage(Coverage::Complete),
                    }
                }
                Ok(Event::Apply(object)) => self.sink.put(name_of(&object), object),
                Ok(Event::Delete(object)) => self.sink.remove(name_of(&object), Some(object)),
                Err(error) => match refusal(kind, &error) {
                    Some(refusal) => return refusal,
                    None => tracing::warn!(kind, "{error}; trying again"),
                },
            }
        }
    }

    fn set_coverage(&self, coverage: Coverage) {
        let Status { kind, namespace, .. } = self.status;
        if coverage == Coverage::Complete && self.status.refusal().is_some() {
            tracing::info!(namespace, "can watch {kind} now");
        }
        if self.status.set(coverage) {
            self.sink.coverage_changes(namespace.as_deref());
        }
    }
}

fn name_of(object: &Object) -> NamespacedName {
    NamespacedName::new(&object.namespace().unwrap_or_default(), &object.name_any())
}

/// The error, if only a person can mend it.
fn refusal(kind: &str, error: &watcher::Error) -> Option<Error> {
    let error = match error {
        watcher::Error::InitialListFailed(error) => Error::from_kube("list", kind, error),
        watcher::Error::WatchStartFailed(error) | watcher::Error::WatchFailed(error) => {
            Error::from_kube("watch", kind, error)
        }
        watcher::Error::WatchError(status) => {
            Error::from_kube("watch", kind, &kube::Error::Api(status.clone()))
        }
        watcher::Error::NoResourceVersion => return None,
    };
    matches!(error.failure, Failure::Denied(_) | Failure::Refused(_) | Failure::Missing)
        .then_some(error)
}
