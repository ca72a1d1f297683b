//! Spreads members over hosts and zones, on top of the template's own rules.

use fleetwright_api_types::PlacementMode;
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
        let term = json!({"topologyKey": HOST, "labelSelector": self.selector()});
        let (list, rule) = match required {
            true => (REQUIRED, term),
            false => (PREFERRED, json!({"weight": 100, "podAffinityTerm": term})),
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
                rules.push(json!({
                    "topologyKey": ZONE,
                    "whenUnsatisfiable": when,
                    "maxSkew": 1,
                    "labelSelector": self.selector(),
                }));
            }
        });
    }
}

/// Terms are alternatives, so each of them gets the requirement.
fn confine(pod: &mut Value, zones: &[String]) {
    let in_zones = json!({"key": ZONE, "operator": "In", "values": zones});
    let required = object(object(object(pod, "affinity"), "nodeAffinity"), REQUIRED);
    edit_list(required, "nodeSelectorTerms", |terms| {
        if terms.is_empty() {
            terms.push(json!({}));
        }
        for term in terms {
            edit_list(term, "matchExpressions", |all| all.push(in_zones.clone()));
        }
    });
}
