//! What all reconciles share.

use std::sync::Arc;

use fleetwright_client::GuardedClient;
use fleetwright_metrics::Metrics;

pub(crate) struct Context {
    pub(crate) client: GuardedClient,
    pub(crate) metrics: Arc<Metrics>,
    /// Held while a CRD is judged and written, so that of two rivals the second sees the first.
    pub(crate) installing: tokio::sync::Mutex<()>,
}
