//! Which copies of the ConfigMaps in `rollout.restartOn` must be made, and which may go.

use std::collections::BTreeMap;

use fleetwright_fleet_lifecycle::render::{Renderer, RestartMarks};
use fleetwright_fleet_state::Freeze;
use fleetwright_ownership::ObjectKey;
use k8s_openapi::api::core::v1::ConfigMap;

use crate::{
    Problem, companions,
    view::{Companions, FleetView},
};

/// The name and digest of a ConfigMap that exists, and has no copy yet.
pub(crate) fn to_copy(
    renderer: &Renderer,
    digests: &BTreeMap<String, String>,
    cached: &Companions,
) -> Option<(String, String)> {
    let lacks_copy = |(name, digest): &(&String, &String)| {
        let copy = companions::find(cached, &renderer.copy_of(name, digest));
        copy.is_none_or(|copy| !copy.is_controlled_by(renderer.owner()))
    };
    digests.iter().find(lacks_copy).map(|(name, digest)| (name.clone(), digest.clone()))
}

/// A rollout goes on with the last copy of a ConfigMap that is gone. Without one it cannot start.
pub(crate) fn missing(
    fleet: &FleetView,
    digests: &BTreeMap<String, String>,
    marks: &RestartMarks,
) -> Option<Problem> {
    let gone = fleet.restart_on().iter().filter(|name| !digests.contains_key(*name));
    let name = gone.min_by_key(|name| marks.config_maps.contains_key(*name))?;
    let message = format!(
        "ConfigMap {name} does not exist. Create it, or remove it from \
         spec.rollout.restartOn.configMaps. Running members keep the configuration that they have."
    );
    let problem = Problem::stall("WaitingForConfiguration", message);
    match marks.config_maps.contains_key(name) {
        true => Some(problem),
        false => Some(problem.freezing(Freeze::Workload)),
    }
}

/// The copies that `marks` do not name. Older revisions may, so ask only once the fleet is at rest.
pub(crate) fn unused(
    renderer: &Renderer,
    fleet: &FleetView,
    marks: &RestartMarks,
    cached: &Companions,
) -> Vec<ObjectKey> {
    let prefix = renderer.copy_prefix();
    let copies = cached.iter().filter(|((kind, name), live)| {
        *kind == "ConfigMap" && name.starts_with(&prefix) && live.is_controlled_by(&fleet.owner)
    });
    let is_used = |copy: &ObjectKey| {
        marks.config_maps.iter().any(|(name, digest)| renderer.copy_of(name, digest) == *copy)
    };
    copies.map(|((_, name), _)| fleet.child::<ConfigMap>(name)).filter(|it| !is_used(it)).collect()
}
