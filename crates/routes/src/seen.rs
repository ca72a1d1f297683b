//! What is kept of a route, a DNSEndpoint, a Gateway or a Service.

use std::sync::Arc;

use fleetwright_api_types::{
    GatewayRef,
    json::{items, text},
};
use fleetwright_ownership::{Error, Footprint};
use kube::api::{ApiResource, DynamicObject};
use serde_json::Value;

/// A Gateway's own words go into our status, so they are cut to this.
const LONGEST_MESSAGE: usize = 300;

/// What the watch of an object's kind says of it.
#[derive(Clone, Debug)]
pub enum Found {
    /// The watch has not begun.
    Unknown,
    NoCrd,
    Refused(Error),
    /// The kind is served as this, and the object exists or does not.
    Served(ApiResource, Option<Arc<Seen>>),
}

#[derive(Debug)]
pub struct Seen {
    pub(crate) footprint: Footprint,
    /// At which a Gateway or a Service is reached.
    pub(crate) addresses: Vec<String>,
    /// What Gateways have said of a route's present spec.
    answers: Vec<Answer>,
}

#[derive(Debug)]
struct Answer {
    /// The Gateway's name, namespace and listener.
    parent: [String; 3],
    /// The reason and message of a refusal.
    verdict: Result<(), (String, String)>,
}

impl Seen {
    pub fn of(object: &DynamicObject) -> Self {
        let (meta, spec, status) = (&object.metadata, &object.data["spec"], &object.data["status"]);
        let namespace = meta.namespace.as_deref().unwrap_or_default();
        let answers = items(&status["parents"]).iter();
        let answers = answers.filter_map(|it| answer(it, namespace, meta.generation)).collect();
        let balanced = items(&status["loadBalancer"]["ingress"]).iter();
        let addresses: Vec<_> = match spec["type"].as_str() {
            Some("LoadBalancer") => balanced.flat_map(|it| [&it["ip"], &it["hostname"]]).collect(),
            Some(_) => items(&spec["clusterIPs"]).iter().collect(),
            None => items(&status["addresses"]).iter().map(|it| &it["value"]).collect(),
        };
        let addresses = addresses.into_iter().filter_map(|it| Some(it.as_str()?.into())).collect();
        Self { footprint: Footprint::of(meta), addresses, answers }
    }

    /// What this Gateway has said, if anything. `namespace` is the route's.
    pub(crate) fn verdict(
        &self,
        gateway: &GatewayRef,
        namespace: &str,
    ) -> Option<&Result<(), (String, String)>> {
        let parent = [
            &gateway.name,
            gateway.namespace().unwrap_or(namespace),
            gateway.section_name().unwrap_or_default(),
        ];
        self.answers.iter().find(|it| it.parent == parent).map(|it| &it.verdict)
    }
}

fn answer(entry: &Value, namespace: &str, generation: Option<i64>) -> Option<Answer> {
    let condition = |type_: &str| {
        let is_current =
            |it: &&Value| it["observedGeneration"].as_i64().is_none_or(|it| Some(it) == generation);
        items(&entry["conditions"]).iter().filter(is_current).find(|it| it["type"] == type_)
    };
    let accepted = condition("Accepted").filter(|it| it["status"] != "Unknown")?;
    let refusal = [Some(accepted), condition("ResolvedRefs")]
        .into_iter()
        .flatten()
        .find(|it| it["status"] == "False");
    let cut = |it: &Value| String::from_iter(text(it).chars().take(LONGEST_MESSAGE));
    let parent = &entry["parentRef"];
    Some(Answer {
        parent: [
            text(&parent["name"]),
            parent["namespace"].as_str().unwrap_or(namespace),
            text(&parent["sectionName"]),
        ]
        .map(Into::into),
        verdict: refusal.map_or(Ok(()), |it| Err((cut(&it["reason"]), cut(&it["message"])))),
    })
}
