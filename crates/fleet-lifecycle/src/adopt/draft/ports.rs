//! Ports, from the Service of the workload's name and the headless one.

use serde_json::{Value, json};

use super::Drafter;
use crate::adopt::found::{is_tcp, items};

impl Drafter<'_> {
    pub(super) fn add_ports(&mut self) {
        let mut ports = self.client_ports();
        let peers = self.found.service(&self.peer_service_name());
        for live in peers.into_iter().flat_map(tcp_ports) {
            let Some(number) = self.found.target_of(live) else { continue };
            if ports.iter().any(|port| port["port"] == number) {
                continue;
            }
            let name = live["name"].as_str().unwrap_or("peer");
            let is_taken = ports.iter().any(|port| port["name"] == name);
            ports.push(json!({
                "name": if is_taken { format!("peer-{number}") } else { name.into() },
                "port": number,
                "peer": true,
                "appProtocol": live["appProtocol"].as_str().filter(|it| *it != "tcp"),
            }));
        }
        if !ports.is_empty() {
            self.spec()["ports"] = ports.into();
        }
    }

    fn client_ports(&mut self) -> Vec<Value> {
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
        let listed = |port: &Value| {
            let name = port["name"].as_str().unwrap_or("client");
            json!({"name": name, "port": port["port"], "appProtocol": port["appProtocol"]})
        };
        straight.into_iter().map(listed).collect()
    }
}

fn tcp_ports(service: &Value) -> impl Iterator<Item = &Value> {
    items(&service["spec"]["ports"]).iter().filter(|port| is_tcp(port))
}
