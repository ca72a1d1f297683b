//! A watch that is counted in the metrics for as long as it is refused.

use std::{cell::Cell, fmt::Debug, rc::Rc, sync::Arc, time::Duration};

use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure};
use futures::{Stream, StreamExt, stream};
use kube::{
    Api, Resource,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde::de::DeserializeOwned;

/// A watch that has silently stalled is noticed when this has passed.
const WATCH_SECONDS: u32 = 55;
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(5);

/// How many watches lack a permission or a CRD.
#[derive(Clone)]
pub(crate) struct RefusedWatches {
    count: Rc<Cell<usize>>,
    metrics: Arc<Metrics>,
}

/// Counts for one until it is dropped.
struct Refusal(RefusedWatches);

impl RefusedWatches {
    pub(crate) fn new(metrics: Arc<Metrics>) -> Self {
        Self { count: Rc::default(), metrics }
    }

    fn add(&self, change: isize) {
        self.count.update(|count| count.saturating_add_signed(change));
        self.metrics.set_refused_watches("Migration", self.count.get());
    }

    fn refusal(&self) -> Refusal {
        self.add(1);
        Refusal(self.clone())
    }
}

impl Drop for Refusal {
    fn drop(&mut self) {
        self.0.add(-1);
    }
}

/// A refused watch begins anew with a list, because nothing else would show that it runs again.
/// `advice` is logged once for each cause.
pub(crate) fn watch<K>(
    api: Api<K>,
    refused: RefusedWatches,
    advice: &'static str,
) -> impl Stream<Item = Event<K>>
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let config = watcher::Config::default().timeout(WATCH_SECONDS);
    let start = move || watcher(api.clone(), config.clone()).default_backoff().boxed_local();
    let state = (start(), start, refused, None, String::new());
    stream::unfold(
        state,
        move |(mut events, start, refused, mut refusal, mut complaint)| async move {
            loop {
                match events.next().await? {
                    Ok(event) => {
                        refusal.take_if(|_| matches!(event, Event::InitDone));
                        return Some((event, (events, start, refused, refusal, complaint)));
                    }
                    Err(error) if is_refusal(&error) => {
                        if std::mem::replace(&mut complaint, error.to_string()) != complaint {
                            tracing::warn!("{error}. {advice}");
                        }
                        refusal.get_or_insert_with(|| refused.refusal());
                        tokio::time::sleep(PAUSE_WHEN_REFUSED).await;
                        events = start();
                    }
                    Err(error) => tracing::warn!("{error}; trying again"),
                }
            }
        },
    )
}

fn is_refusal(error: &watcher::Error) -> bool {
    use watcher::Error::{
        InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed,
    };
    let error = match error {
        InitialListFailed(it) | WatchStartFailed(it) | WatchFailed(it) => {
            Error::from_kube("watch", "", it)
        }
        WatchError(status) => Error::from_kube("watch", "", &kube::Error::Api(status.clone())),
        NoResourceVersion => return false,
    };
    matches!(error.failure, Failure::Denied(_) | Failure::Refused(_) | Failure::Missing)
}
