//! Services. Taking one over never changes where its traffic goes.

use fleetwright_ownership::Manifest;
use serde_json::{Value, json};

use super::{
    Found, TakeOver,
    found::{is_tcp, items, keys, selects},
    port_names::number_of,
};

impl TakeOver<'_> {
    pub(super) fn service_refusal(&self, manifest: &Manifest, live: &Value) -> Option<String> {
        let (target, body) = (manifest.target(), manifest.body());
        let (wanted, live) = (&body["spec"], &live["spec"]);
        let is_peer = target.name == self.fleet.peer_service_name();
        let mut differences: Vec<_> = self.selector_difference(wanted, live).into_iter().collect();
        let ports = items(&wanted["ports"]).iter();
        differences.extend(ports.filter_map(|port| self.port_difference(port, live, is_peer)));
        if is_peer {
            differences.extend(self.peer_differences(wanted, live));
        }
        let next = match is_peer {
            _ if differences.is_empty() => return None,
            true => self.peer_remedy(&target.name, wanted, live),
            false => {
                "Make spec.ports agree with it, or list no client port to leave it alone".into()
            }
        };
        Some(format!(
            "{target} differs from what the Fleet needs: {}. {next}.",
            differences.join("; ")
        ))
    }

    fn selector_difference(&self, wanted: &Value, live: &Value) -> Option<String> {
        let same = live["selector"] == wanted["selector"] || self.found.leads_to_members(live);
        (!same).then(|| difference("selector", &live["selector"], &wanted["selector"]))
    }

    /// A missing name or appProtocol is no difference, and neither is a missing client port.
    fn port_difference(&self, wanted: &Value, service: &Value, is_peer: bool) -> Option<String> {
        let (number, all) = (&wanted["port"], items(&service["ports"]));
        let is_same = |port: &&Value| is_tcp(port) && port["port"] == *number;
        let clashes = |port: &&Value| port["name"].is_null() || port["name"] == wanted["name"];
        let Some(live) = all.iter().find(is_same) else {
            let blocked = is_peer || all.iter().any(|port| clashes(&port));
            return blocked.then(|| format!("port {number} is missing"));
        };
        let differs = |field: &str| {
            difference(&format!("{field} of port {number}"), &live[field], &wanted[field])
        };
        let disagrees = |field: &&str| {
            !live[field].is_null() && !wanted[field].is_null() && live[field] != wanted[field]
        };
        match self.found.target_of(live) == number.as_u64() {
            true => ["name", "appProtocol"].into_iter().find(disagrees).map(differs),
            false => Some(differs("targetPort")),
        }
    }

    fn peer_differences(&self, wanted: &Value, live: &Value) -> Vec<String> {
        let fields = ["clusterIP", "publishNotReadyAddresses"].into_iter();
        let fields = fields.filter(|field| live[field] != wanted[field]);
        let extra = items(&live["ports"]).iter().filter(|port| !self.tolerates(port));
        let extra = extra.map(|port| format!("port {} is not in spec.ports", port["port"]));
        fields.map(|field| difference(field, &live[field], &wanted[field])).chain(extra).collect()
    }

    /// Charts often put client ports on the headless Service too, and a Fleet can list only TCP.
    fn tolerates(&self, port: &Value) -> bool {
        !is_tcp(port) || self.fleet.spec.ports.iter().any(|listed| port["port"] == listed.port)
    }

    fn peer_remedy(&self, name: &str, wanted: &Value, live: &Value) -> String {
        if live["clusterIP"] != "None" {
            return "Delete it once nothing needs its address; the operator makes a headless one"
                .into();
        }
        if self.selector_difference(wanted, live).is_some() {
            return "Make it select the members and no other Pod".into();
        }
        let ours = items(&wanted["ports"]);
        let is_ours =
            |port: &Value| is_tcp(port) && ours.iter().any(|it| it["port"] == port["port"]);
        let others = items(&live["ports"]).iter().filter(|it| self.tolerates(it) && !is_ours(it));
        let mut spec = json!({"publishNotReadyAddresses": true});
        if ours.iter().any(|port| self.port_difference(port, live, true).is_some())
            || items(&live["ports"]).iter().any(|port| !self.tolerates(port))
        {
            spec["ports"] = ours.iter().chain(others).cloned().collect();
        }
        let (namespace, patch) = (self.namespace(), json!({"spec": spec}));
        format!(
            "If nothing depends on that, run \
             `kubectl -n {namespace} patch service {name} --type=merge -p '{patch}'`"
        )
    }
}

impl Found {
    /// Whether a Service's spec selects every member, whichever its role, and no other Pod.
    pub(super) fn leads_to_members(&self, service: &Value) -> bool {
        let (own, workload) =
            (json!({"matchLabels": service["selector"]}), &self.spec()["selector"]);
        let same_pods = selects(&own, self.template_labels())
            && [&own, workload].into_iter().all(|selector| self.stranger(selector).is_none());
        keys(&service["selector"]).next().is_some() && (own == *workload || same_pods)
    }

    /// The number on a member that a Service's port leads to.
    pub(super) fn target_of(&self, port: &Value) -> Option<u64> {
        let Some(name) = port["targetPort"].as_str() else { return port["targetPort"].as_u64() };
        number_of(&self.spec()["template"], name)
    }
}

fn difference(what: &str, live: &Value, wanted: &Value) -> String {
    match live {
        Value::Null => format!("{what} is unset, not {wanted}"),
        live => format!("{what} is {live}, not {wanted}"),
    }
}
