//! What the cache holds of objects that only some fleets need, and only while they do.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use fleetwright_api_types::CapacityMode;
use fleetwright_fleet_planner::view::FleetView;
use fleetwright_routes::{Found, Kind, Name, Seen};
use fleetwright_runtime::{Coverage, NamespacedName, Reflector, Store};
use kube::api::ApiResource;

use crate::on_demand::OnDemand;

pub(crate) const AUTOSCALERS: &str = "HorizontalPodAutoscaler";

pub(crate) struct Optional {
    /// The digest of each ConfigMap that a fleet names in `rollout.restartOn`.
    pub(crate) config_maps: OnDemand<NamespacedName, Store<String>>,
    /// By namespace, each under the Fleet that it scales.
    pub(crate) autoscalers: OnDemand<String, Store<()>>,
    /// What routes and DNS names go by, for each kind and namespace.
    pub(crate) routes: OnDemand<(Kind, String), RouteObjects>,
}

#[derive(Default)]
pub(crate) struct RouteObjects {
    pub(crate) served: RefCell<Served>,
    pub(crate) store: Store<Seen>,
}

/// What discovery says of a kind.
#[derive(Clone, Default, PartialEq)]
pub(crate) enum Served {
    #[default]
    Unknown,
    No,
    As(ApiResource),
}

fn route_needs(fleet: &FleetView) -> BTreeSet<Name> {
    let needs = |spec| fleetwright_routes::needs(&fleet.owner, spec, &fleet.status.routes);
    fleet.spec.as_ref().map(needs).unwrap_or_default()
}

impl Default for Optional {
    fn default() -> Self {
        let config_maps = OnDemand::new(|fleet| {
            let names = fleet.restart_on().iter();
            names.map(|name| NamespacedName::new(&fleet.key.namespace, name)).collect()
        });
        let autoscalers = OnDemand::new(|fleet| {
            let mode = fleet.spec.as_ref().ok().and_then(|spec| spec.capacity_mode());
            Vec::from_iter(
                (mode >= Some(CapacityMode::ScaleOut)).then(|| fleet.key.namespace.clone()),
            )
        });
        let routes = OnDemand::new(|fleet| {
            route_needs(fleet).into_iter().map(|it| (it.kind, it.namespace)).collect()
        });
        Self { config_maps, autoscalers, routes }
    }
}

impl Optional {
    pub(crate) fn see(&self, old: Option<&FleetView>, new: Option<&FleetView>) {
        self.config_maps.see(old, new);
        self.autoscalers.see(old, new);
        self.routes.see(old, new);
    }

    pub(super) fn config_map_digests(&self, fleet: &FleetView) -> BTreeMap<String, String> {
        let all = self.config_maps.of(fleet).into_iter();
        all.filter_map(|(it, store)| Some((it.name().to_string(), store?.get(&it)?.to_string())))
            .collect()
    }

    pub(super) fn routes(&self, fleet: &FleetView, reflector: &Reflector) -> BTreeMap<Name, Found> {
        let watches = BTreeMap::from_iter(self.routes.of(fleet));
        let find = |Name { kind, namespace, name }: &Name| {
            let watch = watches.get(&(*kind, namespace.clone()))?.as_ref()?;
            let coverage = reflector.coverage_of(&kind.to_string(), Some(namespace));
            match (watch.served.borrow().clone(), coverage) {
                (Served::No, _) => Some(Found::NoCrd),
                (Served::As(_), Some(Coverage::Refused(error))) => Some(Found::Refused(error)),
                (Served::As(resource), Some(Coverage::Complete)) => Some(Found::Served(
                    resource,
                    watch.store.get(&NamespacedName::new(namespace, name)),
                )),
                _ => None,
            }
        };
        route_needs(fleet)
            .into_iter()
            .map(|it| (it.clone(), find(&it).unwrap_or(Found::Unknown)))
            .collect()
    }

    /// Nothing, for a fleet that the operator does not scale.
    pub(crate) fn autoscaler_coverage(
        &self,
        fleet: &FleetView,
        reflector: &Reflector,
    ) -> Option<Coverage> {
        let (namespace, _) = self.autoscalers.of(fleet).pop()?;
        reflector.coverage_of(AUTOSCALERS, Some(&namespace))
    }

    pub(super) fn autoscaler(
        &self,
        fleet: &FleetView,
        reflector: &Reflector,
    ) -> Option<Option<String>> {
        self.autoscaler_coverage(fleet, reflector).filter(|it| *it == Coverage::Complete)?;
        let store = self.autoscalers.of(fleet).pop()?.1?;
        let name = NamespacedName::new(&fleet.key.namespace, &fleet.key.name);
        Some(store.under(&name).pop().map(|(it, _)| it.name().to_string()))
    }
}

/// What the watch of one ConfigMap is called.
pub(crate) fn watch_of(config_map: &str) -> String {
    format!("ConfigMap {config_map}")
}
