//! What a test does as a user of its namespace: reading, writing and running programs.

use std::collections::HashMap;
use std::fmt::Debug;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use k8s_openapi::NamespaceResourceScope;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::discovery::{Scope, pinned_kind};
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

use crate::TestContext;

/// The field manager of a test's own writes.
pub(crate) const MANAGER: &str = "someone-else";

/// A namespaced kind with a Rust type.
pub trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Serialize
{
}

impl<K> Kind for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Serialize
{
}

/// How a program ended.
#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Panics unless the program exited with `code` and said each of `words`.
    #[track_caller]
    pub fn expect(&self, code: i32, words: &[&str]) {
        let said = format!("{}{}", self.stdout, self.stderr);
        let is_right = self.code == code && words.iter().all(|it| said.contains(it));
        assert!(
            is_right,
            "expected exit {code} and {words:?}, and got exit {}:\n{said}",
            self.code
        );
    }
}

impl TestContext {
    pub fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    pub async fn get<K: Kind>(&self, name: &str) -> Result<K> {
        self.api().get(name).await.with_context(|| format!("reading {} {name}", K::kind(&())))
    }

    /// An object as JSON, in which a field that is absent reads as `null`.
    pub async fn json<K: Kind>(&self, name: &str) -> Result<Value> {
        Ok(serde_json::to_value(self.get::<K>(name).await?)?)
    }

    pub async fn exists<K: Kind>(&self, name: &str) -> Result<bool> {
        Ok(self.api::<K>().get_metadata_opt(name).await?.is_some())
    }

    /// The names of all objects of a kind, sorted.
    pub async fn names<K: Kind>(&self) -> Result<Vec<String>> {
        let list = self.api::<K>().list_metadata(&Default::default()).await?;
        Ok(list.into_iter().filter_map(|object| object.metadata.name).collect())
    }

    /// Creates an object of any kind.
    pub async fn create(&self, object: Value) -> Result<DynamicObject> {
        create(&self.client, &self.namespace, object).await
    }

    /// Sends a strategic merge patch, as `kubectl patch` does.
    pub async fn patch<K: Kind>(&self, name: &str, patch: Value) -> Result<K> {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..Default::default() };
        let patched = self.api().patch(name, &params, &Patch::Strategic(patch)).await;
        patched.with_context(|| format!("patching {} {name}", K::kind(&())))
    }

    /// Asks for an object's deletion, without waiting for it.
    pub async fn delete<K: Kind>(&self, name: &str) -> Result<()> {
        self.api::<K>().delete(name, &Default::default()).await?;
        Ok(())
    }

    /// Waits until there is no object of this name.
    pub async fn gone<K: Kind>(&self, name: &str) -> Result<()> {
        self.eventually(&format!("{} {name} to go", K::kind(&())), async || {
            ensure!(!self.exists::<K>(name).await?, "it is still there");
            Ok(())
        })
        .await
    }

    pub async fn store_in_etcd(&self, key: &str, object: &Value) -> Result<()> {
        self.cluster.control_plane.store_in_etcd(key, object).await
    }

    pub fn kubectl_path(&self) -> &Path {
        self.cluster.control_plane.kubectl_path()
    }

    /// Returns what kubectl printed, or fails with what it complained of.
    pub async fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        let output = self.run(self.kubectl_path(), arguments, "").await?;
        ensure!(output.code == 0, "kubectl {}: {}", arguments.join(" "), output.stderr.trim());
        Ok(output.stdout)
    }

    /// Runs a program to its end, with [`Self::kubeconfig`].
    pub async fn run(
        &self,
        program: impl AsRef<Path>,
        arguments: &[&str],
        stdin: &str,
    ) -> Result<Output> {
        let mut command = self.cluster.control_plane.command(program.as_ref());
        command.args(arguments).env("KUBECONFIG", self.kubeconfig());
        finish(command, stdin).await
    }
}

pub(crate) async fn finish(mut command: tokio::process::Command, stdin: &str) -> Result<Output> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let mut pipe = child.stdin.take().context("the program has no standard input")?;
    // A program may exit without reading its input.
    let feed = async move { pipe.write_all(stdin.as_bytes()).await.ok() };
    let output = tokio::join!(feed, child.wait_with_output()).1?;
    Ok(Output {
        code: output.status.code().context("the program was killed by a signal")?,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}

pub(crate) async fn create(
    client: &Client,
    namespace: &str,
    object: Value,
) -> Result<DynamicObject> {
    let object: DynamicObject = serde_json::from_value(object)?;
    let kind = GroupVersionKind::try_from(object.types.as_ref().context("no kind is given")?)?;
    let (resource, scope) = discover(client, &kind).await?;
    let api = match scope {
        Scope::Cluster => Api::all_with(client.clone(), &resource),
        Scope::Namespaced => Api::namespaced_with(client.clone(), namespace, &resource),
    };
    let params = PostParams { field_manager: Some(MANAGER.into()), ..Default::default() };
    api.create(&params, &object).await.with_context(|| format!("creating a {}", kind.kind))
}

/// A kind has the same resource and scope in every cluster of the tests, so it is looked up once.
async fn discover(client: &Client, kind: &GroupVersionKind) -> Result<(ApiResource, Scope)> {
    static KNOWN: LazyLock<Mutex<HashMap<GroupVersionKind, (ApiResource, Scope)>>> =
        LazyLock::new(Mutex::default);
    if let Some(known) = KNOWN.lock().await.get(kind) {
        return Ok(known.clone());
    }
    let (resource, traits) = pinned_kind(client, kind).await?;
    Ok(KNOWN.lock().await.entry(kind.clone()).or_insert((resource, traits.scope)).clone())
}
