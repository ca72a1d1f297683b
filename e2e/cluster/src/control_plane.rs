//! etcd, the API server, the controller manager and the scheduler, with no nodes.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use crate::process::output_of;
use crate::workdir::Workdir;
use crate::{Process, Program, Tools, wait_for};

mod audit;
mod components;
mod etcd;
mod pki;
mod ports;

pub use audit::Request;
pub use ports::free_port;

const ADMIN: &str = "admin";
/// A second administrator, who has a token as a Pod does, and whose requests can be told apart.
pub const TOKEN_USER: &str = "token-user";
const MASTERS: &str = "system:masters";
const START_LIMIT: Duration = Duration::from_secs(300);

/// Flags given here follow the built-in ones, and so override them.
#[derive(Clone, Debug, Default)]
pub struct ControlPlaneOptions {
    /// A pinned Kubernetes version; see [`Tools::for_kubernetes`].
    pub kubernetes: Option<String>,
    pub etcd_flags: Vec<String>,
    pub api_server_flags: Vec<String>,
    pub controller_manager_flags: Vec<String>,
    pub scheduler_flags: Vec<String>,
}

/// A running control plane. Dropping it stops it and removes its folder.
pub struct ControlPlane {
    // Fields drop in order: the processes must be gone before their folder goes.
    processes: Vec<Process>,
    workdir: Workdir,
    tools: Tools,
    authority: pki::Authority,
    address: SocketAddr,
    etcd: etcd::Etcd,
    config: Config,
    client: Client,
    kubeconfig: PathBuf,
    kubectl: PathBuf,
}

impl ControlPlane {
    /// Starts on loopback, and returns once Pods can be created.
    pub async fn start(options: ControlPlaneOptions) -> Result<Self> {
        Self::start_on(Ipv4Addr::LOCALHOST.into(), options).await
    }

    pub(crate) async fn start_on(ip: IpAddr, options: ControlPlaneOptions) -> Result<Self> {
        let tools = Tools::for_kubernetes(options.kubernetes.as_deref())?;
        tools.fetch(Program::CONTROL_PLANE).await?;
        let mut plane = Self::prepare(tools, SocketAddr::new(ip, free_port()?)).await?;
        plane.write_server_files()?;

        let etcd_port = plane.etcd.port;
        plane
            .launch(Program::Etcd, components::etcd(etcd_port, free_port()?), &options.etcd_flags)
            .await?;
        let api_server = components::api_server(plane.address, etcd_port);
        plane.launch(Program::ApiServer, api_server, &options.api_server_flags).await?;
        plane.wait_until_served("/readyz").await?;
        plane
            .launch(
                Program::ControllerManager,
                components::controller_manager(),
                &options.controller_manager_flags,
            )
            .await?;
        plane.launch(Program::Scheduler, components::scheduler(), &options.scheduler_flags).await?;
        plane.wait_until_served("/api/v1/namespaces/default/serviceaccounts/default").await?;
        Ok(plane)
    }

    async fn prepare(tools: Tools, address: SocketAddr) -> Result<Self> {
        let workdir = Workdir::create()?;
        let authority = pki::Authority::new()?;
        let admin = authority.issue(ADMIN, Some(MASTERS), &[])?;
        workdir.write("admin.crt", &admin.certificate)?;
        workdir.write("admin.key", &admin.key)?;
        let mut text = authority.kubeconfig(&format!("https://{address}"), &admin);
        let kubeconfig = workdir.write("kubeconfig", text.to_string())?;
        // The API server verifies a certificate anew for each request, but only looks a token up.
        let (token, second) = (pki::new_token()?, pki::new_token()?);
        let users = format!("{token},{ADMIN},,{MASTERS}\n{second},{TOKEN_USER},,{MASTERS}\n");
        workdir.write("tokens.csv", users)?;
        text["users"][0]["user"] = serde_json::json!({"token": second});
        workdir.write(TOKEN_USER, text.to_string())?;
        let mut config = read_config(&kubeconfig).await?;
        config.auth_info = AuthInfo { token: Some(token.into()), ..AuthInfo::default() };
        let client = Client::try_from(config.clone())?;
        let kubectl = tools.path(Program::Kubectl).await?;
        Ok(Self {
            processes: Vec::new(),
            etcd: etcd::Etcd::at(free_port()?)?,
            workdir,
            tools,
            authority,
            address,
            config,
            client,
            kubeconfig,
            kubectl,
        })
    }

