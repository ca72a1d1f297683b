//! Notes the fields that an installed CRD lacks, and keeps nothing else of it.

use std::collections::BTreeMap;

use fleetwright_fleet_planner::view::outline::Outline;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Resource, api::ObjectMeta};
use serde::Deserialize;

use crate::cache::Cache;

/// The fields of this build, by CRD. `cargo xtask gen-crds` writes it.
const OURS: &str = include_str!("crds.generated.json");

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = CustomResourceDefinition)]
pub(super) struct Installed {
    metadata: ObjectMeta,
    pub(super) spec: Outline,
}

pub(super) fn note(cache: &Cache, name: &'static str, installed: Option<&Outline>) {
    let mut ours: BTreeMap<&str, Outline> = serde_json::from_str(OURS).unwrap_or_default();
    let mut gaps = cache.gaps();
    gaps.note(name, &ours.remove(name).unwrap_or_default(), installed);
    let problem = gaps.problem();
    if cache.set_gaps(gaps) {
        match problem {
            Some(problem) => tracing::warn!(reason = problem.reason, "{}", problem.message),
            None => tracing::info!("the installed CRDs no longer lack a field"),
        }
    }
}
