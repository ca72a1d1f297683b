//! FLEET_HOST, FLEET_PEERS and FLEET_STATE. The last two come from a ConfigMap, so that a change
//! to them restarts nobody.

use fleetwright_api_types::{FleetSpec, Layout};
use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::api::core::v1::{ConfigMap, ConfigMapKeySelector, EnvVar, EnvVarSource};
use serde_json::json;

use super::Renderer;

const HOST: &str = "FLEET_HOST";
const PEERS: &str = "FLEET_PEERS";
const STATE: &str = "FLEET_STATE";

/// Those of the three that `text` names.
pub(super) fn named_in(text: &str) -> Vec<&'static str> {
    [HOST, PEERS, STATE].into_iter().filter(|name| text.contains(name)).collect()
}

/// Those that a Fleet's members get. `has_own` says that the running members use such names, and
/// were not given them. They then mean variables of the user's own, and ours would restart them.
pub(super) fn asked_for(spec: &FleetSpec, has_own: bool) -> Vec<&'static str> {
    match spec.peers {
        Some(_) => vec![HOST, PEERS, STATE],
        None if has_own || spec.layout() != Layout::Ordered => Vec::new(),
        None => named_in(&spec.template.0["spec"].to_string()),
    }
}

/// Whether the members would get any variable from the ConfigMap.
pub fn needs_config_map(spec: &FleetSpec) -> bool {
    asked_for(spec, false).iter().any(|name| *name != HOST)
}

/// The name of the ConfigMap that holds them.
pub fn config_map_name(fleet: &str) -> String {
    format!("{fleet}-peers")
}

impl Renderer<'_> {
    /// The ConfigMap for a service of so many `members`, which `is_new` until it has first been Ready.
    pub fn config_map(&self, members: i32, is_new: bool) -> Manifest {
        let data =
            json!({PEERS: self.peers(members), STATE: if is_new { "new" } else { "existing" }});
        let key = ObjectKey::of::<ConfigMap>(self.namespace, &config_map_name(self.name));
        self.object(key, Default::default(), json!({"data": data}))
    }

    pub(super) fn peers(&self, members: i32) -> String {
        let peers = self.fleet.spec.peers.clone().unwrap_or_default();
        peers.list(self.name, &self.peer_domain(), members)
    }

    /// The domain of the members' DNS names.
    pub fn peer_domain(&self) -> String {
        format!("{}.{}.svc", self.fleet.peer_service_name(), self.namespace)
    }

    pub(super) fn peer_variable(&self, name: &str) -> EnvVar {
        let key = ConfigMapKeySelector {
            name: config_map_name(self.name),
            key: name.into(),
            optional: None,
        };
        let source = EnvVarSource { config_map_key_ref: Some(key), ..Default::default() };
        let (value, value_from) = match name {
            HOST => (Some(format!("$(FLEET_MEMBER).{}", self.peer_domain())), None),
            _ => (None, Some(source)),
        };
        EnvVar { name: name.into(), value, value_from }
    }
}
