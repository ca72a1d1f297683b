//! Watches the CRDs that a fleet rests on, each by name, and keeps only what they lack.

use std::collections::BTreeMap;

use fleetwright_api_types::{BucketReservation, Fleet};
use fleetwright_fleet_planner::{Problem, view::outline::Outline};
use fleetwright_fleet_state::Freeze;
use fleetwright_ownership::Listed;
use futures::future::BoxFuture;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client, CustomResourceExt, Resource, api::ObjectMeta, runtime::watcher};
use serde::Deserialize;

use super::{Cache, cache::Source, watch::follow};
use crate::Context;

/// The fields of this build, by CRD. `cargo xtask gen-crds` writes it.
const OURS: &str = include_str!("crds.generated.json");

const FLEETS: Source = Source { kind: "the Fleet CRD", namespace: None };
const RESERVATIONS: Source = Source { kind: "the BucketReservation CRD", namespace: None };

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = CustomResourceDefinition)]
struct Installed {
    metadata: ObjectMeta,
    spec: Outline,
}

pub(super) fn watches<'a>(client: &Client, context: &'a Context) -> [BoxFuture<'a, ()>; 2] {
    let crds = [(FLEETS, Fleet::crd_name()), (RESERVATIONS, BucketReservation::crd_name())];
    crds.map(|(source, name)| {
        let api = Api::<Listed<Installed>>::all(client.clone());
        let by_name = watcher::Config::default().fields(&format!("metadata.name={name}"));
        follow(context, source, api, by_name, move |_, crd| file(&context.cache, name, crd))
    })
}

fn file(cache: &Cache, name: &'static str, installed: Option<Installed>) {
    let mut ours: BTreeMap<&str, Outline> = serde_json::from_str(OURS).unwrap_or_default();
    let mut gaps = cache.gaps();
    gaps.note(
        name,
        &ours.remove(name).unwrap_or_default(),
        installed.as_ref().map(|crd| &crd.spec),
    );
    let problem = gaps.problem();
    if cache.set_gaps(gaps) {
        match problem {
            Some(problem) => tracing::warn!(reason = problem.reason, "{}", problem.message),
            None => tracing::info!("the installed CRDs no longer lack a field"),
        }
    }
}

/// A spec may be missing what its author wrote, unless the CRDs are known to be current.
pub(crate) fn crd_problem(cache: &Cache) -> Option<Problem> {
    let refusal = || [FLEETS, RESERVATIONS].iter().find_map(|source| cache.refusal_of(source));
    let unchecked = || Some(Problem::of(&refusal()?, true).freezing(Freeze::Disks));
    cache.gaps().problem().or_else(unchecked)
}
