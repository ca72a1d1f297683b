//! A copy of the objects of one kind, which watches keep current for as long as it exists.

use std::{
    collections::BTreeMap,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use fleetwright_ownership::{Error, Failure, Listed};
use futures::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject},
    runtime::{WatchStreamExt, watcher, watcher::Event},
};

use crate::head::Id;

/// A watch that has silently stalled is noticed when this has passed, plus five seconds.
const WATCH_SECONDS: u32 = 55;
const PAGE_SIZE: u32 = 100;
const PAUSES_WHEN_REFUSED: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));

/// A namespace, or all of them.
pub(super) type Scope = Option<String>;

type View<T> = fn(&DynamicObject) -> T;

enum News<T> {
    All(BTreeMap<Id, Arc<T>>),
    One(Id, Option<Arc<T>>),
    /// With its last state.
    Deleted(Id, Option<Arc<T>>),
    Refused,
}

#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    Pending,
    Complete,
    Refused,
}

/// The one object that changed.
pub(super) struct Changed<T> {
    pub(super) id: Id,
    /// Its last state, if it was deleted.
    pub(super) deleted: Option<Arc<T>>,
}

pub(super) struct Mirror<T> {
    pub(super) objects: BTreeMap<Id, Arc<T>>,
    coverage: BTreeMap<Scope, Coverage>,
    news: SelectAll<BoxStream<'static, (Scope, News<T>)>>,
}

impl<T: Send + Sync + 'static> Mirror<T> {
    /// Nothing is requested until it is polled.
    pub(super) fn new(
        client: &Client,
        resource: &ApiResource,
        scopes: &[Scope],
        label: Option<&str>,
        view: View<T>,
    ) -> Self {
        let mut config = watcher::Config::default().timeout(WATCH_SECONDS).page_size(PAGE_SIZE);
        config.label_selector = label.map(Into::into);
        let follow = |scope: &Scope| {
            let api = match scope {
                Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
                None => Api::all_with(client.clone(), resource),
            };
            let (config, plural, scope) = (config.clone(), resource.plural.clone(), scope.clone());
            let watch = Watch { api, config, plural, view, events: None, refusal: None };
            let news =
                stream::unfold(watch, |mut watch| async { Some((watch.next().await, watch)) });
            news.map(move |news| (scope.clone(), news)).boxed()
        };
        Self {
            objects: BTreeMap::new(),
            coverage: scopes.iter().map(|scope| (scope.clone(), Coverage::Pending)).collect(),
            news: scopes.iter().map(follow).collect(),
        }
    }

    /// Takes in one piece of news. Returns the object that changed, or nothing if any may have.
    pub(super) fn poll_change(&mut self, task: &mut Context) -> Poll<Option<Changed<T>>> {
        let Some((scope, news)) = ready!(self.news.poll_next_unpin(task)) else {
            return Poll::Pending;
        };
        let coverage = match news {
            News::One(id, object) => {
                match object {
                    Some(object) => self.objects.insert(id.clone(), object),
                    None => self.objects.remove(&id),
                };
                return Poll::Ready(Some(Changed { id, deleted: None }));
            }
            News::Deleted(id, deleted) => {
                self.objects.remove(&id);
                return Poll::Ready(Some(Changed { id, deleted }));
            }
            News::All(objects) => {
                self.objects
                    .retain(|(namespace, _), _| scope.as_ref().is_some_and(|it| it != namespace));
                self.objects.extend(objects);
                Coverage::Complete
            }
            News::Refused => Coverage::Refused,
        };
        self.coverage.insert(scope, coverage);
        Poll::Ready(None)
    }

    /// Whether the first list of this namespace has yet to succeed or be refused.
    pub(super) fn is_pending(&self, namespace: &str) -> bool {
        let coverage = self.coverage.get(&None).or(self.coverage.get(&Some(namespace.into())));
        coverage == Some(&Coverage::Pending)
    }

    pub(super) fn is_complete(&self) -> bool {
        self.coverage.values().all(|it| *it == Coverage::Complete)
    }

    pub(super) fn refused(&self) -> usize {
        self.coverage.values().filter(|it| **it == Coverage::Refused).count()
    }
}

struct Watch<T> {
    api: Api<Listed<DynamicObject>>,
    config: watcher::Config,
    plural: String,
    view: View<T>,
    events: Option<BoxStream<'static, watcher::Result<Event<Listed<DynamicObject>>>>>,
    /// The last refusal, so that it is logged once, and the pause after it.
    refusal: Option<(Error, Duration)>,
}

impl<T> Watch<T> {
    async fn next(&mut self) -> News<T> {
        let id = |it: &Listed<DynamicObject>| (it.namespace().unwrap_or_default(), it.name_any());
        let mut listed = BTreeMap::new();
        loop {
            if let (None, Some((_, pause))) = (&self.events, &self.refusal) {
                tokio::time::sleep(*pause).await;
            }
            let start = || watcher(self.api.clone(), self.config.clone()).default_backoff().boxed();
            match self.events.get_or_insert_with(start).next().await {
                Some(Ok(Event::Init)) => listed.clear(),
                Some(Ok(Event::InitApply(it))) => {
                    let id = id(&it);
                    listed.extend(self.view_of(it).map(|view| (id, view)));
                }
                Some(Ok(Event::InitDone)) => return News::All(listed),
                Some(Ok(Event::Apply(it))) => return News::One(id(&it), self.view_of(it)),
                Some(Ok(Event::Delete(it))) => return News::Deleted(id(&it), self.view_of(it)),
                Some(Err(error)) if self.is_refused(&error) => return News::Refused,
                Some(Err(error)) => tracing::warn!(kind = self.plural, "{error}; trying again"),
                None => self.events = None,
            }
        }
    }

    fn view_of(&self, object: Listed<DynamicObject>) -> Option<Arc<T>> {
        let object = object.read().inspect_err(|it| tracing::warn!(kind = self.plural, "{it}"));
        Some((self.view)(&object.ok()?).into())
    }

    /// Whether only a person can mend this. If so, the watch begins anew after a pause.
    fn is_refused(&mut self, error: &watcher::Error) -> bool {
        let error = match error {
            watcher::Error::InitialListFailed(it) => Error::from_kube("list", &self.plural, it),
            watcher::Error::WatchStartFailed(it) | watcher::Error::WatchFailed(it) => {
                Error::from_kube("watch", &self.plural, it)
            }
            watcher::Error::WatchError(status) => {
                Error::from_kube("watch", &self.plural, &kube::Error::Api(status.clone()))
            }
            watcher::Error::NoResourceVersion => return false,
        };
        let advice = match error.failure {
            Failure::Missing => "its CRD is installed",
            Failure::Denied(_) => "that is allowed, as the chart's applications.enabled does",
            _ => return false,
        };
        let (shortest, longest) = PAUSES_WHEN_REFUSED;
        let pause = match self.refusal.take() {
            Some((last, pause)) if last == error => longest.min(2 * pause),
            _ => {
                tracing::warn!("{error}. Applications that need it stay off until {advice}.");
                shortest
            }
        };
        (self.events, self.refusal) = (None, Some((error, pause)));
        true
    }
}
