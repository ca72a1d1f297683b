//! Tries whether a Pod that should have stopped still accepts connections. No byte is sent.

use std::{
    collections::HashMap,
    io::ErrorKind,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use fleetwright_api_types::FleetSpec;
use fleetwright_fleet_state::{AddressAnswer, Phase};
use futures::{StreamExt, future::join_all, stream};
use tokio::net::TcpStream;

use super::{CONCURRENT_ASKS, PATIENCE};
use crate::observe::{Observed, PodView};

/// This many Ready members show whether the operator can reach members at all.
const WITNESSES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reply {
    Accepted(u16),
    Refused,
    Nothing,
}

pub(super) async fn ask_all(
    spec: &FleetSpec,
    observed: &Observed,
) -> HashMap<String, AddressAnswer> {
    let ports: Vec<_> = spec.ports.iter().map(|port| port.port).collect();
    let (stopping, live): (Vec<_>, Vec<_>) =
        observed.members().cloned().partition(|view| view.pod.termination.is_some());
    let ready = live.iter().filter(|view| view.pod.phase == Phase::Ready);
    let witnesses: Vec<_> = ready.filter_map(|view| view.ip).take(WITNESSES).collect();
    let asks = stream::iter(stopping).map(async |view: Arc<PodView>| {
        let replies = match view.ip {
            Some(ip) => connect(ip, &ports).await,
            None => Vec::new(),
        };
        (view.pod.object.uid.clone(), replies)
    });
    let replies: Vec<_> = asks.buffer_unordered(CONCURRENT_ASKS).collect().await;
    let witnesses = match replies.iter().any(|(_, replies)| is_mute(replies)) {
        true => join_all(witnesses.into_iter().map(|ip| connect(ip, &ports))).await.concat(),
        false => Vec::new(),
    };
    replies.into_iter().map(|(uid, replies)| (uid, judge(&replies, &witnesses))).collect()
}

async fn connect(ip: IpAddr, ports: &[u16]) -> Vec<Reply> {
    let one = async |port| match tokio::time::timeout(
        PATIENCE,
        TcpStream::connect(SocketAddr::new(ip, port)),
    )
    .await
    {
        Ok(Ok(_)) => Reply::Accepted(port),
        Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => Reply::Refused,
        _ => Reply::Nothing,
    };
    join_all(ports.iter().copied().map(one)).await
}

fn is_mute(replies: &[Reply]) -> bool {
    !replies.is_empty() && replies.iter().all(|reply| *reply == Reply::Nothing)
}

/// A firewall that drops the operator's connections looks just like a node that is off.
fn judge(replies: &[Reply], witnesses: &[Reply]) -> AddressAnswer {
    match replies.iter().find(|reply| matches!(reply, Reply::Accepted(_))) {
        Some(Reply::Accepted(port)) => AddressAnswer::Accepts(*port),
        _ if is_mute(replies) && is_mute(witnesses) => AddressAnswer::OutOfReach,
        _ => AddressAnswer::Silent,
    }
}

#[cfg(test)]
mod tests {
    use super::{Reply::*, *};

    #[test]
    fn silence_counts_only_where_a_ready_member_can_be_heard() {
        for (replies, witnesses, expected) in [
            (&[Refused, Accepted(7)][..], &[Nothing][..], AddressAnswer::Accepts(7)),
            (&[Nothing, Nothing], &[Nothing, Accepted(7)], AddressAnswer::Silent),
            (&[Refused, Nothing], &[Nothing], AddressAnswer::Silent),
            (&[Nothing], &[Nothing, Nothing], AddressAnswer::OutOfReach),
            (&[Nothing], &[], AddressAnswer::Silent),
            (&[], &[Nothing], AddressAnswer::Silent),
        ] {
            assert_eq!(judge(replies, witnesses), expected, "{replies:?} {witnesses:?}");
        }
    }
}
