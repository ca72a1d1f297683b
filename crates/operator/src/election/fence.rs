//! Keeps a replica that has lost its lease from writing.

use std::{future::poll_fn, pin::pin, task::Poll};

use http::Request;
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

use super::term::Term;

/// A client that writes only during `term`.
///
/// The reconcilers are dropped when a term ends, but in a process that was frozen one of them may
/// resume first. It may do so with its request half made, so the clock is read at every poll.
pub(super) fn fenced(inner: Client, term: Term) -> Client {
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
    use std::{
        sync::{Arc, Mutex},
        time::Duration,
    };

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
