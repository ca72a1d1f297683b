//! Asks members at the gate. No byte of a body leaves this module.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use fleetwright_api_types::Gate;
use fleetwright_fleet_planner::view::PodView;
use fleetwright_fleet_state::GateAnswer;
use futures::{StreamExt, stream};

use super::{
    http,
    limits::{CONCURRENT_ASKS, PATIENCE},
};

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
    let exchange = async {
        let body = http::get(gate.scheme, address, &gate.path).await?;
        match gate.field().is_none() || gate.accepts(&http::read(body).await?) {
            true => Ok(()),
            false => Err(GateAnswer::Mismatch),
        }
    };
    let answer = tokio::time::timeout(PATIENCE, exchange).await;
    answer.unwrap_or(Err(GateAnswer::Silent)).err().unwrap_or(GateAnswer::Open)
}
