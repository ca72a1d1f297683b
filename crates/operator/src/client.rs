//! The client through which every request passes: counted, and bounded in time.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use fleetwright_client::{ClientConfig, Options};
use fleetwright_metrics::Metrics;
use http::{Method, Request};
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

/// Longer than the API server's own limit. It ends a list or watch whose connection has gone dead.
const ANSWER_DEADLINE: Duration = Duration::from_secs(70);

/// Finds the cluster as kubectl does.
///
/// It repeats no request, even after a 429: a write that is sent later would rest on an old read.
/// The reconcilers back off and read again.
pub(crate) async fn connect(metrics: Arc<Metrics>) -> Result<Client> {
    let config = ClientConfig::load(&Options::default())
        .context("cannot find a cluster; set KUBECONFIG, or run the operator in a Pod")?;
    let inner = config.connect().await.context("cannot use the kubeconfig's credentials")?;
    let namespace = inner.default_namespace().to_owned();
    let service = service_fn(move |request: Request<Body>| {
        let (inner, metrics) = (inner.clone(), metrics.clone());
        async move {
            let tally = &mut Tally { metrics, method: request.method().clone(), code: None };
            let response = tokio::time::timeout(ANSWER_DEADLINE, inner.send(request)).await??;
            tally.code = Some(response.status().as_u16());
            Ok::<_, BoxError>(response)
        }
    });
    Ok(Client::new(service, namespace))
}

/// Counts a request when it is dropped, so that one that its caller gave up on counts too.
struct Tally {
    metrics: Arc<Metrics>,
    method: Method,
    code: Option<u16>,
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.metrics.requested(self.method.as_str(), self.code);
    }
}
