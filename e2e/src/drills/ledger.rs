//! A JetStream client that writes without pause, remembers what was acknowledged, and reads it back.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use async_nats::ConnectOptions;
use async_nats::jetstream::stream::{Config, LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, context::ContextBuilder};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

const STREAM: &str = "ledger";
const COPIES: usize = 3;
/// Bounds the load at 50 writes a second.
const WRITE_INTERVAL: Duration = Duration::from_millis(20);
const WRITE_TIMEOUT: Duration = Duration::from_secs(1);
const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// Writes until dropped. Each message holds a number that no other has.
pub(super) struct Ledger {
    address: String,
    acks: watch::Receiver<Vec<Ack>>,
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

impl Ledger {
    pub(super) async fn open(address: &str) -> Result<Self> {
        let config = Config { name: STREAM.into(), num_replicas: COPIES, ..Default::default() };
        connect(address, READ_TIMEOUT).await?.create_stream(config).await?;
        let (sender, acks) = watch::channel(Vec::new());
        let mut writer = JoinSet::new();
        writer.spawn(write_forever(address.to_owned(), sender));
        Ok(Self { address: address.to_owned(), acks, writer })
    }

    /// Reads from another address from now on.
    pub(super) fn read_from(&mut self, address: String) {
        self.address = address;
    }

    pub(super) fn acknowledged(&self) -> usize {
        self.acks.borrow().len()
    }

    /// Fails unless more than `before` writes are acknowledged, and every copy is current.
    pub(super) async fn check_whole(&self, before: usize) -> Result<()> {
        ensure!(self.acknowledged() > before, "no write is being acknowledged");
        let stream = self.stream().await?;
        let copies =
            stream.cached_info().cluster.as_ref().context("the stream is not replicated")?;
        let current = copies.replicas.iter().filter(|copy| copy.current).count()
            + copies.leader.iter().count();
        ensure!(current == COPIES, "{current} copies are current: {:?}", copies.replicas);
        Ok(())
    }

    /// Stops writing, and looks for every acknowledged write in the stream.
    pub(super) async fn audit(&mut self) -> Result<Audit> {
        self.writer.shutdown().await;
        let stream = self.stream().await?;
        let positions = stream::iter(1..=stream.cached_info().state.last_sequence);
        let stored: Vec<_> = positions
            .map(|position| read(&stream, position))
            .buffer_unordered(32)
            .try_collect()
            .await?;
        Ok(compare(&self.acks.borrow(), &stored.into_iter().flatten().collect()))
    }

    async fn stream(&self) -> Result<Stream> {
        Ok(connect(&self.address, READ_TIMEOUT).await?.get_stream(STREAM).await?)
    }
}

async fn connect(address: &str, patience: Duration) -> Result<jetstream::Context> {
    let options = ConnectOptions::new().connection_timeout(patience).ignore_discovered_servers();
    let client = timeout(patience, options.connect(address)).await??;
    Ok(ContextBuilder::new().timeout(patience).build(client))
}

/// A write that fails may or may not be stored. Its number is never used again, and the next
/// write goes over a new connection, which the Service may give to another member.
async fn write_forever(address: String, acks: watch::Sender<Vec<Ack>>) {
    let mut pace = interval(WRITE_INTERVAL);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut connection = None;
    for number in 0.. {
        pace.tick().await;
        connection = match connection {
            Some(jetstream)
                if matches!(
                    timeout(WRITE_TIMEOUT, write(&jetstream, number)).await,
                    Ok(Ok(()))
                ) =>
            {
                acks.send_modify(|acks| acks.push(Ack { number, at: Instant::now() }));
                Some(jetstream)
            }
            _ => {
                pace.reset_after(10 * WRITE_INTERVAL);
                connect(&address, WRITE_TIMEOUT).await.ok()
            }
        };
    }
}

async fn write(jetstream: &jetstream::Context, number: u64) -> Result<()> {
    jetstream.publish(STREAM, number.to_string().into()).await?.await?;
    Ok(())
}

async fn read(stream: &Stream, position: u64) -> Result<Option<u64>> {
    match stream.get_raw_message(position).await {
        Ok(message) => Ok(str::from_utf8(&message.payload).ok().and_then(|text| text.parse().ok())),
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read message {position}")),
    }
}

fn compare(acks: &[Ack], stored: &HashSet<u64>) -> Audit {
    Audit {
        acknowledged: acks.len(),
        lost: acks.iter().filter(|ack| !stored.contains(&ack.number)).map(|ack| ack.at).collect(),
        longest_pause: acks
            .windows(2)
            .map(|pair| pair[1].at - pair[0].at)
            .max()
            .unwrap_or_default(),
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
    }
}
