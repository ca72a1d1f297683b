//! One GET from a member.
//!
//! Only a member's Pod address is asked, which on the host network is its node's. Nothing secret
//! is sent, and no redirect is followed.

use std::net::SocketAddr;

use fleetwright_api_types::Scheme;
use fleetwright_fleet_state::GateAnswer;
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use kube::{Config, client::ConfigExt};

const LARGEST_BODY: usize = 256 * 1024;

/// The body of an answer with the status 200, still to be read.
pub(super) async fn get(
    scheme: Option<Scheme>,
    address: SocketAddr,
    path: &str,
) -> Result<Incoming, GateAnswer> {
    match send(scheme, address, path).await.ok_or(GateAnswer::Silent)? {
        response if response.status() == StatusCode::OK => Ok(response.into_body()),
        response => Err(GateAnswer::Status(response.status().as_u16())),
    }
}

async fn send(
    scheme: Option<Scheme>,
    address: SocketAddr,
    path: &str,
) -> Option<http::Response<Incoming>> {
    let scheme = if scheme == Some(Scheme::Https) { "https" } else { "http" };
    let uri = Uri::builder().scheme(scheme).authority(address.to_string());
    let uri = uri.path_and_query(path).build().ok()?;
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
    client.request(request).await.ok()
}

pub(super) async fn read(body: Incoming) -> Result<Bytes, GateAnswer> {
    match Limited::new(body, LARGEST_BODY).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(GateAnswer::TooLarge),
        Err(_) => Err(GateAnswer::Silent),
    }
}
