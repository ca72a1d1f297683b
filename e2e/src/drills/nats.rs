//! The manual's NATS example, with one JetStream stream that has three copies.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_nats::jetstream::stream::{Config, LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, context::ContextBuilder};
use async_nats::{Client, ConnectErrorKind, ConnectOptions};
use fleetwright_cluster::Program;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::service::{Member, Service, Writer};

pub(super) const NATS: &dyn Service = &Nats { has_hooks: true };
/// Three servers that ask for no password, and keep their names on a new disk.
pub const NATS_WITHOUT_HOOKS: &dyn Service = &Nats { has_hooks: false };
pub(super) const FLEET: &str = "nats";
pub(super) const MEMBERS: [&str; 3] = ["nats-0", "nats-1", "nats-2"];
const PORT: u16 = 4222;
/// Users and their passwords, which a configuration file could take for numbers.
const APP: [&str; 2] = ["app", "12e4a7c1"];
const SYSTEM: [&str; 2] = ["sys", "0b5f9d30"];
const STREAM: &str = "ledger";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

struct Nats {
    has_hooks: bool,
}

impl Service for Nats {
    fn name(&self) -> &'static str {
        FLEET
    }

    fn programs(&self) -> &'static [Program] {
        if self.has_hooks { &[Program::Nats] } else { &[Program::OldNats] }
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn adapt(&self, spec: &mut Value) {
        if !self.has_hooks {
            remove_hooks(spec);
        }
    }

    fn passwords(&self) -> Value {
        json!({"password": APP[1], "system": SYSTEM[1]})
    }

    /// JetStream in a cluster of one elects no leader.
    fn fewest_members(&self) -> usize {
        2
    }

    /// NATS can report health for a moment while it is still rebuilding a stream.
    fn steady(&self) -> Duration {
        Duration::from_secs(4)
    }

    fn prepare<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if self.has_hooks {
                let refusal = async_nats::connect(address).await.err().map(|error| error.kind());
                let is_closed = refusal == Some(ConnectErrorKind::AuthorizationViolation);
                ensure!(is_closed, "a client without a password gets {refusal:?}");
            }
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
            if self.has_hooks {
                check_meta_group(address, members).await?;
            }
            let stream = connect(address).await?.get_stream(STREAM).await?;
            let copies =
                stream.cached_info().cluster.as_ref().context("the stream is not replicated")?;
            let (others, wanted) = (&copies.replicas, members.len().min(MEMBERS.len()));
            let is_whole = others.len() + 1 == wanted && others.iter().all(|copy| copy.current);
            ensure!(is_whole && copies.leader.is_some(), "the stream's copies are {copies:?}");
            Ok(())
        })
    }

    fn leads<'a>(&'a self, ip: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let client = log_in(&format!("{ip}:{PORT}"), SYSTEM).await?;
            let server = client.server_info();
            let group = meta_group(&client, &server.server_id, json!({})).await?;
            Ok(group["leader"] == server.server_name)
        })
    }
}

fn remove_hooks(spec: &mut Value) {
    json_patch::merge(spec, &json!({"hooks": null, "services": null, "peers": null}));
    let routes = MEMBERS.map(|member| format!("nats://{member}.$(FLEET_PEER_DOMAIN):6222"));
    let args = [
        "--name=$(FLEET_MEMBER)",
        "--jetstream",
        "--store_dir=/data",
        "--http_port=8222",
        "--cluster_name=$(FLEET_NAME)",
        "--cluster=nats://0.0.0.0:6222",
        "--cluster_advertise=$(FLEET_MEMBER).$(FLEET_PEER_DOMAIN):6222",
        &format!("--routes={}", routes.join(",")),
    ];
    let plain = json!({"command": null, "env": null, "lifecycle": null, "startupProbe": null, "args": args});
    json_patch::merge(&mut spec["template"]["spec"]["containers"][0], &plain);
}

/// A server's name is its Pod's, and a number for its disk.
async fn check_meta_group(address: &str, members: &[Member]) -> Result<()> {
    let client = log_in(address, SYSTEM).await?;
    let group = meta_group(&client, "PING", json!({"leader_only": true})).await?;
    let followers = group["replicas"].as_array().context("the meta group has no followers")?;
    let servers = followers.iter().map(|it| &it["name"]).chain([&group["leader"]]);
    let mut listed: Vec<_> = servers.map(|it| Some(it.as_str()?.rsplit_once('-')?.0)).collect();
    let mut expected: Vec<_> = members.iter().map(|it| Some(it.name.as_str())).collect();
    listed.sort_unstable();
    expected.sort_unstable();
    let are_current = followers.iter().all(|it| it["current"] == true);
    let is_right = listed == expected && group["cluster_size"] == members.len();
    ensure!(is_right && are_current, "the meta group is {group}");
    Ok(())
}

/// As the server with this ID sees it or, for `PING`, the first that answers.
async fn meta_group(client: &Client, server: &str, filter: Value) -> Result<Value> {
    let subject = format!("$SYS.REQ.SERVER.{server}.JSZ");
    let reply = client.request(subject, filter.to_string().into()).await?;
    Ok(serde_json::from_slice::<Value>(&reply.payload)?["data"]["meta_cluster"].clone())
}

impl Writer for jetstream::Context {
    fn write(&mut self, number: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.publish(STREAM, number.to_string().into()).await?.await?;
            Ok(())
        })
    }
}

async fn log_in(address: &str, [user, password]: [&str; 2]) -> Result<Client> {
    let options = ConnectOptions::with_user_and_password(user.into(), password.into())
        .connection_timeout(REQUEST_TIMEOUT)
        .ignore_discovered_servers();
    Ok(tokio::time::timeout(REQUEST_TIMEOUT, options.connect(address)).await??)
}

async fn connect(address: &str) -> Result<jetstream::Context> {
    Ok(ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(log_in(address, APP).await?))
}

async fn read(stream: &Stream, position: u64) -> Result<Option<u64>> {
    match stream.get_raw_message(position).await {
        Ok(message) => Ok(str::from_utf8(&message.payload).ok().and_then(|text| text.parse().ok())),
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read message {position}")),
    }
}
