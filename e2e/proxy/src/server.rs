//! Accepts requests, applies the rules, and forwards what is left.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, RETRY_AFTER};
use http::{Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::control::Shared;
use crate::rules::Effect;
use crate::{Call, Trouble, Verb};

/// The operator gives up on a request after 15 s.
const ALMOST_A_DEADLINE: Duration = Duration::from_secs(12);

type Answer = Response<UnsyncBoxBody<Bytes, kube::Error>>;

pub(crate) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    while let Ok((socket, _)) = listener.accept().await {
        // Without this, small answers wait some 40 ms for an acknowledgement.
        socket.set_nodelay(true).ok();
        let closed = shared.state().close_connections.clone();
        let shared = shared.clone();
        let service = service_fn(move |request| answer(shared.clone(), request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
        tokio::spawn(closed.run_until_cancelled_owned(connection));
    }
}

/// An error closes the connection without an answer.
async fn answer(shared: Arc<Shared>, request: Request<Incoming>) -> Result<Answer> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let call = Call::parse(&head.method, &head.uri, &body);
    head.headers.remove(HOST);
    head.headers.remove(AUTHORIZATION);
    let request = Request::from_parts(head, Body::from(body));

    let overdue = shared.state().overdue.clone();
    for (_, answered) in overdue.iter().filter(|(held, _)| call.repeats(held)) {
        answered.cancelled().await;
    }
    let (index, effect) = admit(&shared, &call)?;
    // A task of its own is not cancelled when the caller hangs up.
    let work = forward(shared.clone(), index, call.clone(), request);
    match effect {
        None => tokio::spawn(work).await?,
        Some(Effect::Hold(release)) => hold(&shared, call, release, work).await,
        Some(Effect::LastWrite) => {
            tokio::spawn(work);
            pending().await
        }
        Some(Effect::Trouble(Trouble::Timeout)) => pending().await,
        Some(Effect::Trouble(Trouble::Status(code))) => refuse(&shared, index, code),
        Some(Effect::Trouble(Trouble::LostAnswer)) => {
            tokio::spawn(work).await??;
            refuse(&shared, index, 504)
        }
    }
}

/// A slow test can outlast the caller's deadline. Repeats of the request then wait too, so that
/// the caller cannot get ahead of the test, and the held request still arrives before them.
async fn hold(
    shared: &Shared,
    call: Call,
    release: CancellationToken,
    work: impl Future<Output = Result<Answer>> + Send + 'static,
) -> Result<Answer> {
    if timeout(ALMOST_A_DEADLINE, release.cancelled()).await.is_ok() {
        return tokio::spawn(work).await?;
    }
    let answered = CancellationToken::new();
    shared.state().overdue.push((call, answered.clone()));
    let late = async move {
        let _answered = answered.drop_guard();
        release.cancelled().await;
        work.await
    };
    tokio::spawn(late).await?
}

/// Records a call, and returns its place in the record and what the rules want done with it.
fn admit(shared: &Shared, call: &Call) -> Result<(usize, Option<Effect>)> {
    let mut state = shared.state();
    ensure!(!state.cut_off, "cut off");
    let effect = state.rules.iter_mut().find_map(|rule| rule.claim(call));
    if matches!(effect, Some(Effect::LastWrite)) {
        state.cut_off();
    }
    state.calls.push(call.clone());
    Ok((state.calls.len() - 1, effect))
}

async fn forward(
    shared: Arc<Shared>,
    index: usize,
    mut call: Call,
    request: Request<Body>,
) -> Result<Answer> {
    let is_log = call.is(Verb::Get, "pods/log");
    let lines = shared.state().logs.as_ref().filter(|_| is_log).map(|lines| lines(&call));
    if let Some(lines) = lines {
        let frames = lines.map(|line| Ok(Frame::data(Bytes::from(line + "\n"))));
        return Ok(Response::new(StreamBody::new(frames).boxed_unsync()));
    }
    let objection = if call.is_write() { (shared.inspector)(call.clone()).await } else { None };
    let response = shared.upstream.send(request).await?;
    call.code = Some(response.status().as_u16());
    record(&shared, index, &call, objection);
    Ok(response.map(|body| match call.verb {
        Verb::Watch => interruptible(&shared, body),
        _ => body.boxed_unsync(),
    }))
}

fn record(shared: &Shared, index: usize, call: &Call, objection: Option<String>) {
    let mut state = shared.state();
    state.calls[index].code = call.code;
    if call.code == Some(403) && !state.refusable.contains(&call.resource) {
        state.violations.push(format!("{call}: the account is not allowed to do this"));
    }
    // A write that its own preconditions stopped has done no harm.
    if call.succeeded() {
        state.violations.extend(objection.map(|objection| format!("{call}: {objection}")));
    }
}

fn interruptible(shared: &Shared, body: Body) -> UnsyncBoxBody<Bytes, kube::Error> {
    let state = shared.state();
    let silenced = state.silence_watches.clone();
    let silence = {
        let silenced = silenced.clone();
        stream::pending().take_until(async move {
            if silenced.is_cancelled() {
                pending::<()>().await;
            }
        })
    };
    let frames = (body.into_data_stream().map_ok(Frame::data))
        .take_until(silenced.cancelled_owned())
        .chain(silence)
        .take_until(state.end_watches.clone().cancelled_owned());
    StreamBody::new(frames).boxed_unsync()
}

fn refuse(shared: &Shared, index: usize, code: u16) -> Result<Answer> {
    let reason = match code {
        409 => "Conflict",
        504 => "Timeout",
        500 => "InternalError",
        _ => &StatusCode::from_u16(code)?.canonical_reason().unwrap_or_default().replace(' ', ""),
    };
    let status = json!({
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": "injected by the test proxy",
    });
    let call = &mut shared.state().calls[index];
    (call.code, call.injected) = (Some(code), true);
    let body = Body::from(status.to_string().into_bytes()).boxed_unsync();
    let mut response = Response::builder().status(code).header(CONTENT_TYPE, "application/json");
    if code == 429 {
        response = response.header(RETRY_AFTER, 0);
    }
    Ok(response.body(body)?)
}
