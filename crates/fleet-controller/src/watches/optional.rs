//! The watches that run only while some fleet needs them.

use fleetwright_fleet_lifecycle::render::config_map_digest;
use fleetwright_runtime::{Entry, NamespacedName, Store, StoreEvent, Watch};
use k8s_openapi::api::{autoscaling::v2::HorizontalPodAutoscaler, core::v1::ConfigMap};

use super::Watches;
use crate::cache::optional::watch_of;

impl Watches<'_> {
    pub(super) async fn on_demand(self) {
        let (all, fleets) = (&self.context.cache.optional, &self.context.cache.stores.fleets);
        tokio::join!(
            all.config_maps.run(fleets, async |name, store| self.config_map(name, &store).await),
            all.autoscalers
                .run(fleets, async |namespace, store| self.autoscalers(namespace, &store).await),
            all.routes.run(fleets, async |key, objects| self.routes(key, &objects).await),
        );
    }

    async fn config_map(self, name: NamespacedName, store: &Store<String>) {
        let cache = &self.context.cache;
        let one = Watch::<ConfigMap>::namespaced(self.client, &[name.namespace().to_string()]);
        let one = one.only(name.name(), &watch_of(name.name())).optional();
        let view = |it| Some(Entry::new(config_map_digest(&it), []));
        let enqueue_users = |_: &StoreEvent<_>| {
            let fleets = &cache.stores.fleets;
            cache.enqueue(&fleets.keys_of(|it| cache.optional.config_maps.is_needed_by(&name, it)));
        };
        self.reflect(one, store, view, enqueue_users).await;
    }

    async fn autoscalers(self, namespace: String, store: &Store<()>) {
        let all = Watch::namespaced(self.client, std::slice::from_ref(&namespace)).optional();
        let view = |it: HorizontalPodAutoscaler| {
            let target = it.spec.scale_target_ref;
            (target.kind == "Fleet")
                .then(|| Entry::new((), [NamespacedName::new(&namespace, &target.name)]))
        };
        self.reflect(all, store, view, |_| {}).await;
    }
}
