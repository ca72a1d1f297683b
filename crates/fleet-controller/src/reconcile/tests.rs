use std::{cell::RefCell, rc::Rc, time::Duration};

use fleetwright_api_types::FleetRef;
use fleetwright_runtime::Reconciler;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::*;
use crate::testing::{self, Server};

/// Hands out the outcome of each reconcile.
struct Recorder(Context, mpsc::UnboundedSender<Outcome>, RefCell<Option<State>>);

impl Reconciler for Recorder {
    type Key = FleetRef;
    type State = ();
    const LONGEST_BACKOFF: Duration = Duration::MAX;

    fn kind(_: &FleetRef) -> &'static str {
        "Fleet"
    }

    async fn reconcile(&self, key: &FleetRef, (): &mut (), attempt: Attempt<'_>) -> Outcome {
        let (cached, mut state) = (self.0.cache.observe(key).unwrap(), self.2.take().unwrap());
        self.1.send(reconcile(&self.0, cached, &mut state, attempt).await).unwrap();
        Outcome::Gone
    }
}

/// Reconciles a cached Fleet once. Returns the outcome, and the requests other than Events, with
/// each run of reads as one.
async fn check(server: Server, cached: Value, state: State) -> (Outcome, String) {
    let (context, (sender, mut outcomes)) = (server.context(), mpsc::unbounded_channel());
    testing::cache_fleet(&context, cached);
    let (queue, metrics) = (context.cache.fleet_queue.clone(), context.metrics.clone());
    queue.enqueue(testing::key());
    let outcome = tokio::select! {
        () = queue.run(Rc::new(Recorder(context, sender, Some(state).into())), metrics, async {}) => None,
        () = tokio::time::sleep(Duration::from_secs(60)) => None,
        outcome = outcomes.recv() => outcome,
    };
    let requests = server.requests.lock().unwrap();
    let requests = requests.iter().filter(|it| !it.ends_with("events"));
    let mut requests: Vec<_> =
        requests.map(|it| if it.starts_with("GET") { "read" } else { it }).collect();
    requests.dedup();
    (outcome.unwrap(), requests.join(", "))
}

fn server() -> Server {
    Server { fleet: Some(testing::fleet()), ..Server::default() }
}

#[tokio::test]
async fn a_new_fleet_is_read_before_it_is_written_and_then_gives_way() {
    let (outcome, requests) = check(server(), testing::fleet(), State::default()).await;
    assert_eq!(outcome, Outcome::Done(Some(plan::POLL)), "{requests}");
    assert!(requests.starts_with("read, PATCH services"), "{requests}");
    assert!(requests.ends_with("PATCH statefulsets"), "{requests}");
}

#[tokio::test]
async fn pods_and_the_stash_go_unread_only_for_a_fleet_that_is_new_to_the_api_server_too() {
    for (version, is_read) in [("1", false), ("2", true)] {
        let mut stored = testing::fleet();
        stored["metadata"]["resourceVersion"] = json!(version);
        let server = Server { fleet: Some(stored), ..Server::default() };
        check(server.clone(), testing::fleet(), State::default()).await;
        let kinds = ["statefulsets", "persistentvolumeclaims", "pods", "controllerrevisions"];
        let found = kinds.map(|it| server.requests.lock().unwrap().contains(&format!("GET {it}")));
        assert_eq!(found, [true, true, is_read, is_read]);
    }
}

#[tokio::test]
async fn a_fleet_that_gave_way_last_time_goes_on_to_its_status() {
    let mut state = State::default();
    state.gave_way = true;
    let (_, requests) = check(server(), testing::fleet(), state).await;
    assert!(requests.ends_with("PATCH statefulsets, read, PATCH status"), "{requests}");
}

#[tokio::test]
async fn nothing_is_written_for_a_fleet_that_only_the_cache_has() {
    let found = check(Server::default(), testing::fleet(), State::default()).await;
    assert_eq!(found, (Outcome::Done(None), "read".into()));
}

#[tokio::test]
async fn a_fleet_that_is_being_deleted_causes_no_request() {
    let mut fleet = testing::fleet();
    fleet["metadata"]["deletionTimestamp"] = json!("2020-01-01T00:00:00Z");
    assert_eq!(check(server(), fleet, State::default()).await, (Outcome::Done(None), "".into()));
}

#[tokio::test]
async fn a_cache_that_lags_is_waited_for() {
    let mut state = State::default();
    state.lag.seen.note("u", "2");
    state.lag.note_end(false, Instant::now() + Duration::from_secs(3600));
    let (outcome, requests) = check(server(), testing::fleet(), state).await;
    assert!(matches!(outcome, Outcome::Postponed(Some(_))), "{outcome:?}");
    assert_eq!(requests, "");
}

#[tokio::test]
async fn a_read_that_is_denied_is_reported_in_the_status() {
    let server = Server { fails: Some(("GET", 403)), ..server() };
    let found = check(server, testing::fleet(), State::default()).await;
    assert_eq!(found, (Outcome::Failed(None), "read, PATCH status".into()));
}

#[tokio::test]
async fn a_fleet_whose_writes_keep_conflicting_gives_up_and_backs_off() {
    let server = Server { fails: Some(("PATCH", 409)), ..server() };
    assert_eq!(check(server, testing::fleet(), State::default()).await.0, Outcome::Failed(None));
}
