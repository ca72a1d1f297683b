//! Makes and deletes the copies of the ConfigMaps in `rollout.restartOn`.

use fleetwright_fleet_lifecycle::render::{Renderer, config_map_digest};
use fleetwright_ownership::{Error, Failure, Footprint, ObjectKey};
use fleetwright_runtime::{Entry, NamespacedName};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::PartialObjectMeta;

use super::Actor;
use crate::cache::name_of;

impl Actor<'_> {
    pub(super) async fn copy_config_map(&self, name: &str, digest: &str) -> Result<(), Error> {
        let Ok(fleet) = &self.fleet.whole() else { return Ok(()) };
        let target = self.fleet.child::<ConfigMap>(name);
        let source = self.client.get(&target).await?.filter(|it| config_map_digest(it) == digest);
        let source = source.ok_or_else(|| Error::new("copy", &target, Failure::Stale))?;
        let copy = Renderer::new(fleet).config_map_copy(&source);
        self.client.ensure(&copy, None).await?;
        tracing::info!("copied {target} to {}", copy.target());
        let stored: Option<PartialObjectMeta> = self.client.get(copy.target()).await?;
        self.note_copy(copy.target(), stored.map(|it| Footprint::of(&it.metadata)));
        Ok(())
    }

    pub(super) async fn delete_copies(&self, copies: &[ObjectKey]) -> Result<(), Error> {
        for copy in copies {
            self.client.retire(copy, &self.fleet.owner).await?;
            self.note_copy(copy, None);
        }
        Ok(())
    }

    /// The next plan must not wait for the watch: it would name a copy that has just gone.
    fn note_copy(&self, copy: &ObjectKey, live: Option<Footprint>) {
        let name = NamespacedName::new(&self.fleet.key.namespace, &copy.name);
        let entry = live.map(|live| Entry::new(live, [name_of(&self.fleet.key)]));
        self.context.cache.stores.config_maps.put(name, entry);
    }
}
