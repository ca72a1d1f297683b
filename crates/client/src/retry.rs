//! Asking again when the API server says "later".
//!
//! kube's policy knows no deadline, repeats an eviction that a budget has refused, and repeats a
//! write after a 504, which may have been carried out.

use std::time::Duration;

use http::{Request, Response, StatusCode, header::RETRY_AFTER, request::Parts};
use kube::{Client, client::Body};
use tokio::time::{Instant, sleep};
use tower::service_fn;

/// As many as kubectl makes.
const RETRIES: usize = 10;
/// For a 429 that names no number of seconds, as some gateways' do not.
const DEFAULT_DELAY: Duration = Duration::from_secs(1);
const SHORTEST_DELAY: Duration = Duration::from_millis(100);

/// A client that repeats a throttled request. It gives the caller the server's last answer once
/// the next try would not start, and be answered as fast, within `deadline`.
pub fn with_retries(client: Client, deadline: Duration) -> Client {
    let namespace = client.default_namespace().to_owned();
    Client::new(service_fn(move |request| send(client.clone(), request, deadline)), namespace)
}

async fn send(
    client: Client,
    request: Request<Body>,
    deadline: Duration,
) -> kube::Result<Response<Body>> {
    let (started, (head, body)) = (Instant::now(), request.into_parts());
    let body = body.collect_bytes().await?;
    let attempt = || client.send(Request::from_parts(head.clone(), body.clone().into()));
    for _ in 0..RETRIES {
        let sent = Instant::now();
        let response = attempt().await?;
        let left = deadline.saturating_sub(started.elapsed() + sent.elapsed() + SHORTEST_DELAY);
        let Some(delay) = delay(&head, &response).filter(|delay| *delay < left) else {
            return Ok(response);
        };
        drop(response);
        sleep(delay).await;
    }
    attempt().await
}

/// How long to wait before asking again, if that is safe and may help.
fn delay<B>(request: &Parts, response: &Response<B>) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER);
    let asked = header.and_then(|it| it.to_str().ok()?.parse().ok()).map(Duration::from_secs);
    let is_eviction = request.method == "POST" && request.uri.path().ends_with("/eviction");
    let delay = match response.status() {
        // The budget's answer. Whether the Pod may stop must be decided afresh.
        StatusCode::TOO_MANY_REQUESTS if is_eviction => None,
        StatusCode::TOO_MANY_REQUESTS => asked.or(Some(DEFAULT_DELAY)),
        status if status.is_server_error() && request.method.is_safe() => asked,
        _ => None,
    };
    delay.map(|it| it.max(SHORTEST_DELAY))
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;

    fn response(code: u16, retry_after: Option<&str>) -> Response<Body> {
        let mut response = Response::builder().status(code);
        if let Some(value) = retry_after {
            response = response.header(RETRY_AFTER, value);
        }
        response.body(Body::empty()).unwrap()
    }

    #[test]
    fn only_what_was_not_carried_out_is_repeated() {
        for (method, path, code, retry_after, milliseconds) in [
            ("GET", "/pods", 429, Some("3"), Some(3000)),
            ("PATCH", "/pods/a", 429, Some("0"), Some(100)),
            ("GET", "/pods", 429, None, Some(1000)),
            ("GET", "/pods", 429, Some("soon"), Some(1000)),
            ("GET", "/pods/eviction", 429, Some("1"), Some(1000)),
            ("POST", "/pods/a/eviction?dryRun=All", 429, Some("10"), None),
            ("GET", "/pods", 503, Some("2"), Some(2000)),
            ("GET", "/pods", 503, None, None),
            ("POST", "/pods", 504, Some("1"), None),
            ("GET", "/pods", 403, Some("1"), None),
        ] {
            let (head, ()) =
                Request::builder().method(method).uri(path).body(()).unwrap().into_parts();
            let delay = delay(&head, &response(code, retry_after));
            assert_eq!(delay, milliseconds.map(Duration::from_millis), "{method} {path} {code}");
        }
    }

    #[tokio::test]
    async fn retries_end_with_an_answer_the_limit_or_the_deadline() {
        let longest = u64::MAX.to_string();
        for (throttled, retry_after, expected) in [
            (2, "0".into(), (200, 3)),
            (usize::MAX, "0".into(), (429, RETRIES + 1)),
            (usize::MAX, "3600".into(), (429, 1)),
            (usize::MAX, longest, (429, 1)),
        ] {
            let bodies = Arc::new(Mutex::new(Vec::new()));
            let seen = bodies.clone();
            let server = service_fn(move |request: Request<Body>| {
                let (seen, retry_after) = (seen.clone(), retry_after.clone());
                async move {
                    let body = request.into_body().collect_bytes().await?;
                    let mut seen = seen.lock().unwrap();
                    seen.push(body);
                    let code = if seen.len() > throttled { 200 } else { 429 };
                    kube::Result::<_>::Ok(response(code, Some(&retry_after)))
                }
            });
            let client = with_retries(Client::new(server, "shop"), Duration::from_secs(3600));
            let answer = client.send(Request::put("/a").body(b"{}".to_vec().into()).unwrap()).await;
            let bodies = bodies.lock().unwrap();
            assert_eq!((answer.unwrap().status().as_u16(), bodies.len()), expected);
            assert!(bodies.iter().all(|body| body == "{}"));
        }
    }
}