    fn write_server_files(&self) -> Result<()> {
        let ip = self.address.ip().to_string();
        let hosts = [&ip, "127.0.0.1", "10.96.0.1", "localhost", "kubernetes.default.svc"];
        let server = self.authority.issue("kube-apiserver", None, &hosts)?;
        let accounts = pki::new_key()?;
        let component = |user| self.kubeconfig_text(self.address, user, None);
        let files = [
            ("ca.crt", self.authority.pem()),
            ("ca.key", self.authority.key_pem()),
            ("server.crt", server.certificate),
            ("server.key", server.key),
            ("accounts.key", accounts.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("audit-policy.json", audit::policy().to_string()),
            ("controller-manager.kubeconfig", component("system:kube-controller-manager")?),
            ("scheduler.kubeconfig", component("system:kube-scheduler")?),
        ];
        files.into_iter().try_for_each(|(name, text)| self.workdir.write(name, text).map(drop))
    }

    async fn launch(
        &mut self,
        program: Program,
        flags: Vec<String>,
        extra: &[String],
    ) -> Result<()> {
        let mut command = Command::new(self.tools.path(program).await?);
        command.args(flags).args(extra).current_dir(self.dir());
        // Trades memory for the CPU that small machines lack. Without the limit, an API server with
        // 10,000 fleets grows past 20 GiB.
        command.env("GOGC", "400").env("GOMEMLIMIT", "12GiB");
        self.processes
            .push(Process::spawn(&command, self.dir().join(format!("{}.log", program.name())))?);
        Ok(())
    }

    async fn wait_until_served(&self, path: &str) -> Result<()> {
        let served = || async {
            self.client.request_text(http::Request::get(path).body(Vec::new())?).await?;
            Ok(Some(()))
        };
        self.wait_for(&format!("the API server to serve {path}"), START_LIMIT, served).await
    }

    /// Like [`wait_for`], but fails at once if one of the control plane's programs has ended.
    pub async fn wait_for<T, F: Future<Output = Result<Option<T>>>>(
        &self,
        what: &str,
        limit: Duration,
        check: impl Fn() -> F,
    ) -> Result<T> {
        let found_or_dead = || async {
            match self.processes.iter().try_for_each(Process::ensure_running) {
                Ok(()) => Ok(check().await?.map(Ok)),
                Err(death) => Ok(Some(Err(death))),
            }
        };
        wait_for(what, limit, found_or_dead).await?
    }

    /// An administrator's client. It works for as long as the runtime that started the cluster.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// An administrator's configuration, for making further clients.
    pub fn config(&self) -> Config {
        self.config.clone()
    }

    /// An administrator's kubeconfig file.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The kubeconfig file of [`TOKEN_USER`].
    pub fn token_kubeconfig(&self) -> PathBuf {
        self.dir().join(TOKEN_USER)
    }

    /// A configuration for any user, with at most one group.
    pub async fn config_for(&self, user: &str, groups: &[&str]) -> Result<Config> {
        read_config(&self.kubeconfig_for(user, groups)?).await
    }

    /// A new kubeconfig file for any user, with at most one group.
    pub fn kubeconfig_for(&self, user: &str, groups: &[&str]) -> Result<PathBuf> {
        anyhow::ensure!(
            groups.len() <= 1,
            "a certificate made here names at most one group, not {groups:?}"
        );
        let text = self.kubeconfig_text(self.address, user, groups.first().copied())?;
        self.workdir.write(&format!("{:016x}.kubeconfig", fastrand::u64(..)), text)
    }

    /// The text of an administrator's kubeconfig that reaches the API server through `relay`.
    pub fn kubeconfig_through(&self, relay: SocketAddr) -> Result<String> {
        self.kubeconfig_text(relay, ADMIN, Some(MASTERS))
    }

    fn kubeconfig_text(
        &self,
        server: SocketAddr,
        user: &str,
        group: Option<&str>,
    ) -> Result<String> {
        let identity = self.authority.issue(user, group, &[])?;
        Ok(self.authority.kubeconfig(&format!("https://{server}"), &identity).to_string())
    }

    /// Where the API server listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The folder of the logs.
    pub fn dir(&self) -> &Path {
        self.workdir.path()
    }

    pub(crate) fn workdir(&self) -> &Workdir {
        &self.workdir
    }

    pub fn tools(&self) -> &Tools {
        &self.tools
    }

    /// Runs `program` as an administrator of this cluster, away from the user's own settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(program);
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBERC", "off").kill_on_drop(true);
        // kubectl and Helm end before their garbage matters.
        command.env("GOGC", "off").env("GOMEMLIMIT", "1GiB");
        for name in [
            "KUBECACHEDIR",
            "XDG_STATE_HOME",
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME",
        ] {
            command.env(name, self.dir().join("cache"));
        }
        command
    }

    /// Writes an object behind the API server's back, as only an earlier Kubernetes would store it.
    pub async fn store_in_etcd(&self, key: &str, object: &serde_json::Value) -> Result<()> {
        self.etcd.put(key, &object.to_string()).await
    }

    /// Removes objects behind the API server's back, whatever their finalizers. A key that ends in
    /// `/` stands for all that begin with it.
    pub async fn erase_from_etcd(&self, keys: &[String]) -> Result<()> {
        self.etcd.erase(keys).await
    }

    pub fn kubectl(&self) -> tokio::process::Command {
        self.command(&self.kubectl)
    }

    pub fn kubectl_path(&self) -> &Path {
        &self.kubectl
    }

    /// Applies the CRDs in a file or folder as a user would, and waits until they are served.
    pub async fn install_crds(&self, path: impl AsRef<Path>) -> Result<()> {
        let mut apply = self.kubectl();
        apply.args(["apply", "-f"]).arg(path.as_ref());
        output_of(apply).await?;
        // kubectl fails, rather than waits, on a CRD that has no conditions yet.
        let established = || async {
            let mut wait = self.kubectl();
            wait.args(["wait", "--for=condition=Established", "-f"]).arg(path.as_ref());
            output_of(wait).await.map(Some)
        };
        wait_for("the CRDs to be served", START_LIMIT, established).await.map(drop)
    }

    /// What a user has asked of the API server so far, oldest first.
    pub fn requests_by(&self, user: &str) -> Result<Vec<Request>> {
        audit::requests_by(&self.dir().join("audit.log"), user)
    }

    /// Leaves the files directly in [`Self::dir`] in place for a day after the cluster stops.
    pub fn keep_logs(&self) {
        self.workdir.keep_logs();
    }

    /// Stops a control plane that cannot be dropped, such as one in a static. The next start of
    /// any cluster removes its folder.
    pub fn stop(&self) {
        self.processes.iter().rev().for_each(Process::kill);
    }
}

async fn read_config(kubeconfig: &Path) -> Result<Config> {
    let mut config = Config::from_custom_kubeconfig(
        Kubeconfig::read_from(kubeconfig)?,
        &KubeConfigOptions::default(),
    )
    .await?;
    config.proxy_url = None;
    Ok(config)
}
