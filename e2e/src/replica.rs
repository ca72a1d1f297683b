//! A second operator for the same namespace, as when two replicas elect a leader.

use anyhow::Result;
use fleetwright_proxy::Proxy;

use crate::context::{anonymous, save};
use crate::inspector::inspector;
use crate::{Operator, TestContext};

impl TestContext {
    /// Prepares an operator with the same account and a proxy of its own, without starting it.
    pub async fn second_replica(&self) -> Result<(Operator, Proxy)> {
        let upstream = self.cluster.control_plane.config_for(&self.account.user(), &[]).await?;
        let inspector = inspector(self.client.clone(), self.recorder.changes());
        let proxy = Proxy::start(upstream, inspector).await?;
        let folder = self.folder().join(format!("{}-replica", self.namespace));
        std::fs::create_dir(&folder)?;
        let kubeconfig = folder.join("kubeconfig");
        save(anonymous(&proxy.url())?, &self.namespace, &kubeconfig)?;
        Ok((Operator::new(&kubeconfig, &self.namespace, &folder), proxy))
    }
}
