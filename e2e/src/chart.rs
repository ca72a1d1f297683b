//! Helm, and the charts of this checkout.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fleetwright_cluster::{ControlPlane, Program, Tools, repository_root};
use serde_json::Value;
use tokio::process::Command;

use crate::user::{self, Output};

/// The folder of `fleetwright` or `fleetwright-crds`.
pub fn chart(name: &str) -> String {
    repository_root().join("charts").join(name).display().to_string()
}

/// One version of Helm, working in one namespace.
pub struct Helm {
    program: PathBuf,
    kubeconfig: PathBuf,
    namespace: String,
    home: tempfile::TempDir,
}

impl Helm {
    /// A Helm that knows no cluster.
    pub async fn offline(version: Program, namespace: &str) -> Result<Self> {
        let (program, home) = (Tools::new()?.path(version).await?, tempfile::tempdir()?);
        Ok(Self {
            program,
            kubeconfig: home.path().join("none"),
            namespace: namespace.into(),
            home,
        })
    }

    /// A Helm with the rights of a cluster's administrator.
    pub async fn on(plane: &ControlPlane, version: Program, namespace: &str) -> Result<Self> {
        Self::with_kubeconfig(plane.kubeconfig(), version, namespace).await
    }

    /// A Helm for the cluster of this kubeconfig.
    pub async fn with_kubeconfig(path: &Path, version: Program, namespace: &str) -> Result<Self> {
        Ok(Self { kubeconfig: path.into(), ..Self::offline(version, namespace).await? })
    }

    /// Returns what Helm printed, or fails with what it complained of.
    pub async fn run(&self, arguments: &[&str]) -> Result<String> {
        self.feed(arguments, "").await
    }

    /// Like [`Self::run`], for a command that takes values.
    pub async fn run_with(&self, arguments: &[&str], values: &Value) -> Result<String> {
        self.feed(&[arguments, &["--values=-"]].concat(), &values.to_string()).await
    }

    /// The objects that a chart renders, its hooks among them.
    pub async fn render(&self, chart: &str, values: &Value) -> Result<Vec<Value>> {
        let text = self.run_with(&["template", "fleetwright", chart], values).await?;
        Ok(serde_saphyr::from_multiple(&text)?)
    }

    /// Packages the operator's chart as a release of this version, and returns the file.
    pub async fn package(&self, version: &str) -> Result<String> {
        let folder = self.home.path().display().to_string();
        let versions = ["--version", version, "--app-version", version];
        let package = ["package", &chart("fleetwright"), "--destination", &folder];
        self.run(&[package, versions].concat()).await?;
        Ok(format!("{folder}/fleetwright-{version}.tgz"))
    }

    async fn feed(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = Command::new(&self.program);
        command.args(arguments).args(["--namespace", &self.namespace]).kill_on_drop(true);
        // The user's HELM_ variables could name another cluster.
        command.env_clear().env("HOME", self.home.path()).env("KUBECONFIG", &self.kubeconfig);
        // Helm is short-lived, and the tests run it hundreds of times.
        command.env("GOGC", "off").env("GOMEMLIMIT", "1GiB").env("GOMAXPROCS", "1");
        let Output { code, stdout, stderr } = user::finish(command, input).await?;
        ensure!(code == 0, "helm {}: {stdout}{stderr}", arguments.join(" "));
        Ok(stdout)
    }
}
