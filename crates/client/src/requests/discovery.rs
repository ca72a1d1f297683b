//! Asks which kinds are served, which every account may do.

use fleetwright_ownership::{Catalog, Error};

use super::guarded_client::{GuardedClient, accepting, get_path};

/// All groups in one answer. Each version says whether its server answered lately.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

impl GuardedClient {
    /// Asks which kinds are served, in two requests.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let mut catalog = Catalog::default();
        for path in ["/api", "/apis"] {
            catalog.add(self.send("get", &path, accepting(AGGREGATED, get_path(path))).await?);
        }
        Ok(catalog)
    }

    /// [`Catalog::serves`], as of now.
    pub async fn serves(&self, group: &str, kind: &str) -> Result<bool, Error> {
        self.catalog().await?.serves(group, kind)
    }
}
