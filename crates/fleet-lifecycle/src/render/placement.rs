//! Spreads members over hosts and zones, on top of the template's own rules.

use fleetwright_api_types::PlacementMode;
use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, PodAffinityTerm, TopologySpreadConstraint, WeightedPodAffinityTerm,
};
use serde_json::{Value, json};

use super::{Renderer, edit_list, object};

const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

impl Renderer<'_> {
    pub(super) fn place(&self, pod: &mut Value) {
        let strict = self.fleet.spec.placement_mode() == PlacementMode::Strict;
        let zones = self.fleet.spec.zones();
        self.spread_over_hosts(pod, strict);
        // A required spread rules out every node without a zone label, so it needs named zones.
        self.spread_over_zones(pod, strict && !zones.is_empty());
        if !zones.is_empty() {
            confine(pod, zones);
        }
    }

    fn spread_over_hosts(&self, pod: &mut Value, required: bool) {
        let (topology_key, label_selector) = (HOST.into(), Some(self.selector()));
        let term = PodAffinityTerm { topology_key, label_selector, ..Default::default() };
        let (list, rule) = match required {
            true => (REQUIRED, json!(term)),
            false => {
                (PREFERRED, json!(WeightedPodAffinityTerm { weight: 100, pod_affinity_term: term }))
            }
        };
        let rules = object(object(pod, "affinity"), "podAntiAffinity");
        edit_list(rules, list, |rules| rules.push(rule));
    }

    fn spread_over_zones(&self, pod: &mut Value, required: bool) {
        let when = if required { "DoNotSchedule" } else { "ScheduleAnyway" };
        edit_list(pod, "topologySpreadConstraints", |rules| {
            // These two are the list's key, so the template's own rule takes the place of ours.
            if !rules.iter().any(|it| it["topologyKey"] == ZONE && it["whenUnsatisfiable"] == when)
            {
                rules.push(json!(TopologySpreadConstraint {
                    topology_key: ZONE.into(),
                    when_unsatisfiable: when.into(),
                    max_skew: 1,
                    label_selector: Some(self.selector()),
                    ..Default::default()
                }));
            }
        });
    }
}

/// Terms are alternatives, so each of them gets the requirement.
fn confine(pod: &mut Value, zones: &[String]) {
    let values = Some(zones.to_vec());
    let in_zones = NodeSelectorRequirement { key: ZONE.into(), operator: "In".into(), values };
    let required = object(object(object(pod, "affinity"), "nodeAffinity"), REQUIRED);
    edit_list(required, "nodeSelectorTerms", |terms| {
        if terms.is_empty() {
            terms.push(json!({}));
        }
        for term in terms {
            edit_list(term, "matchExpressions", |all| all.push(json!(in_zones)));
        }
    });
}
