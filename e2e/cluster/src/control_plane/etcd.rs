//! etcd's own API, for writes behind the API server's back.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::{Client, Config};
use serde_json::{Value, json};

/// The most operations that etcd takes in one transaction.
const MOST_OPERATIONS: usize = 128;

pub(super) struct Etcd {
    pub(super) port: u16,
    client: Client,
}

impl Etcd {
    pub(super) fn at(port: u16) -> Result<Self> {
        let mut config = Config::new(format!("http://127.0.0.1:{port}").parse()?);
        config.root_cert = Some(Vec::new());
        Ok(Self { port, client: config.try_into()? })
    }

    pub(super) async fn put(&self, key: &str, value: &str) -> Result<()> {
        self.ask("put", json!({"key": encode(key), "value": encode(value)})).await
    }

    pub(super) async fn erase(&self, keys: &[String]) -> Result<()> {
        let delete = |key: &String| {
            // `0` is the character after `/`.
            let end = key.strip_suffix('/').map(|folder| encode(&format!("{folder}0")));
            json!({"request_delete_range": {"key": encode(key), "range_end": end}})
        };
        for keys in keys.chunks(MOST_OPERATIONS) {
            self.ask("txn", json!({"success": Vec::from_iter(keys.iter().map(delete))})).await?;
        }
        Ok(())
    }

    async fn ask(&self, operation: &str, body: Value) -> Result<()> {
        let request = http::Request::post(format!("/v3/kv/{operation}"));
        let answer = self.client.request_text(request.body(body.to_string().into_bytes())?).await;
        answer.map(drop).context("cannot write to etcd")
    }
}

fn encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}
