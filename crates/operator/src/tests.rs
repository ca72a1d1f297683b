use std::time::{Duration, SystemTime};

use clap::Parser;
use kube::client::Body;
use serde_json::json;
use tower::{BoxError, service_fn};

use super::*;

/// An API server with one Fleet, one definition and one Migration. The answer to a request for any
/// of them panics, in the reconcile that awaits it.
fn client() -> kube::Client {
    let service = service_fn(async |request: http::Request<Body>| {
        let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
        assert!(!path.contains("/faulty"), "a bug");
        if query.contains("watch=true") {
            std::future::pending::<()>().await;
        }
        let items = match path.rsplit('/').next() {
            Some("fleets") => json!([{"metadata": {"name": "faulty", "namespace": "shop"}}]),
            Some("applicationdefinitions" | "migrations") => {
                json!([{"metadata": {"name": "faulty"}}])
            }
            _ => json!([]),
        };
        let list = json!({"metadata": {"resourceVersion": "1"}, "items": items});
        Ok::<_, BoxError>(http::Response::new(Body::from(list.to_string().into_bytes())))
    });
    kube::Client::new(service, "ops")
}

#[tokio::test]
async fn every_controller_outlives_a_panic_and_counts_and_retries_it() {
    let flags = Flags::parse_from(["operator", "--applications=true", "--migrations=true"]);
    let metrics = Arc::new(Metrics::new(Duration::MAX).unwrap());
    let text = || metrics.text(SystemTime::now()).unwrap();
    let panics = |kind: &str| -> Option<u32> {
        let series = format!(r#"fleetwright_reconcile_panics_total{{kind="{kind}"}} "#);
        text().lines().find_map(|line| line.strip_prefix(&series)?.parse().ok())
    };
    let all_retried = async {
        while ["Fleet", "ApplicationDefinition", "Migration"].iter().any(|it| panics(it) < Some(2))
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        () = reconcile(client(), &flags, &metrics) => panic!("the controllers have stopped"),
        () = tokio::time::sleep(Duration::from_secs(60)) => panic!("too few panics in {}", text()),
        () = all_retried => {}
    }
}
