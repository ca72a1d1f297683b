//! Ports, from the Service of the workload's name and the headless one.

use fleetwright_api_types::Port;
use serde_json::{Value, json};

use super::Drafter;
use crate::{
    adopt::found::{is_tcp, items},
    render::non_empty,
};

impl Drafter<'_> {
    pub(super) fn add_ports(&mut self) {
        let mut ports = self.client_ports();
        let peers = self.found.service(&self.peer_service_name());
        for live in peers.into_iter().flat_map(tcp_ports) {
            let number = self.found.target_of(live).and_then(|it| u16::try_from(it).ok());
            let Some(port) = number.filter(|port| ports.iter().all(|it| it.port != *port)) else {
                continue;
            };
            let name = live["name"].as_str().unwrap_or("peer");
            let is_taken = ports.iter().any(|it| it.name == name);
            let name = if is_taken { format!("peer-{port}") } else { name.into() };
            let app_protocol = app_protocol(live).filter(|it| it != "tcp");
            ports.push(Port { name, port, peer: true, app_protocol });
        }
        self.spec()["ports"] = json!(non_empty(ports));
    }

    fn client_ports(&mut self) -> Vec<Port> {
        let (found, name) = (self.found, self.found.name());
        let service = found.service(name).filter(|_| name != self.peer_service_name());
        let Some(service) = service else { return Vec::new() };
        if !found.leads_to_members(&service["spec"]) {
            self.note(format!(
                "Service {name} does not select exactly the members, so the Fleet lists no client \
                 port and leaves it as it is."
            ));
            return Vec::new();
        }
        let (straight, mapped): (Vec<_>, Vec<_>) =
            tcp_ports(service).partition(|port| found.target_of(port) == port["port"].as_u64());
        for port in mapped {
            self.note(format!(
                "Port {} of Service {name} leads to another number on the members. It stays on \
                 the Service, and is not in spec.ports.",
                port["port"]
            ));
        }
        let listed = |live: &Value| {
            let port = live["port"].as_u64()?.try_into().ok()?;
            let name = live["name"].as_str().unwrap_or("client").into();
            Some(Port { name, port, peer: false, app_protocol: app_protocol(live) })
        };
        straight.into_iter().filter_map(listed).collect()
    }
}

fn app_protocol(port: &Value) -> Option<String> {
    port["appProtocol"].as_str().map(Into::into)
}

fn tcp_ports(service: &Value) -> impl Iterator<Item = &Value> {
    items(&service["spec"]["ports"]).iter().filter(|port| is_tcp(port))
}
