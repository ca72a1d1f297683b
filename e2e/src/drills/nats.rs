//! The manual's NATS example, with one JetStream stream that has a copy on each member.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_nats::ConnectOptions;
use async_nats::jetstream::stream::{Config, LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, context::ContextBuilder};
use fleetwright_cluster::Program;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::service::{Member, Service, Writer};

pub(super) const NATS: &dyn Service = &Nats;
pub(super) const FLEET: &str = "nats";
pub(super) const MEMBERS: [&str; 3] = ["nats-0", "nats-1", "nats-2"];
const STREAM: &str = "ledger";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

struct Nats;

impl Service for Nats {
    fn name(&self) -> &'static str {
        FLEET
    }

    fn programs(&self) -> &'static [Program] {
        &[Program::NatsServer]
    }

    fn port(&self) -> u16 {
        4222
    }

    /// The ledger's stream is the only one, and it is on every member.
    fn adapt(&self, spec: &mut Value) {
        spec["replicated"] = json!(true);
    }

    /// NATS can report health for a moment while it is still rebuilding a stream.
    fn steady(&self) -> Duration {
        Duration::from_secs(4)
    }

    fn prepare<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let config =
                Config { name: STREAM.into(), num_replicas: MEMBERS.len(), ..Default::default() };
            connect(address).await?.create_stream(config).await?;
            Ok(())
        })
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<Box<dyn Writer>>> {
        Box::pin(async move { Ok(Box::new(connect(address).await?) as _) })
    }

    fn read_all<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<HashSet<u64>>> {
        Box::pin(async move {
            let stream = connect(address).await?.get_stream(STREAM).await?;
            let positions = stream::iter(1..=stream.cached_info().state.last_sequence);
            let reads = positions.map(|position| read(&stream, position)).buffer_unordered(32);
            Ok(reads.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
        })
    }

    fn check_members<'a>(
        &'a self,
        address: &'a str,
        members: &'a [Member],
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let stream = connect(address).await?.get_stream(STREAM).await?;
            let copies =
                stream.cached_info().cluster.as_ref().context("the stream is not replicated")?;
            let current = copies.replicas.iter().filter(|copy| copy.current).count()
                + copies.leader.iter().count();
            ensure!(
                current == members.len(),
                "{current} copies are current: {:?}",
                copies.replicas
            );
            Ok(())
        })
    }
}

impl Writer for jetstream::Context {
    fn write(&mut self, number: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.publish(STREAM, number.to_string().into()).await?.await?;
            Ok(())
        })
    }
}

async fn connect(address: &str) -> Result<jetstream::Context> {
    let options =
        ConnectOptions::new().connection_timeout(REQUEST_TIMEOUT).ignore_discovered_servers();
    let client = tokio::time::timeout(REQUEST_TIMEOUT, options.connect(address)).await??;
    Ok(ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(client))
}

async fn read(stream: &Stream, position: u64) -> Result<Option<u64>> {
    match stream.get_raw_message(position).await {
        Ok(message) => Ok(str::from_utf8(&message.payload).ok().and_then(|text| text.parse().ok())),
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read message {position}")),
    }
}
