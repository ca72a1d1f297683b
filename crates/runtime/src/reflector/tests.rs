use std::{
    collections::VecDeque,
    sync::Mutex,
    time::{Duration, SystemTime},
};

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Client, ResourceExt, client::Body};
use serde_json::{Value, json};
use tokio::time::sleep;
use tower::{BoxError, service_fn};

use super::*;
use crate::store::Change;

/// A server that gives these answers in order and then none, and the queries that it was sent.
fn server(answers: Vec<(u16, String)>) -> (Client, Arc<Mutex<Vec<String>>>) {
    let (mut answers, queries) = (VecDeque::from(answers), Arc::<Mutex<Vec<_>>>::default());
    let seen = queries.clone();
    let service = service_fn(move |request: http::Request<Body>| {
        seen.lock().unwrap().push(request.uri().query().unwrap_or_default().into());
        let answer = answers.pop_front();
        async move {
            let Some((code, body)) = answer else { return std::future::pending().await };
            let body = Body::from(format!("{body}\n").into_bytes());
            Ok::<_, BoxError>(http::Response::builder().status(code).body(body)?)
        }
    });
    (Client::new(service, "shop"), queries)
}

fn object(name: &str) -> Value {
    json!({"metadata": {"namespace": "shop", "name": name, "resourceVersion": "1"}})
}

fn page(names: &[&str], next: &str) -> (u16, String) {
    let items: Vec<_> = names.iter().map(|name| object(name)).collect();
    (
        200,
        json!({"metadata": {"resourceVersion": "1", "continue": next}, "items": items}).to_string(),
    )
}

fn denied() -> (u16, String) {
    let message = r#"User "op" cannot list resource "configmaps""#;
    (
        403,
        json!({"status": "Failure", "code": 403, "message": message, "reason": "Forbidden"})
            .to_string(),
    )
}

fn reflector() -> Reflector {
    Reflector::new(Arc::new(Metrics::new(Duration::MAX).unwrap()), Error::to_string)
}

fn refused_watches(reflector: &Reflector) -> String {
    let text = reflector.metrics.text(SystemTime::now()).unwrap();
    text.lines().find_map(|it| it.strip_prefix("fleetwright_refused_watches ")).unwrap().into()
}

/// Runs `watch` until it has reported `count` events, and describes each.
async fn events(reflector: &Reflector, watch: Watch<ConfigMap>, count: usize) -> Vec<String> {
    let (store, (sender, mut receiver)) =
        (Store::default(), tokio::sync::mpsc::unbounded_channel());
    let view = |it: ConfigMap| {
        assert_ne!(it.name_any(), "poison");
        Some(Entry::new((), []))
    };
    let describe = |event: StoreEvent<()>| match event {
        StoreEvent::Listing => "listing".into(),
        StoreEvent::Listed => "listed".into(),
        StoreEvent::Changed(Change { name, new: Some(_), .. }) => format!("+{}", name.name()),
        StoreEvent::Changed(Change { name, deleted: Some(_), .. }) => format!("x{}", name.name()),
        StoreEvent::Changed(Change { name, .. }) => format!("-{}", name.name()),
        StoreEvent::CoverageChanged(_) => {
            let own = reflector.coverage_of("ConfigMap", None).unwrap();
            let word = |it| if it == Coverage::Complete { "complete" } else { "refused" };
            let all = word(reflector.coverage("shop"));
            format!("{}, all {all}, {} counted", word(own), refused_watches(reflector))
        }
    };
    let run = reflector.reflect(watch, &store, view, |it| sender.send(describe(it)).unwrap());
    assert_eq!(reflector.coverage("shop"), Coverage::Pending);
    let reported = futures::stream::poll_fn(|task| receiver.poll_recv(task)).take(count).collect();
    tokio::select! {
        () = run => panic!("the watch has ended"),
        () = sleep(Duration::from_secs(60)) => panic!("too few events"),
        reported = reported => reported,
    }
}

#[tokio::test]
async fn lists_are_paged_and_a_watch_has_a_time_limit() {
    let deletion = (200, format!(r#"{{"type":"DELETED","object":{}}}"#, object("a")));
    let (client, queries) =
        server(vec![page(&["a"], "more"), page(&["poison", "b"], ""), deletion]);

    let found = events(&reflector(), Watch::namespaced(&client, &[]).page_size(2), 7).await;

    let complete = "complete, all complete, 0 counted";
    assert_eq!(found, ["listing", "+a", "-poison", "+b", "listed", complete, "xa"]);
    let queries = queries.lock().unwrap();
    for (query, part) in queries.iter().zip(["limit=2", "continue=more", "timeoutSeconds=55"]) {
        assert!(query.contains(part), "{query} lacks {part}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_page_is_asked_for_before_one_is_stored_and_no_more_than_that() {
    let names = Vec::from_iter((0..1200).map(|it| it.to_string()));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let (client, queries) = server(names.chunks(300).map(|it| page(it, "more")).collect());
    let (reflector, store) = (reflector(), Store::<()>::default());
    let watch = Watch::<ConfigMap>::namespaced(&client, &[]).page_size(300);
    let mut run = reflector.reflect(watch, &store, |_| Some(Entry::new((), [])), |_| {});

    // Only the list goes on, while nothing is stored.
    assert!(futures::poll!(&mut run).is_pending());
    sleep(Duration::from_secs(1)).await;

    assert_eq!((store.names().len(), queries.lock().unwrap().len()), (0, 2));
    drop(run);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(queries.lock().unwrap().len(), 2, "the list outlives its watch");
}

#[tokio::test]
async fn a_refused_watch_is_counted_and_its_next_list_removes_what_has_gone() {
    let (client, _) = server(vec![page(&["a", "b"], ""), denied(), page(&["b"], "")]);

    let found = events(&reflector(), Watch::namespaced(&client, &["shop".into()]), 11).await;

    let (complete, refused) =
        ("complete, all complete, 0 counted", "refused, all refused, 1 counted");
    assert_eq!(found[4..], [complete, refused, "listing", "+b", "-a", "listed", complete]);
}

#[tokio::test]
async fn a_refused_optional_watch_holds_up_nothing_else_and_is_forgotten_when_dropped() {
    let (reflector, (client, _)) = (reflector(), server(vec![denied()]));

    let found = events(&reflector, Watch::namespaced(&client, &[]).optional(), 2).await;

    assert_eq!(found, ["listing", "refused, all complete, 1 counted"]);
    assert_eq!(reflector.coverage_of("ConfigMap", None), None);
    assert_eq!(refused_watches(&reflector), "0");
}
