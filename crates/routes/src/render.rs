//! The `spec` of a route and of a DNSEndpoint.

use std::{collections::BTreeSet, net::IpAddr};

use fleetwright_api_types::{Dns, Route};
use serde_json::{Value, json};

pub(crate) fn route(route: &Route, service: &str, port: u16) -> Value {
    let mut parent = json!({"name": route.gateway.name});
    let optional =
        [("namespace", route.gateway.namespace()), ("sectionName", route.gateway.section_name())];
    for (key, value) in optional {
        value.into_iter().for_each(|value| parent[key] = value.into());
    }
    let rule = json!({"backendRefs": [{"name": service, "port": port}]});
    let mut spec = json!({"parentRefs": [parent], "rules": [rule]});
    if !route.hostnames.is_empty() {
        spec["hostnames"] = json!(route.hostnames);
    }
    spec
}

/// A name can have many addresses, or else be an alias of one other name.
pub(crate) fn dns_endpoint(dns: &Dns, addresses: &[String]) -> Value {
    let ips = BTreeSet::from_iter(addresses.iter().filter_map(|it| it.parse::<IpAddr>().ok()));
    let (v4, v6): (Vec<&IpAddr>, Vec<_>) = ips.iter().partition(|ip| ip.is_ipv4());
    let alias = Vec::from_iter(addresses.iter().min().filter(|_| ips.is_empty()));
    let records = [("A", json!(v4)), ("AAAA", json!(v6)), ("CNAME", json!(alias))];
    let records = records.iter().filter(|(_, targets)| *targets != json!([]));
    let endpoint = |name, (type_, targets): &(&str, Value)| {
        let mut endpoint = json!({"dnsName": name, "recordType": type_, "targets": targets});
        dns.ttl.into_iter().for_each(|ttl| endpoint["recordTTL"] = ttl.into());
        endpoint
    };
    let endpoints =
        dns.names.iter().flat_map(|name| records.clone().map(move |it| endpoint(name, it)));
    json!({"endpoints": Vec::from_iter(endpoints)})
}
