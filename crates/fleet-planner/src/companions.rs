//! The objects beside a fleet's workload that need a write.

use fleetwright_api_types::{Fleet, Layout};
use fleetwright_fleet_lifecycle::render::{Companion, Renderer, config_map_name};
use fleetwright_ownership::{Footprint, ObjectKey, Standing};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{ConfigMap, Service};

use crate::view::{ClaimView, Companions, Observed};

/// Between the API servers that date two objects.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(2);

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
        let config_map = renderer.config_map(observed.peer_count(), is_new(observed, cached));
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

/// Whether FLEET_STATE is `new`. A new fleet gets its ConfigMap before its claims, so a disk that is
/// older has been used before, and may hold data.
fn is_new(observed: &Observed, cached: &Companions) -> bool {
    let name = config_map_name(&observed.fleet.key.name);
    let config_map = find(cached, &observed.fleet.child::<ConfigMap>(&name));
    let made = match config_map.and_then(|live| live.created.as_ref()) {
        Some(made) => made.0,
        // It is too young for the cache, or someone has deleted it.
        None if observed.workload.as_ref().is_some_and(|it| it.marks.has_variables) => {
            observed.fleet.created
        }
        None => Timestamp::MAX,
    };
    let is_used = |it: &ClaimView| {
        let is_restored =
            it.restore.as_ref().is_some_and(|it| it.is_loaded_for(&observed.fleet.owner.uid));
        let is_older = made.duration_since(it.claim.created) > CLOCK_SKEW;
        it.recovered || (it.claim.has_volume() && is_older && !is_restored)
    };
    observed.joined().is_none() && !observed.claims.values().any(|it| is_used(it))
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

#[cfg(test)]
mod tests {
    use fleetwright_api_types::keys::RECOVERED;
    use serde_json::{from_value, json};

    use super::*;
    use crate::view::FleetView;

    #[test]
    fn a_fleet_is_new_only_on_disks_that_were_made_for_it() {
        let at = |second: i64| json!(Timestamp::from_second(second).unwrap());
        for (config_map, claim, volume, annotations, expected) in [
            (Some(100), 101, Some("pv"), json!({}), true),
            (Some(100), 99, Some("pv"), json!({}), true),
            (Some(100), 90, None, json!({}), true),
            (Some(100), 90, Some("pv"), json!({}), false),
            (None, 90, Some("pv"), json!({}), false),
            (Some(100), 101, Some("pv"), json!({RECOVERED: "true"}), false),
        ] {
            let fleet = from_value(json!({"metadata": {"name": "db"}})).unwrap();
            let mut observed = Observed::of(FleetView::of(fleet).into());
            let metadata = json!({"creationTimestamp": at(claim), "annotations": annotations});
            let stored = json!({"metadata": metadata, "spec": {"volumeName": volume}});
            let view = ClaimView::of(from_value(stored).unwrap());
            observed.claims.insert("data-db-0".into(), view.into());
            let cached = [("db-labelled-by-its-user", Some(0)), ("db-peers", config_map)];
            let cached = cached.into_iter().filter_map(|(name, second)| {
                let metadata = from_value(json!({"creationTimestamp": at(second?)})).unwrap();
                Some((("ConfigMap", name.into()), Footprint::of(&metadata).into()))
            });
            assert_eq!(is_new(&observed, &cached.collect()), expected, "{claim}");
        }
    }
}
