//! The clients through which every request passes: counted, bounded in time, and fenced.

use std::{future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use anyhow::{Context, Result};
use fleetwright_client::{ClientConfig, Options};
use fleetwright_metrics::Metrics;
use http::{Method, Request};
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

use crate::election::Term;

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
            let mut tally = Tally { metrics, method: request.method().clone(), code: None };
            let response = tokio::time::timeout(ANSWER_DEADLINE, inner.send(request)).await??;
            tally.note(response.status().as_u16());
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

impl Tally {
    fn note(&mut self, code: u16) {
        self.code = Some(code);
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        self.metrics.requested(self.method.as_str(), self.code);
    }
}

/// A client that writes only during `term`.
///
/// The reconcilers are dropped when a term ends, but in a process that was frozen one of them may
/// wake first. It may wake with its request half made, so the clock is read at every poll.
pub(crate) fn fenced(inner: Client, term: Term) -> Client {
    let namespace = inner.default_namespace().to_owned();
    let service = service_fn(move |request: Request<Body>| {
        let (inner, term) = (inner.clone(), term.clone());
        async move {
            let writes = !request.method().is_safe();
            let mut answer = pin!(inner.send(request));
            poll_fn(|task| match writes && !term.is_running() {
                true => Poll::Ready(Err(BoxError::from("this replica no longer holds the lease"))),
                false => answer.as_mut().poll(task).map_err(Into::into),
            })
            .await
        }
    });
    Client::new(service, namespace)
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use tokio::time::Instant;

    use super::*;

    #[tokio::test]
    async fn no_write_leaves_outside_a_term() {
        let sent = Arc::new(Mutex::new(Vec::new()));
        let record = sent.clone();
        let server = service_fn(move |request: Request<Body>| {
            record.lock().unwrap().push(request.method().to_string());
            async { Ok::<_, BoxError>(http::Response::new(Body::empty())) }
        });
        let term = Term::default();
        let client = fenced(Client::new(server, "ops"), term.clone());
        let all = ["GET", "POST", "PUT", "PATCH", "DELETE"];
        let ahead = Instant::now() + Duration::from_secs(3600);

        for (end, passed) in
            [(None, &all[..1]), (Some(ahead), &all), (Some(Instant::now()), &all[..1])]
        {
            term.set_end(end);
            for method in all {
                let request = Request::builder().method(method).body(Body::empty()).unwrap();
                assert_eq!(client.send(request).await.is_ok(), passed.contains(&method));
            }
            assert_eq!(std::mem::take(&mut *sent.lock().unwrap()), passed);
        }
    }
}
