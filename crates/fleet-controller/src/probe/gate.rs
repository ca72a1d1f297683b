//! Asks members at the gate.
//!
//! Only a member's own Pod address is asked. No redirect is followed, and no byte of a body
//! leaves this module.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use fleetwright_api_types::Gate;
use fleetwright_fleet_state::GateAnswer;
use futures::{StreamExt, stream};
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper::{body::Bytes, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use super::{CONCURRENT_ASKS, PATIENCE};
use crate::observe::PodView;

const LARGEST_BODY: usize = 256 * 1024;

pub(super) async fn ask_all(
    gate: &Gate,
    members: Vec<Arc<PodView>>,
) -> HashMap<String, GateAnswer> {
    let asks = stream::iter(members).map(async |member| {
        let answer = match member.address() {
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
    let request = Request::get(&gate.path)
        .header(header::HOST, address.to_string())
        .header(header::USER_AGENT, "fleetwright")
        .header(header::CONNECTION, "close")
        .body(Empty::<Bytes>::new())
        .ok()?;
    let socket = TokioIo::new(TcpStream::connect(address).await.ok()?);
    let (mut sender, connection) = http1::handshake(socket).await.ok()?;
    let judge = async {
        let response = sender.send_request(request).await.ok()?;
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
    };
    let drive = async {
        // Its failure reaches `judge` as a failed response or body.
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        answer = judge => answer,
        answer = drive => answer,
    }
}
