//! Ports, and who may reach them.

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
