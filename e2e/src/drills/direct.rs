//! Clients that stay connected to one member each. They go through no Service, and wait for no
//! operator, so no client can pause for less than all of them together do.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::runtime::reflector::{ObjectRef, Store};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::ledger::{WRITE_INTERVAL, WRITE_TIMEOUT};
use super::{Member, Service, Site, Writer};

/// Writes until dropped.
pub(super) struct DirectClients {
    acks: watch::Receiver<Vec<Instant>>,
    _tasks: JoinSet<()>,
}

impl DirectClients {
    pub(super) fn start(site: &Site, service: &'static dyn Service, members: usize) -> Self {
        let ((sender, acks), mut tasks) = (watch::channel(Vec::new()), JoinSet::new());
        let pods = site.follow_pods(&mut tasks);
        for ordinal in 0..members {
            let member = ObjectRef::new(&service.member(ordinal)).within(site.namespace());
            tasks.spawn(write_forever(service, pods.clone(), member, sender.clone()));
        }
        Self { acks, _tasks: tasks }
    }

    /// The longest time in which no member took a write, less the wait between two tries.
    pub(super) fn longest_pause_since(&self, start: Instant) -> Duration {
        let acks = self.acks.borrow();
        let acks = &acks[acks.partition_point(|at| *at < start)..];
        let longest = acks.windows(2).map(|pair| pair[1] - pair[0]).max();
        longest.unwrap_or_default().saturating_sub(WRITE_INTERVAL)
    }
}

/// Its numbers are above all that a ledger reaches.
async fn write_forever(
    service: &'static dyn Service,
    pods: Store<Pod>,
    member: ObjectRef<Pod>,
    acks: watch::Sender<Vec<Instant>>,
) {
    let mut pace = interval(WRITE_INTERVAL);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut connection: Option<(String, Box<dyn Writer>)> = None;
    for number in u64::from(u32::MAX).. {
        pace.tick().await;
        let ip = pods.get(&member).map(|pod| Member::of(&pod).ip).unwrap_or_default();
        if let Some((_, writer)) = connection.as_mut().filter(|(to, _)| *to == ip) {
            match timeout(WRITE_TIMEOUT, writer.write(number)).await {
                Ok(Ok(())) => acks.send_modify(|acks| acks.push(Instant::now())),
                // A follower refuses, and takes a write on the same connection once it leads.
                Ok(Err(refusal)) if !refusal.chain().any(|it| it.is::<std::io::Error>()) => {}
                _ => connection = None,
            }
        } else if !ip.is_empty() {
            let address = format!("{ip}:{}", service.port());
            let opened = timeout(WRITE_TIMEOUT, service.connect(&address)).await;
            connection = opened.ok().and_then(Result::ok).map(|writer| (ip, writer));
        }
    }
}
