//! The objects beside a fleet's workload that need a write.

use fleetwright_api_types::{Fleet, Layout};
use fleetwright_fleet_lifecycle::render::{Companion, Renderer};
use fleetwright_ownership::{Footprint, ObjectKey, Standing};
use k8s_openapi::api::core::v1::Service;

use crate::view::{Companions, Observed};

/// Each with what the cache has of it.
pub(crate) fn writes(
    fleet: &Fleet,
    observed: &Observed,
    cached: &Companions,
    operator_namespace: &str,
) -> Vec<(Companion, Option<Footprint>)> {
    let renderer = Renderer::new(fleet);
    let mut all = renderer.companions(operator_namespace);
    // It is never removed, since a member on an older revision may need it to restart.
    if observed.has_config_map() {
        let config_map = renderer.config_map(observed.peer_count(), observed.joined().is_none());
        all.push(Companion::Wanted(config_map.into()));
    }
    if fleet.spec.layout() == Layout::Ordered {
        let asked = observed.most_members();
        all.push(renderer.observer(if asked == 0 { 0 } else { asked.max(observed.peer_count()) }));
    }
    all.extend(former_services(observed, cached, &all));
    let needs_write = |companion: Companion| {
        let live = find(cached, companion.target());
        let needed = match &companion {
            Companion::Wanted(manifest) => {
                manifest.standing(live) != Standing::Settled
                    && !renderer.is_closed_budget(manifest.target(), live)
            }
            Companion::Unwanted(_) => live.is_some_and(|it| it.is_controlled_by(renderer.owner())),
        };
        needed.then(|| (companion, live.cloned()))
    };
    all.into_iter().filter_map(needs_write).collect()
}

/// The Services of entries that `spec.services` no longer has.
fn former_services(observed: &Observed, cached: &Companions, all: &[Companion]) -> Vec<Companion> {
    let prefix = format!("{}-", observed.fleet.key.name);
    let services =
        cached.keys().filter(|(kind, name)| *kind == "Service" && name.starts_with(&prefix));
    let keys = services.map(|(_, name)| observed.fleet.child::<Service>(name));
    let former = keys.filter(|key| all.iter().all(|it| it.target() != key));
    former.map(|key| Companion::Unwanted(key.into())).collect()
}

pub(crate) fn find<'a>(cached: &'a Companions, target: &ObjectKey) -> Option<&'a Footprint> {
    let is_it =
        |(kind, name): &(&str, String)| *kind == target.resource.kind && *name == target.name;
    cached.iter().find(|(key, _)| is_it(key)).map(|(_, live)| &**live)
}
