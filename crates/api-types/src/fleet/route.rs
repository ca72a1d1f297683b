//! How one of a fleet's Services is reached from outside the cluster.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::non_empty;

/// The type of the condition that follows a Fleet's routes and DNS names.
pub const ROUTED: &str = "Routed";

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    /// The Gateway to attach to.
    pub gateway: GatewayRef,
    /// HTTPRoute (the default), GRPCRoute, TLSRoute or TCPRoute.
    pub kind: Option<RouteKind>,
    /// The host names that the route answers to. Not for a TCPRoute.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hostnames: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GatewayRef {
    /// The Gateway's name.
    pub name: String,
    /// Its namespace. Defaults to the Fleet's.
    pub namespace: Option<String>,
    /// One of its listeners. Defaults to all that accept the route.
    pub section_name: Option<String>,
}

impl GatewayRef {
    pub fn namespace(&self) -> Option<&str> {
        non_empty(&self.namespace)
    }

    pub fn section_name(&self) -> Option<&str> {
        non_empty(&self.section_name)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum RouteKind {
    #[default]
    HTTPRoute,
    GRPCRoute,
    TLSRoute,
    TCPRoute,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Dns {
    /// The names that get a record. It points at the route's Gateway, or else at the Service.
    pub names: Vec<String>,
    /// For how many seconds a record may be cached. Defaults to the DNS provider's choice.
    pub ttl: Option<u32>,
}
