//! The manual's Valkey example, and a client that writes as the example's header says.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use fleetwright_cluster::Program;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::service::{Member, Service, Writer};

pub(super) const VALKEY: &dyn Service = &Valkey;

const NAME: &str = "valkey";
const PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;
/// It has characters that a shell or a configuration file could take for its own.
const PASSWORD: &str = r#"a "pass\word' $HOME"#;
const KEY: &str = "ledger";

struct Valkey;

impl Service for Valkey {
    fn name(&self) -> &'static str {
        NAME
    }

    fn programs(&self) -> &'static [Program] {
        &[Program::ValkeyServer, Program::ValkeyCli, Program::ValkeyCheckRdb]
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn passwords(&self) -> Value {
        json!({"password": PASSWORD})
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<Box<dyn Writer>>> {
        Box::pin(async { Ok(Box::new(Connection::open(address).await?) as Box<dyn Writer>) })
    }

    fn read_all<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<HashSet<u64>>> {
        Box::pin(async {
            let numbers = Connection::open(address).await?.ask(&["SMEMBERS", KEY]).await?;
            numbers.iter().map(|number| Ok(number.parse()?)).collect()
        })
    }

    fn check_members<'a>(
        &'a self,
        _address: &'a str,
        members: &'a [Member],
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut leaders = BTreeSet::new();
            for member in members {
                let leader = check_member(member, members).await;
                leaders.insert(leader.with_context(|| format!("on {}", member.name))?);
            }
            ensure!(leaders.len() == 1, "the Sentinels name the leaders {leaders:?}");
            Ok(())
        })
    }

    fn leads<'a>(&'a self, ip: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let role = Connection::open(&format!("{ip}:{PORT}")).await?.ask(&["ROLE"]).await?;
            Ok(role.first().is_some_and(|role| role == "master"))
        })
    }
}

/// Makes a member's Sentinel hold every request, and returns once it answers again.
pub(super) async fn pause_sentinel(member: &Member, pause: Duration) -> Result<()> {
    let mut sentinel = Connection::open(&format!("{}:{SENTINEL_PORT}", member.ip)).await?;
    sentinel.ask(&["CLIENT", "PAUSE", &pause.as_millis().to_string(), "ALL"]).await?;
    sentinel.ask(&["PING"]).await.map(drop)
}

/// Checks one member's Sentinel and server against `members`, and returns whom it takes to lead.
async fn check_member(member: &Member, members: &[Member]) -> Result<String> {
    let mut sentinel = Connection::open(&format!("{}:{SENTINEL_PORT}", member.ip)).await?;
    let mut expected: Vec<_> = members.iter().map(|it| it.name.as_str()).collect();
    expected.sort_unstable();
    let (fleet, _) = member.name.rsplit_once('-').context("it has no ordinal")?;
    let primary = sentinel.ask(&["SENTINEL", "PRIMARY", fleet]).await?;
    let leader = pod_names(&primary).next().context("the Sentinel names no leader")?;
    for (list, unlisted) in [("REPLICAS", leader), ("SENTINELS", &member.name)] {
        let entries = sentinel.ask(&["SENTINEL", list, fleet]).await?;
        let mut listed: Vec<_> = pod_names(&entries).chain([unlisted]).collect();
        listed.sort_unstable();
        ensure!(listed == expected, "{list} and {unlisted} make {listed:?}");
        let mut flags = values(&entries, "flags").flat_map(|flags| flags.split(','));
        let is_in_touch = flags.all(|flag| !matches!(flag, "s_down" | "disconnected"));
        ensure!(is_in_touch, "one of its {list} does not answer");
    }
    let half = members.len() / 2;
    let quorum = values(&primary, "quorum").next().context("the Sentinel has no quorum")?;
    ensure!(quorum.parse() == Ok(half + 1), "the quorum is {quorum}");

    let mut server = Connection::open(&format!("{}:{PORT}", member.ip)).await?;
    let copies = server.copies().await?;
    ensure!(copies == half, "min-replicas-to-write is {copies}");
    let info = server.ask(&["INFO", "replication"]).await?.concat();
    let info: BTreeMap<_, _> = info.lines().filter_map(|line| line.split_once(':')).collect();
    let is_in_place = match info.get("master_host") {
        Some(host) => pod_name(host) == leader && info.get("master_link_status") == Some(&"up"),
        None => member.name == leader,
    };
    ensure!(is_in_place, "{leader} should lead, and the server says {info:?}");
    Ok(leader.into())
}

/// The values of one key, in a reply whose words are keys and values by turns.
fn values<'a>(words: &'a [String], key: &'a str) -> impl Iterator<Item = &'a str> {
    words.chunks_exact(2).filter(move |pair| pair[0] == key).map(|pair| pair[1].as_str())
}

fn pod_names(words: &[String]) -> impl Iterator<Item = &str> {
    values(words, "ip").map(pod_name)
}

fn pod_name(host: &str) -> &str {
    host.split_once('.').map_or(host, |(name, _)| name)
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    async fn open(address: &str) -> Result<Self> {
        let mut connection = Self(BufReader::new(TcpStream::connect(address).await?));
        connection.ask(&["AUTH", PASSWORD]).await?;
        Ok(connection)
    }

    /// How many replicas must have a write.
    async fn copies(&mut self) -> Result<usize> {
        let setting = self.ask(&["CONFIG", "GET", "min-replicas-to-write"]).await?;
        Ok(setting.last().context("min-replicas-to-write is unknown")?.parse()?)
    }

    /// Sends a command, and returns the strings and numbers of its reply, however they are nested.
    async fn ask(&mut self, command: &[&str]) -> Result<Vec<String>> {
        let mut request = format!("*{}\r\n", command.len());
        request.extend(command.iter().map(|word| format!("${}\r\n{word}\r\n", word.len())));
        self.0.write_all(request.as_bytes()).await?;
        let (mut words, mut awaited) = (Vec::new(), 1_usize);
        while awaited > 0 {
            awaited -= 1;
            let mut line = String::new();
            self.0.read_line(&mut line).await?;
            match line.strip_suffix("\r\n").and_then(|line| line.split_at_checked(1)) {
                Some(("+" | ":", word)) => words.push(word.into()),
                Some(("*", count)) => awaited += count.parse::<usize>()?,
                Some(("$", length)) => {
                    let mut word = vec![0; length.parse()?];
                    self.0.read_exact(&mut word).await?;
                    self.0.read_exact(&mut [0; 2]).await?;
                    words.push(String::from_utf8(word)?);
                }
                _ => bail!("the reply to {} is {line:?}", command[0]),
            }
        }
        Ok(words)
    }
}

impl Writer for Connection {
    fn write(&mut self, number: u64) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let copies = self.copies().await?;
            self.ask(&["SADD", KEY, &number.to_string()]).await?;
            let stored = self.ask(&["WAITAOF", "1", &copies.to_string(), "1000"]).await?;
            let [here, replicas] = stored.as_slice() else { bail!("WAITAOF gave {stored:?}") };
            ensure!(here == "1" && replicas.parse::<usize>()? >= copies, "WAITAOF gave {stored:?}");
            Ok(())
        })
    }
}
