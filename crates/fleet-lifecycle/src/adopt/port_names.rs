//! Services and NetworkPolicies that go by a port's name, which the Fleet's template must keep.

use serde_json::{Value, json};

use super::{
    TakeOver,
    found::{is_tcp, items, keys, name, selects},
    is_service,
};

impl TakeOver<'_> {
    pub(super) fn port_name_refusals(&self) -> Vec<String> {
        let labels = self.found.template_labels();
        let services = self.found.services.iter().filter(|service| {
            let selector = &service["spec"]["selector"];
            keys(selector).next().is_some() && selects(&json!({"matchLabels": selector}), labels)
        });
        let targets = services.flat_map(|service| {
            let ports = items(&service["spec"]["ports"]).iter();
            let ports = ports.filter(|port| !self.gets_a_number(service, port));
            ports.map(move |port| ("Service", service, &port["targetPort"]))
        });
        let policies = self.found.policies.iter();
        let policies = policies.filter(|policy| selects(&policy["spec"]["podSelector"], labels));
        let admitted = policies.flat_map(|policy| {
            let ports = items(&policy["spec"]["ingress"]).iter().flat_map(|it| items(&it["ports"]));
            ports.map(move |port| ("NetworkPolicy", policy, &port["port"]))
        });
        let refusal = |(kind, user, port): (_, &Value, &Value)| {
            let port =
                port.as_str().filter(|it| number_of(&self.fleet.spec.template.0, it).is_none())?;
            let number = number_of(&self.found.spec()["template"], port)?;
            Some(format!(
                "{kind} {} uses the port name {port}, which the Fleet's template lacks. Write the \
                 number {number} there instead.",
                name(user)
            ))
        };
        targets.chain(admitted).filter_map(refusal).collect()
    }

    /// Whether the Fleet writes this port of a Service.
    fn gets_a_number(&self, service: &Value, port: &Value) -> bool {
        let ours = self.companions.iter().filter(|it| is_service(it));
        ours.filter(|it| it.target().name == name(service)).any(|manifest| {
            let is_same = |it: &Value| it["port"] == port["port"] && is_tcp(port);
            items(&manifest.body()["spec"]["ports"]).iter().any(is_same)
        })
    }
}

/// The number of the port that has this name in a Pod template.
pub(super) fn number_of(template: &Value, name: &str) -> Option<u64> {
    let containers = ["containers", "initContainers"].map(|list| items(&template["spec"][list]));
    let mut ports = containers.into_iter().flatten().flat_map(|it| items(&it["ports"]));
    ports.find(|port| port["name"] == name)?["containerPort"].as_u64()
}
