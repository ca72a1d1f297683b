//! Asks the Ready members for their load.

use std::{collections::HashMap, net::SocketAddr, sync::Arc};

use fleetwright_api_types::LoadEndpoint;
use fleetwright_fleet_planner::view::{Observed, PodView};
use futures::{StreamExt, stream};

use super::{
    http,
    limits::{CONCURRENT_ASKS, PATIENCE},
};

pub(super) async fn ask_all(
    endpoint: &LoadEndpoint,
    observed: &Observed,
) -> HashMap<String, Option<f64>> {
    let ready = Vec::from_iter(observed.members().filter(|it| it.is_ready()).cloned());
    let asks = stream::iter(ready).map(async |member: Arc<PodView>| {
        let load = tokio::time::timeout(PATIENCE, ask(endpoint, &member)).await;
        (member.pod.object.uid.clone(), load.ok().flatten())
    });
    asks.buffer_unordered(CONCURRENT_ASKS).collect().await
}

async fn ask(endpoint: &LoadEndpoint, member: &PodView) -> Option<f64> {
    let address = SocketAddr::new(member.ip?, endpoint.port);
    let body = http::get(endpoint.scheme, address, &endpoint.path).await.ok()?;
    endpoint.read(&http::read(body).await.ok()?)
}
