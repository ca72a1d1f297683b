//! Removes what a finished test leaves running.
//!
//! It is erased from etcd. Through the API, each Pod, claim and volume would take Kubernetes as
//! many writes to delete as it took to make, and a namespace two requests for every kind.

use anyhow::Result;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::{Api, ResourceExt};

use crate::TestContext;

/// These go first, so that no controller makes their dependents again.
const OWNERS: [&str; 7] = [
    "fleetwright.dev/fleets",
    "horizontalpodautoscalers",
    "statefulsets",
    "deployments",
    "replicasets",
    "jobs",
    "poddisruptionbudgets",
];
/// Services are left to the garbage collector, because the API server must free their addresses.
const DEPENDENTS: [&str; 4] =
    ["pods", "persistentvolumeclaims", "controllerrevisions", "networkpolicies"];

impl TestContext {
    /// Stops what runs, and leaves the namespace.
    pub(crate) async fn close(self) -> Result<()> {
        self.operator.kill();
        let all_of = |resource| format!("/registry/{resource}/{}/", self.namespace);
        let rest = [DEPENDENTS.map(all_of).into(), self.volume_keys().await?, self.role_keys()];
        self.cluster.control_plane.erase_from_etcd(&OWNERS.map(all_of)).await?;
        self.cluster.control_plane.erase_from_etcd(&rest.concat()).await?;
        self.sim.remove_pool(&self.namespace).await
    }

    /// The operator's rights outside namespaces. The API server goes through every
    /// ClusterRoleBinding for each request, and `migrate` lists every ClusterRole.
    fn role_keys(&self) -> Vec<String> {
        let keys = |kind: &'static str| {
            let resource = format!("{}s", kind.to_lowercase());
            self.account.names_of(kind).map(move |name| format!("/registry/{resource}/{name}"))
        };
        keys("ClusterRoleBinding").chain(keys("ClusterRole")).collect()
    }

    /// The volumes of the namespace's claims, even kept ones.
    async fn volume_keys(&self) -> Result<Vec<String>> {
        let home = |it: &PersistentVolume| it.spec.as_ref()?.claim_ref.as_ref()?.namespace.clone();
        let all = Api::all(self.client.clone()).list(&Default::default()).await?;
        let own = all.iter().filter(|it| home(it).as_ref() == Some(&self.namespace));
        Ok(own.map(|it| format!("/registry/persistentvolumes/{}", it.name_any())).collect())
    }
}
