//! What all fleets share.

use std::sync::Arc;

use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::Config;
use fleetwright_metrics::Metrics;

use crate::{
    cache::Cache, installs::Installs, limiter::ReplacementLimiter, observe::FreeNames,
    throttle::Starting, unused::UnusedReservations,
};

pub(crate) struct Context {
    pub(crate) config: Config,
    pub(crate) client: GuardedClient,
    pub(crate) cache: Cache,
    pub(crate) limiter: ReplacementLimiter,
    pub(crate) installs: Installs,
    pub(crate) free_names: FreeNames,
    pub(crate) starting: Starting,
    pub(crate) unused: UnusedReservations,
    pub(crate) metrics: Arc<Metrics>,
}

impl Context {
    pub(crate) fn new(client: kube::Client, config: Config, metrics: Arc<Metrics>) -> Self {
        Self {
            client: GuardedClient::new(client),
            cache: Cache::new(metrics.clone()),
            limiter: ReplacementLimiter::new(config.max_concurrent_replacements),
            installs: Installs::default(),
            free_names: FreeNames::default(),
            starting: Starting::default(),
            unused: UnusedReservations::default(),
            config,
            metrics,
        }
    }
}
