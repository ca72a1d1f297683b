//! The manual's etcd example, and a client of etcd's JSON gateway.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_cluster::Program;
use futures::future::BoxFuture;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Bytes;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::service::{Member, Service, Writer};

pub(super) const ETCD: &dyn Service = &Etcd;
const PREFIX: &str = "ledger/";
/// The first key after all that have the prefix.
const PAST_PREFIX: &str = "ledger0";
const PAGE: usize = 10_000;
/// It has characters that a shell or etcdctl could take for its own.
const PASSWORD: &str = r#"a: "pass\word' $HOME"#;

struct Etcd;

impl Service for Etcd {
    fn name(&self) -> &'static str {
        "etcd"
    }

    fn programs(&self) -> &'static [Program] {
        &[Program::EtcdServer, Program::Etcdctl]
    }

    fn port(&self) -> u16 {
        2379
    }

    fn adapt(&self, spec: &mut Value) {
        let settings = [
            // On a busy machine, a login at the usual cost outlasts the client's patience.
            json!({"name": "ETCD_BCRYPT_COST", "value": "4"}),
            // A new member then starts from a snapshot, as it does in any cluster of some age.
            json!({"name": "ETCD_SNAPSHOT_COUNT", "value": "200"}),
        ];
        if let Some(env) = spec["template"]["spec"]["containers"][0]["env"].as_array_mut() {
            env.extend(settings);
        }
    }

    fn passwords(&self) -> Value {
        json!({"password": PASSWORD})
    }

    fn prepare<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut anonymous = Gateway::connect(address).await?;
            match anonymous.call("kv/range", json!({"key": encode(PREFIX)})).await {
                Ok(_) => bail!("etcd lets anyone read"),
                Err(refusal) if refusal.to_string().contains("user name is empty") => Ok(()),
                Err(error) => Err(error),
            }
        })
    }

    fn connect<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<Box<dyn Writer>>> {
        Box::pin(async move { Ok(Box::new(Gateway::log_in(address).await?) as _) })
    }

    fn read_all<'a>(&'a self, address: &'a str) -> BoxFuture<'a, Result<HashSet<u64>>> {
        Box::pin(async move {
            let mut gateway = Gateway::log_in(address).await?;
            let (mut numbers, mut from) = (HashSet::new(), PREFIX.to_owned());
            loop {
                let range =
                    json!({"key": encode(&from), "range_end": encode(PAST_PREFIX), "limit": PAGE});
                let page = gateway.call("kv/range", range).await?;
                for entry in page["kvs"].as_array().into_iter().flatten() {
                    numbers.insert(decode(&entry["value"])?.parse()?);
                    from = decode(&entry["key"])? + "\0";
                }
                if page["more"] != true {
                    return Ok(numbers);
                }
            }
        })
    }

    fn check_members<'a>(
        &'a self,
        address: &'a str,
        members: &'a [Member],
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut gateway = Gateway::connect(address).await?;
            let answer = gateway.call("cluster/member/list", json!({})).await?;
            let listed = answer["members"].as_array().context("it lists no member")?;
            let votes = |it: &&Value| it["isLearner"] != true && it["clientURLs"].is_array();
            let voters: BTreeSet<_> =
                listed.iter().filter(votes).filter_map(|it| it["name"].as_str()).collect();
            let wanted = members.iter().map(|member| member.name.as_str()).collect();
            ensure!(listed.len() == members.len() && voters == wanted, "etcd lists {answer}");
            Ok(())
        })
    }

    fn leads<'a>(&'a self, ip: &'a str) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let mut gateway = Gateway::connect(&format!("{ip}:{}", self.port())).await?;
            let status = gateway.call("maintenance/status", json!({})).await?;
            Ok(status["leader"].is_string() && status["leader"] == status["header"]["member_id"])
        })
    }
}

/// One connection, which closes when this is dropped.
struct Gateway {
    requests: SendRequest<Full<Bytes>>,
    token: Option<String>,
    _connection: JoinSet<hyper::Result<()>>,
}

impl Gateway {
    async fn connect(address: &str) -> Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (requests, connection) = handshake(TokioIo::new(socket)).await?;
        Ok(Self { requests, token: None, _connection: JoinSet::from_iter([connection]) })
    }

    async fn log_in(address: &str) -> Result<Self> {
        let mut gateway = Self::connect(address).await?;
        let root = json!({"name": "root", "password": PASSWORD});
        let answer = gateway.call("auth/authenticate", root).await?;
        gateway.token = Some(answer["token"].as_str().context("etcd gave no token")?.into());
        Ok(gateway)
    }

    async fn call(&mut self, method: &str, body: Value) -> Result<Value> {
        let mut request = Request::post(format!("/v3/{method}")).header("host", "etcd");
        if let Some(token) = &self.token {
            request = request.header("authorization", token);
        }
        self.requests.ready().await?;
        let response = self.requests.send_request(request.body(body.to_string().into())?).await?;
        let status = response.status();
        let body = response.into_body().collect().await?.to_bytes();
        ensure!(status.is_success(), "{method}: {status}: {}", String::from_utf8_lossy(&body));
        Ok(serde_json::from_slice(&body)?)
    }
}

impl Writer for Gateway {
    fn write(&mut self, number: u64) -> BoxFuture<'_, Result<()>> {
        let (key, value) = (encode(&format!("{PREFIX}{number}")), encode(&number.to_string()));
        Box::pin(async move {
            let answer = self.call("kv/put", json!({"key": key, "value": value})).await?;
            ensure!(answer["header"]["revision"].is_string(), "etcd answered {answer}");
            Ok(())
        })
    }
}

fn encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

fn decode(field: &Value) -> Result<String> {
    Ok(String::from_utf8(BASE64_STANDARD.decode(field.as_str().unwrap_or_default())?)?)
}
