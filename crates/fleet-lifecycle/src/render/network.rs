//! Services and the NetworkPolicy.

use std::collections::BTreeSet;

use fleetwright_api_types::{ForceDelete, Layout, Port, keys::OPERATOR_LABEL};
use serde_json::{Value, json};

use super::Renderer;

impl Renderer<'_> {
    /// Members must find each other before they can be Ready.
    pub(super) fn peer_service(&self) -> Value {
        let ports = self.fleet.spec.ports.iter().filter(|port| port.peer || self.has_one_service());
        json!({
            "clusterIP": "None",
            "publishNotReadyAddresses": true,
            "selector": self.member_labels(),
            "ports": service_ports(ports),
        })
    }

    pub(super) fn client_service(&self) -> Option<Value> {
        let ports = service_ports(self.fleet.spec.client_ports())?;
        Some(json!({"selector": self.member_labels(), "ports": ports}))
    }

    pub(super) fn network_policy(&self, operator_namespace: &str) -> Option<Value> {
        let spec = &self.fleet.spec;
        let clients = spec.isolation.as_ref()?.clients.iter().map(|client| json!(client)).collect();
        let members = json!({"podSelector": self.member_selector()});
        let operator = json!({
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": operator_namespace}},
            "podSelector": {"matchLabels": {OPERATOR_LABEL.0: OPERATOR_LABEL.1}},
        });
        // A policy that dropped the operator's connections would make any member seem silent.
        let asks_address =
            spec.layout() == Layout::Ordered && spec.force_delete() == ForceDelete::IfSilent;
        let asked = spec.ports.iter().filter(|_| asks_address).map(|port| port.port);
        let asked: BTreeSet<_> = asked.chain(spec.gate.iter().map(|gate| gate.port)).collect();
        let rules = [
            admit(vec![members], spec.ports.iter().map(|port| port.port)),
            admit(clients, spec.client_ports().map(|port| port.port)),
            admit(vec![operator], asked.into_iter()),
        ];
        let rules: Vec<_> = rules.into_iter().flatten().collect();
        Some(json!({
            "podSelector": self.member_selector(),
            "policyTypes": ["Ingress"],
            "ingress": (!rules.is_empty()).then_some(rules),
        }))
    }
}

fn service_ports<'a>(ports: impl Iterator<Item = &'a Port>) -> Option<Vec<Value>> {
    let port = |port: &Port| {
        json!({
            "name": port.name,
            "port": port.port,
            "targetPort": port.port,
            "protocol": "TCP",
            "appProtocol": port.app_protocol(),
        })
    };
    Some(ports.map(port).collect::<Vec<_>>()).filter(|ports| !ports.is_empty())
}

/// A rule with no peers admits everyone, and one with no ports opens them all: leave those out.
fn admit(from: Vec<Value>, ports: impl Iterator<Item = u16>) -> Option<Value> {
    let ports: Vec<_> = ports.map(|port| json!({"port": port, "protocol": "TCP"})).collect();
    (!from.is_empty() && !ports.is_empty()).then(|| json!({"from": from, "ports": ports}))
}
