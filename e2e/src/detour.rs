//! An administrator's way to the cluster through a proxy, for disturbing the command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fleetwright_proxy::Proxy;
use futures::FutureExt;

use crate::TestContext;
use crate::context::{anonymous, save};

impl TestContext {
    /// A proxy of the test's own that forwards as an administrator, and a kubeconfig for it.
    pub async fn detour(&self) -> Result<(Proxy, PathBuf)> {
        let upstream = self.cluster.control_plane.config();
        let proxy = Proxy::start(upstream, Box::new(|_| async { None }.boxed())).await?;
        let kubeconfig = self.folder().join(format!("{}-detour.kubeconfig", self.namespace));
        save(anonymous(&proxy.url())?, &self.namespace, &kubeconfig)?;
        Ok((proxy, kubeconfig))
    }

    /// A proxy reports a kill as the last write arrives. This waits until that is carried out.
    pub async fn last_write_landed(&self, proxy: &Proxy) -> Result<()> {
        let answered = async || {
            let writes = proxy.writes();
            let all = !writes.is_empty() && writes.iter().all(|it| it.code.is_some());
            all.then_some(()).context("it has not")
        };
        self.eventually("the last write to land", answered).await
    }
}
