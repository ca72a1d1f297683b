//! A client that writes without pause, remembers what was acknowledged, and reads it back.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::service::{Member, Service, Writer};

/// Bounds the load at 50 writes a second.
pub(super) const WRITE_INTERVAL: Duration = Duration::from_millis(20);
pub(super) const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const AUDIT_TIMEOUT: Duration = Duration::from_secs(180);

/// Writes until dropped. Each write holds a number that no other has.
pub(super) struct Ledger {
    service: &'static dyn Service,
    address: String,
    acks: watch::Receiver<Vec<Ack>>,
    pace: watch::Sender<Duration>,
    writer: JoinSet<()>,
}

#[derive(Clone, Copy)]
struct Ack {
    number: u64,
    at: Instant,
}

/// What reading back found.
#[derive(Debug)]
pub struct Audit {
    pub acknowledged: usize,
    /// When each write that is missing was acknowledged.
    pub lost: Vec<Instant>,
    /// The longest time between two acknowledgements.
    pub longest_pause: Duration,
}

/// What the client went through in some span of time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Disruption {
    /// Writes that were refused or not answered, or that found no connection.
    pub failed: u64,
    /// The longest time between two acknowledgements.
    pub longest_pause: Duration,
}

impl Ledger {
    pub(super) async fn open(service: &'static dyn Service, address: &str) -> Result<Self> {
        within(REQUEST_TIMEOUT, service.prepare(address)).await?;
        let ((sender, acks), pace) =
            (watch::channel(Vec::new()), watch::Sender::new(WRITE_INTERVAL));
        let writes = write_forever(service, address.to_owned(), pace.subscribe(), sender);
        let writer = JoinSet::from_iter([writes]);
        Ok(Self { service, address: address.to_owned(), acks, pace, writer })
    }

    /// Changes the time from one write to the next.
    pub(super) fn write_every(&self, interval: Duration) {
        self.pace.send_replace(interval);
    }

    pub(super) fn service(&self) -> &'static dyn Service {
        self.service
    }

    /// Reads from another address from now on.
    pub(super) fn read_from(&mut self, address: String) {
        self.address = address;
    }

    pub(super) fn acknowledged(&self) -> usize {
        self.acks.borrow().len()
    }

    pub(super) fn disruption_since(&self, start: Instant) -> Disruption {
        let acks = self.acks.borrow();
        disruption(&acks[acks.partition_point(|ack| ack.at < start)..])
    }

    /// Fails unless more than `before` writes are acknowledged, and the service has these members.
    pub(super) async fn check_whole(&self, before: usize, members: &[Member]) -> Result<()> {
        ensure!(self.acknowledged() > before, "no write is being acknowledged");
        within(REQUEST_TIMEOUT, self.service.check_members(&self.address, members)).await
    }

    pub(super) async fn stop(&mut self) {
        self.writer.shutdown().await;
    }

    /// Stops writing, and looks for every acknowledged write in the service.
    pub(super) async fn audit(&mut self) -> Result<Audit> {
        self.stop().await;
        let stored = within(AUDIT_TIMEOUT, self.service.read_all(&self.address)).await?;
        Ok(compare(&self.acks.borrow(), &stored))
    }
}

async fn within<T>(limit: Duration, request: impl Future<Output = Result<T>>) -> Result<T> {
    timeout(limit, request).await.context("the service does not answer")?
}

/// A write that fails may or may not be stored. Its number is never used again, and the next
/// write goes over a new connection, which the Service may give to another member.
async fn write_forever(
    service: &'static dyn Service,
    address: String,
    pace: watch::Receiver<Duration>,
    acks: watch::Sender<Vec<Ack>>,
) {
    let mut connection: Option<Box<dyn Writer>> = None;
    for number in 0.. {
        let next = sleep(*pace.borrow());
        if let Some(writer) = &mut connection
            && within(WRITE_TIMEOUT, writer.write(number)).await.is_ok()
        {
            acks.send_modify(|acks| acks.push(Ack { number, at: Instant::now() }));
        } else {
            connection = within(WRITE_TIMEOUT, service.connect(&address)).await.ok();
        }
        next.await;
    }
}

fn compare(acks: &[Ack], stored: &HashSet<u64>) -> Audit {
    Audit {
        acknowledged: acks.len(),
        lost: acks.iter().filter(|ack| !stored.contains(&ack.number)).map(|ack| ack.at).collect(),
        longest_pause: disruption(acks).longest_pause,
    }
}

fn disruption(acks: &[Ack]) -> Disruption {
    let pauses = acks.windows(2).map(|pair| pair[1].at - pair[0].at);
    Disruption {
        failed: acks.windows(2).map(|pair| pair[1].number - pair[0].number - 1).sum(),
        longest_pause: pauses.max().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_lost_if_it_was_acknowledged_and_is_not_stored() {
        let start = Instant::now();
        let acks = [1, 2, 5].map(|number| Ack { number, at: start + Duration::from_secs(number) });

        let audit = compare(&acks, &HashSet::from([1, 3, 5]));

        assert_eq!((audit.acknowledged, audit.lost), (3, vec![acks[1].at]));
        assert_eq!(audit.longest_pause, Duration::from_secs(3));
        assert_eq!(disruption(&acks).failed, 2);
    }
}
