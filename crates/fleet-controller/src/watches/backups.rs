//! The watches that begin only once a fleet has `backup` or `restore`.

use fleetwright_api_types::keys::HOOK_OF_LABEL;
use fleetwright_runtime::{Entry, NamespacedName, Watch};
use k8s_openapi::api::{batch::v1::CronJob, core::v1::Pod};
use kube::ResourceExt;

use super::{Watches, footprint};
use crate::observe::run_selector;

impl Watches<'_> {
    pub(super) async fn backups(self) {
        let (cache, config) = (&self.context.cache, &self.context.config);
        cache.needs_backup_watches.notified().await;
        let pods = Watch::<Pod>::namespaced(self.client, &config.namespaces);
        let view = |pod: Pod| {
            let fleet = NamespacedName::new(&pod.namespace()?, pod.labels().get(HOOK_OF_LABEL)?);
            Some(Entry::new(fleetwright_backups::Pod::of(&pod)?, [fleet]))
        };
        let pods = pods.labels(&run_selector()).optional();
        tokio::join!(
            self.optional(&cache.stores.cron_jobs, footprint::<CronJob>),
            self.reflect(pods, &cache.stores.run_pods, view, |_| {}),
        );
    }
}
