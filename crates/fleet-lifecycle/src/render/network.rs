//! Services and the NetworkPolicy.

use std::collections::BTreeSet;

use fleetwright_api_types::{
    FleetService, ForceDelete, Layout, Port, Role, ServiceRole,
    keys::{ISOLATED_FROM_LABEL, OPERATOR_LABEL, ROLE_LABEL},
};
use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::{
    api::{
        core::v1::{Service, ServicePort, ServiceSpec},
        networking::v1::{
            NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
        },
    },
    apimachinery::pkg::{apis::meta::v1::LabelSelectorRequirement, util::intstr::IntOrString::Int},
};
use kube::api::ObjectMeta;
use serde_json::json;

use super::{Renderer, matching, non_empty};

impl Renderer<'_> {
    /// Members must find each other before they can be Ready.
    pub(super) fn peer_service(&self) -> ServiceSpec {
        let ports = self.fleet.spec.ports.iter().filter(|port| port.peer || self.has_one_service());
        ServiceSpec {
            cluster_ip: Some("None".into()),
            publish_not_ready_addresses: Some(true),
            ..self.service(ports)
        }
    }

    pub(super) fn client_service(&self) -> Option<ServiceSpec> {
        Some(self.service(self.fleet.spec.client_ports())).filter(|it| it.ports.is_some())
    }

    /// One of `spec.services`.
    pub(super) fn further_service(&self, entry: &FleetService) -> Manifest {
        let mut spec = self.service(self.fleet.spec.ports.iter().filter(|port| entry.has(port)));
        spec.type_ = Some(format!("{:?}", entry.type_.unwrap_or_default()));
        let role = entry.role.map(|role| match role {
            ServiceRole::Leader => Role::Leader,
            ServiceRole::Follower => Role::Follower,
        });
        spec.selector
            .get_or_insert_default()
            .extend(role.map(|it| (ROLE_LABEL.into(), it.name().into())));
        let key =
            ObjectKey::of::<Service>(self.namespace, &format!("{}-{}", self.name, entry.name));
        let annotations = Some(entry.annotations.clone()).filter(|all| !all.is_empty());
        self.object(key, ObjectMeta { annotations, ..Default::default() }, json!({"spec": spec}))
    }

    fn service<'p>(&self, ports: impl Iterator<Item = &'p Port>) -> ServiceSpec {
        let ports = non_empty(ports.map(|port| ServicePort {
            name: Some(port.name.clone()),
            port: port.port.into(),
            target_port: Some(Int(port.port.into())),
            protocol: Some("TCP".into()),
            app_protocol: port.app_protocol().map(Into::into),
            node_port: None,
        }));
        ServiceSpec { selector: Some(self.member_labels()), ports, ..Default::default() }
    }

    pub(super) fn network_policy(&self, operator_namespace: &str) -> Option<NetworkPolicySpec> {
        let spec = &self.fleet.spec;
        let clients = spec.isolation.as_ref()?.clients.clone();
        let pod_selector = Some(self.member_selector());
        let members =
            NetworkPolicyPeer { pod_selector: pod_selector.clone(), ..Default::default() };
        let labelled = |key: &str, value: &str| Some(matching([(key.into(), value.into())].into()));
        let operator = NetworkPolicyPeer {
            namespace_selector: labelled("kubernetes.io/metadata.name", operator_namespace),
            pod_selector: labelled(OPERATOR_LABEL.0, OPERATOR_LABEL.1),
            ip_block: None,
        };
        // A policy that dropped the operator's connections would make any member seem silent.
        let asks_address =
            spec.layout() == Layout::Ordered && spec.force_delete() == ForceDelete::IfSilent;
        let asked = spec.ports.iter().filter(|_| asks_address).map(|port| port.port);
        let load = spec.capacity.iter().filter_map(|it| Some(it.load.as_ref()?.port));
        let asked =
            BTreeSet::from_iter(asked.chain(spec.gate.iter().map(|it| it.port)).chain(load));
        let hooks = spec.hooks.iter().map(|_| NetworkPolicyPeer {
            pod_selector: Some(self.hook_selector()),
            ..Default::default()
        });
        let of_services = spec.services.iter().map(|service| {
            let ports = spec.ports.iter().filter(|port| service.has(port));
            admit(service.clients.clone(), ports.map(|port| port.port))
        });
        let rules = [
            admit(
                [members].into_iter().chain(hooks).collect(),
                spec.ports.iter().map(|port| port.port),
            ),
            admit(clients, spec.client_ports().map(|port| port.port)),
            admit(vec![operator], asked.into_iter()),
        ];
        let mut ingress = non_empty(rules.into_iter().chain(of_services).flatten());
        if spec.backup.is_some() {
            let peers =
                ingress.iter_mut().flatten().flat_map(|rule| rule.from.iter_mut().flatten());
            peers.filter(|peer| peer.ip_block.is_none()).for_each(|peer| self.refuse_copies(peer));
        }
        let policy_types = Some(vec!["Ingress".into()]);
        Some(NetworkPolicySpec { pod_selector, policy_types, ingress, egress: None })
    }

    /// A policy cannot deny, so each peer must leave out the Pods in which a backup is verified.
    fn refuse_copies(&self, peer: &mut NetworkPolicyPeer) {
        let selector = peer.pod_selector.get_or_insert_default();
        selector.match_expressions.get_or_insert_default().push(LabelSelectorRequirement {
            key: ISOLATED_FROM_LABEL.into(),
            operator: "NotIn".into(),
            values: Some(vec![self.name.into()]),
        });
    }
}

/// A rule with no peers admits everyone, and one with no ports opens them all: leave those out.
fn admit(
    from: Vec<NetworkPolicyPeer>,
    ports: impl Iterator<Item = u16>,
) -> Option<NetworkPolicyIngressRule> {
    let ports = ports.map(|port| NetworkPolicyPort {
        port: Some(Int(port.into())),
        protocol: Some("TCP".into()),
        end_port: None,
    });
    Some(NetworkPolicyIngressRule { from: Some(non_empty(from)?), ports: Some(non_empty(ports)?) })
}
