//! Asks which kinds are served, which every account may do.

use fleetwright_ownership::{Catalog, Error, Failure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::api::ApiResource;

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

    /// Whether one resource is served in one version, in one small request.
    pub async fn serves_resource(&self, resource: &ApiResource) -> Result<bool, Error> {
        let root = if resource.group.is_empty() { "api" } else { "apis" };
        let path = format!("/{root}/{}", resource.api_version);
        match self.send::<APIResourceList>("get", &path, get_path(&path)).await {
            Err(Error { failure: Failure::Missing, .. }) => Ok(false),
            list => Ok(list?.resources.iter().any(|it| it.name == resource.plural)),
        }
    }

    /// [`Catalog::serves`], as of now.
    pub async fn serves(&self, group: &str, kind: &str) -> Result<bool, Error> {
        self.catalog().await?.serves(group, kind)
    }
}
