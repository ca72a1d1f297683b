//! The cluster's network: one bridge, with the control plane on it and a link to each node.
//! No namespace gets a default route.

use std::net::Ipv4Addr;

use anyhow::Result;

use super::machine::Machine;
use crate::process::output_of;

/// The address of the control plane, the DNS server and whatever else runs in the [`crate::Network`].
pub const HUB: Ipv4Addr = Ipv4Addr::new(10, 200, 0, 1);
pub(super) const PODS: &str = "10.244.0.0/16";
const SERVICES: &str = "10.96.0.0/16";

/// A node's place on the bridge, counted from 1.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Port(pub(super) u8);

impl Port {
    pub(super) fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(10, 200, 0, 10 + self.0)
    }

    pub(super) fn pods(self) -> String {
        format!("10.244.{}.0/24", self.0)
    }

    fn link(self) -> String {
        format!("node{}", self.0)
    }

    fn route_to_pods(self) -> String {
        format!("route replace {} via {}", self.pods(), self.address())
    }
}

/// The bridges and links of one cluster, changed from inside its network only.
pub(super) struct Wiring {
    namespace: String,
    ports: u8,
}

impl Wiring {
    pub(super) async fn create(network: &crate::Network, ports: u8) -> Result<Self> {
        let wiring = Self { namespace: format!("--net={}", network.path().display()), ports };
        wiring.ip("link set lo up").await?;
        // Without an address of its own, a bridge changes it as links come and go.
        wiring.ip("link add hub address 02:00:00:00:00:01 type bridge").await?;
        wiring.ip(&format!("address add {HUB}/24 dev hub")).await?;
        wiring.ip("link set hub up").await?;
        Ok(wiring)
    }

    pub(super) async fn plug(&self, port: Port, machine: &Machine) -> Result<()> {
        let (link, id) = (port.link(), machine.id());
        self.ip(&format!(
            "link add {link} type veth peer eth0 address 02:00:00:00:01:{:02x} netns {id}",
            port.0
        ))
        .await?;
        self.ip(&format!("link set {link} master hub up")).await?;
        self.ip(&port.route_to_pods()).await?;
        let own = [
            "link set lo up".to_owned(),
            "link set eth0 up".to_owned(),
            format!("address add {}/24 dev eth0", port.address()),
            format!("route add {SERVICES} dev eth0"),
        ];
        let others =
            (1..=self.ports).map(Port).filter(|other| *other != port).map(Port::route_to_pods);
        for line in own.into_iter().chain(others).collect::<Vec<_>>() {
            machine.run("ip", line.split(' ').collect::<Vec<_>>()).await?;
        }
        machine.run("sh", ["-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"]).await
    }

    pub(super) async fn unplug(&self, port: Port) -> Result<()> {
        self.ip(&format!("link delete {}", port.link())).await
    }

    /// A link that is not connected stays up and loses every packet.
    pub(super) async fn connect(&self, port: Port, connected: bool) -> Result<()> {
        self.ip(&format!(
            "link set {} {}",
            port.link(),
            if connected { "master hub" } else { "nomaster" }
        ))
        .await
    }

    /// The hub has no kube-proxy, so it borrows a node's.
    pub(super) async fn route_services_through(&self, port: Port) -> Result<()> {
        self.ip(&format!("route replace {SERVICES} via {}", port.address())).await
    }

    async fn ip(&self, line: &str) -> Result<()> {
        let mut command = std::process::Command::new("nsenter");
        command.args([&self.namespace, "ip"]).args(line.split(' '));
        output_of(command).await.map(drop)
    }
}
