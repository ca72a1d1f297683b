//! The manual's PostgreSQL example, and what its leader and Patroni must say of the members.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::Program;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::service::{Member, Service, Writer};

mod wire;

use wire::Connection;

pub(super) const POSTGRES: &dyn Service = &Postgres;

const PATRONI_PORT: u16 = 8008;
/// Both have characters that a shell or a configuration file could take for its own.
const PASSWORD: &str = r#"a "pass\word' $HOME"#;
const PATRONI_PASSWORD: &str = r#"an: "other\one' $HOME"#;

struct Postgres;

impl Service for Postgres {
    fn name(&self) -> &'static str {
        "postgres"
    }

    fn programs(&self) -> &'static [Program] {
        &[Program::Patroni]
    }

    fn port(&self) -> u16 {
        5432
    }

    fn adapt(&self, spec: &mut Value) {
        let pod = &mut spec["template"]["spec"];
        // A follower that is asked to stop first waits until commits no longer need it.
        pod["terminationGracePeriodSeconds"] = json!(10);
        let container = &mut pod["containers"][0];
        // As many seconds as in the example, so that followers stay Ready through a switchover.
        container["readinessProbe"]["failureThreshold"] = json!(15);
        // Each new member begins a file of the log, and pg_rewind copies them all.
        let script = container["args"][0].as_str().unwrap_or_default();
        container["args"][0] = json!(script.replace("initdb: [", "initdb: [wal-segsize: '1', "));
    }

    fn replacement_delay(&self) -> Duration {
        Duration::from_secs(30)
    }

    fn passwords(&self) -> Value {
        json!({"password": PASSWORD, "patroni": PATRONI_PASSWORD})
    }

    fn prepare<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            let create = "CREATE TABLE IF NOT EXISTS ledger (number bigint)";
            open(address).await?.query(create).await.map(drop)
        })
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<Box<dyn Writer>>> {
        Box::pin(async { Ok(Box::new(open(address).await?) as Box<dyn Writer>) })
    }

    fn read_all<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<HashSet<u64>>> {
        Box::pin(async {
            let numbers = open(address).await?.query("SELECT number FROM ledger").await?;
            numbers.iter().map(|number| Ok(number.parse()?)).collect()
        })
    }

    fn check_members<'a>(
        &'a self,
        address: &'a str,
        members: &'a [Member],
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let asked = members.first().context("there is no member")?;
            let cluster = ask_patroni(&asked.ip, "cluster").await?;
            let listed = cluster["members"].as_array().context("Patroni lists no member")?;
            let with_role = |role: &str| {
                let entries = listed.iter().filter(|it| it["role"] == role);
                sorted(entries.filter_map(|it| it["name"].as_str()))
            };
            let (leaders, followers) = (with_role("leader"), with_role("sync_standby"));
            let wanted = sorted(members.iter().map(|member| member.name.as_str()));
            let is_whole = sorted(leaders.iter().chain(&followers).copied()) == wanted;
            ensure!(
                is_whole && leaders.len() == 1 && listed.len() == members.len(),
                "Patroni lists {cluster}"
            );

            let config = ask_patroni(&asked.ip, "config").await?;
            let is_on = |key: &str| config[key] == true || config[key] == 1;
            let is_strict = is_on("synchronous_mode_strict");
            ensure!(
                is_on("synchronous_mode") && is_strict == (members.len() > 1),
                "Patroni's settings are {config}"
            );

            let mut leader = open(address).await?;
            let awaited = "SELECT application_name FROM pg_stat_replication \
                           WHERE state = 'streaming' AND sync_state = 'sync'";
            let awaited = leader.query(awaited).await?;
            let is_same = sorted(awaited.iter().map(String::as_str)) == followers;
            ensure!(is_same, "commits wait for {awaited:?}, and not for {followers:?}");
            let slots = leader.query("SELECT slot_name FROM pg_replication_slots").await?;
            ensure!(slots.is_empty(), "the leader keeps its log for the slots {slots:?}");
            Ok(())
        })
    }

    fn leads<'a>(&'a self, ip: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move { Ok(ask_patroni(ip, "patroni").await?["role"] == "master") })
    }
}

impl Writer for Connection {
    fn write(&mut self, number: u64) -> BoxFuture<'_, Result<()>> {
        let insert = format!("INSERT INTO ledger VALUES ({number})");
        Box::pin(async move { self.query(&insert).await.map(drop) })
    }
}

async fn open(address: &str) -> Result<Connection> {
    Connection::open(address, "postgres", PASSWORD).await
}

async fn ask_patroni(ip: &str, path: &str) -> Result<Value> {
    let mut socket = TcpStream::connect((ip, PATRONI_PORT)).await?;
    socket.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await?;
    let (_, body) = answer.split_once("\r\n\r\n").unwrap_or_default();
    serde_json::from_str(body).with_context(|| format!("{ip} answered {answer:?}"))
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}
