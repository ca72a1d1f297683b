//! Ports, and who may reach them.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Dns, Route};
use crate::text::non_empty;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// Name of the port in its Service.
    pub name: String,
    /// TCP port number, the same on the Service and on the members.
    pub port: u16,
    /// True for traffic between members, which stays off the client Service. Defaults to false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub peer: bool,
    /// The Service port's appProtocol. Defaults to `tcp` on peer ports, so that a service mesh
    /// passes their traffic through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_protocol: Option<String>,
}

impl Port {
    pub fn app_protocol(&self) -> Option<&str> {
        non_empty(&self.app_protocol).or(self.peer.then_some("tcp"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Isolation {
    /// NetworkPolicy peers that may reach the client ports. An empty list admits no client.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<NetworkPolicyPeer>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FleetService {
    /// The Service is named after the Fleet, with a hyphen and this added.
    pub name: String,
    /// Which members it reaches: `leader` or `follower`. Needs `hooks.status`. Defaults to every
    /// Ready member.
    pub role: Option<ServiceRole>,
    /// Names from `spec.ports`. Defaults to all client ports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<String>,
    /// ClusterIP (the default), NodePort or LoadBalancer.
    #[serde(rename = "type")]
    pub type_: Option<ServiceType>,
    /// Annotations for the Service, such as those that a load balancer reads.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// With `spec.isolation`: more NetworkPolicy peers that may reach these ports, on any member.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<NetworkPolicyPeer>,
    /// A Gateway API route to the first of these ports.
    pub route: Option<Route>,
    /// A DNSEndpoint, from which external-dns makes records.
    pub dns: Option<Dns>,
}

impl FleetService {
    /// Whether it has this one of the Fleet's ports.
    pub fn has(&self, port: &Port) -> bool {
        if self.ports.is_empty() { !port.peer } else { self.ports.contains(&port.name) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ServiceRole {
    Leader,
    Follower,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}
