//! Tries whether a Pod that should have stopped still accepts connections. No byte is sent.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use fleetwright_api_types::FleetSpec;
use fleetwright_fleet_planner::view::{Observed, PodView};
use fleetwright_fleet_state::{AddressAnswer, PodState};
use futures::{StreamExt, future::join_all, stream};
use tokio::net::TcpStream;

use super::limits::{CONCURRENT_ASKS, PATIENCE};

/// This many Ready members show whether the operator can reach members at all.
const WITNESSES: usize = 2;

pub(super) async fn ask_all(
    spec: &FleetSpec,
    observed: &Observed,
) -> HashMap<String, AddressAnswer> {
    let ports: Vec<_> = spec.ports.iter().map(|port| port.port).collect();
    let (stopping, live): (Vec<_>, Vec<_>) =
        observed.members().cloned().partition(|view| view.pod.termination.is_some());
    let ready = live.iter().filter(|view| view.pod.phase == PodState::Ready);
    let witnesses: Vec<_> = ready.filter_map(|view| view.ip).take(WITNESSES).collect();
    let asks = stream::iter(stopping).map(async |view: Arc<PodView>| {
        let answer = match view.ip {
            Some(ip) => ask(ip, &ports, &witnesses).await,
            // It never got as far as an address, so nothing of it has run.
            None => AddressAnswer::Silent,
        };
        (view.pod.object.uid.clone(), answer)
    });
    asks.buffer_unordered(CONCURRENT_ASKS).collect().await
}

async fn ask(ip: IpAddr, ports: &[u16], witnesses: &[IpAddr]) -> AddressAnswer {
    let Some(port) = first_open_port(ip, ports).await else {
        let heard = join_all(witnesses.iter().map(|ip| first_open_port(*ip, ports))).await;
        return judge_silence(ip, ports, &heard);
    };
    AddressAnswer::Accepts(port)
}

async fn first_open_port(ip: IpAddr, ports: &[u16]) -> Option<u16> {
    let connect = async |port| {
        let connection = TcpStream::connect(SocketAddr::new(ip, port));
        tokio::time::timeout(PATIENCE, connection).await.ok()?.ok().map(|_| port)
    };
    join_all(ports.iter().copied().map(connect)).await.into_iter().flatten().next()
}

/// A firewall that drops or rejects the operator's connections looks just like a process that has
/// stopped. `heard` has the open port, if any, of some Ready members, which it would cut off too.
/// None lies between the operator and a loopback address.
fn judge_silence(ip: IpAddr, ports: &[u16], heard: &[Option<u16>]) -> AddressAnswer {
    let cut_off = !heard.is_empty() && heard.iter().all(Option::is_none) && !ip.is_loopback();
    if cut_off || ports.is_empty() { AddressAnswer::OutOfReach } else { AddressAnswer::Silent }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_counts_only_where_a_member_could_have_been_heard() {
        for (ip, ports, heard, expected) in [
            ("192.0.2.1", &[7][..], &[None, Some(7)][..], AddressAnswer::Silent),
            ("192.0.2.1", &[7], &[None, None], AddressAnswer::OutOfReach),
            ("192.0.2.1", &[7], &[], AddressAnswer::Silent),
            ("192.0.2.1", &[], &[], AddressAnswer::OutOfReach),
            ("127.0.0.1", &[7], &[None], AddressAnswer::Silent),
        ] {
            assert_eq!(
                judge_silence(ip.parse().unwrap(), ports, heard),
                expected,
                "{ip} {heard:?}"
            );
        }
    }
}
