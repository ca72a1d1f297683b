//! Asks members at the gate.
//!
//! Only a member's Pod address is asked, which on the host network is its node's. Nothing secret
//! is sent, no redirect is followed, and no byte of a body leaves this module.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use fleetwright_api_types::{Gate, Scheme};
use fleetwright_fleet_planner::view::PodView;
use fleetwright_fleet_state::GateAnswer;
use futures::{StreamExt, stream};
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use kube::{Config, client::ConfigExt};

use super::limits::{CONCURRENT_ASKS, PATIENCE};

const LARGEST_BODY: usize = 256 * 1024;

pub(super) async fn ask_all(
    gate: &Gate,
    members: Vec<Arc<PodView>>,
) -> HashMap<String, GateAnswer> {
    let asks = stream::iter(members).map(async |member| {
        let answer = match member.ip {
            Some(address) => ask(gate, SocketAddr::new(address, gate.port)).await,
            None => GateAnswer::NoAddress,
        };
        (member.pod.object.uid.clone(), answer)
    });
    asks.buffer_unordered(CONCURRENT_ASKS).collect().await
}

async fn ask(gate: &Gate, address: SocketAddr) -> GateAnswer {
    let answer = tokio::time::timeout(PATIENCE, exchange(gate, address)).await;
    answer.ok().flatten().unwrap_or(GateAnswer::Silent)
}

async fn exchange(gate: &Gate, address: SocketAddr) -> Option<GateAnswer> {
    let scheme = if gate.scheme == Some(Scheme::Https) { "https" } else { "http" };
    let uri = Uri::builder().scheme(scheme).authority(address.to_string());
    let uri = uri.path_and_query(&gate.path).build().ok()?;
    // As for the kubelet's probes: a certificate seldom names a Pod's address.
    let mut unverified = Config::new(uri.clone());
    (unverified.accept_invalid_certs, unverified.root_cert) = (true, Some(Vec::new()));
    let request = Request::get(uri)
        .header(header::HOST, address.to_string())
        .header(header::USER_AGENT, "fleetwright")
        .header(header::CONNECTION, "close")
        .body(Empty::<Bytes>::new())
        .ok()?;
    let mut client = Client::builder(TokioExecutor::new());
    let client = client.pool_max_idle_per_host(0).build(unverified.rustls_https_connector().ok()?);
    let response = client.request(request).await.ok()?;
    if response.status() != StatusCode::OK {
        return Some(GateAnswer::Status(response.status().as_u16()));
    }
    if gate.field().is_none() {
        return Some(GateAnswer::Open);
    }
    match Limited::new(response.into_body(), LARGEST_BODY).collect().await {
        Ok(body) => match gate.accepts(&body.to_bytes()) {
            true => Some(GateAnswer::Open),
            false => Some(GateAnswer::Mismatch),
        },
        Err(error) => error.is::<LengthLimitError>().then_some(GateAnswer::TooLarge),
    }
}
