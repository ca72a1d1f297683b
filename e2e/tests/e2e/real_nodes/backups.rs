//! The short form of `cargo xtask drill --backup`: one service, one cluster and one restore.

use fleetwright_cluster::RealCluster;
use fleetwright_e2e::drills::{self, Backup, Store};
use fleetwright_e2e::prelude::*;

pub(super) async fn story(cluster: &RealCluster) -> Result<()> {
    let folder = tempfile::tempdir_in(cluster.control_plane().dir())?;
    let _store = Store::start(cluster.control_plane(), folder.path()).await?;
    let backup = Backup::take(cluster, drills::service("etcd")?, &|_| {}).await?;
    backup.restore(cluster, &|_| {}).await
}
