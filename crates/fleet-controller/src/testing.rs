//! What the unit tests share.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use fleetwright_api_types::FleetRef;
use fleetwright_fleet_planner::{
    Config,
    view::{FleetView, Observed},
};
use fleetwright_metrics::Metrics;
use fleetwright_runtime::Entry;
use kube::{Client, client::Body};
use serde_json::{Value, json};
use tower::{BoxError, service_fn};

use crate::{cache::name_of, context::Context};

pub(crate) fn key() -> FleetRef {
    FleetRef { namespace: "shop".into(), name: "queue".into() }
}

pub(crate) fn fleet() -> Value {
    let container =
        json!({"name": "main", "image": "queue", "readinessProbe": {"tcpSocket": {"port": 80}}});
    json!({
        "apiVersion": "fleetwright.dev/v1alpha1",
        "kind": "Fleet",
        "metadata": {"namespace": "shop", "name": "queue", "uid": "u", "resourceVersion": "1", "generation": 1},
        "spec": {
            "profile": "Persistent",
            "replicas": 3,
            "replicated": true,
            "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
            "ports": [{"name": "client", "port": 80}],
            "template": {"spec": {"containers": [container]}},
        },
    })
}

pub(crate) fn cache_fleet(context: &Context, fleet: Value) -> Observed {
    let view = FleetView::of(serde_json::from_value(fleet).unwrap());
    context.cache.stores.fleets.put(name_of(&key()), Some(Entry::new(view, [])));
    context.cache.observe(&key()).unwrap()
}

/// An API server that holds at most a Fleet, and stores no write.
#[derive(Clone, Default)]
pub(crate) struct Server {
    pub(crate) fleet: Option<Value>,
    /// A method, and the status that each of its requests gets, the Fleet's own aside.
    pub(crate) fails: Option<(&'static str, u16)>,
    /// How many objects each list says that it has left out.
    pub(crate) unlisted: usize,
    /// The method and resource of each request.
    pub(crate) requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub(crate) fn context(&self) -> Context {
        let server = self.clone();
        let service = service_fn(move |request: http::Request<Body>| {
            let (code, body) = server.answer(request.method().as_str(), request.uri().path());
            let body = Body::from(body.to_string().into_bytes());
            async move { Ok::<_, BoxError>(http::Response::builder().status(code).body(body)?) }
        });
        let metrics = Arc::new(Metrics::new(Duration::MAX).unwrap());
        Context::new(Client::new(service, "ops"), Config::default(), metrics)
    }

    fn answer(&self, method: &str, path: &str) -> (u16, Value) {
        let place: Vec<_> = path.split('/').skip_while(|it| *it != "shop").skip(1).collect();
        let resource = place.get(2).or(place.first()).copied().unwrap_or_default();
        self.requests.lock().unwrap().push(format!("{method} {resource}"));
        let failure = |code: u16| {
            let message = format!("User cannot {method} resource {resource}");
            (code, json!({"status": "Failure", "code": code, "message": message}))
        };
        match (method, &place[..], self.fails) {
            ("GET", ["fleets", _], _) => self.fleet.clone().map_or(failure(404), |it| (200, it)),
            (_, _, Some((failing, code))) if failing == method => failure(code),
            ("GET", [_], _) => {
                (200, json!({"metadata": {"remainingItemCount": self.unlisted}, "items": []}))
            }
            ("GET", ..) => failure(404),
            _ => (200, json!({"metadata": {"resourceVersion": "2"}})),
        }
    }
}
