//! Finding the cluster as kubectl does, and calling it with a deadline.

use std::{error::Error, path::PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use fleetwright_api_types::{Duration, text::is_plain_name};
use fleetwright_ownership::Failure;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::exit::Refused;

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The namespace [default: the context's]
    #[arg(short, long, global = true, value_name = "NAME", value_parser = object_name)]
    namespace: Option<String>,
    /// Report on every namespace
    #[arg(short = 'A', long, global = true)]
    all_namespaces: bool,
    /// How long to wait for each answer from the cluster
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = Duration::parse_delay)]
    request_timeout: Duration,
}

/// A cluster, and the part of it that the user means.
pub(crate) struct Cluster {
    pub(crate) client: Client,
    /// `None` for all of them.
    pub(crate) namespace: Option<String>,
    pub(crate) timeout: Duration,
    server: String,
}

/// Parses a name for clap.
pub(crate) fn object_name(name: &str) -> Result<String> {
    ensure!(is_plain_name(name), "a name has only lower-case letters, digits, hyphens and dots");
    Ok(name.into())
}

impl Connection {
    pub(crate) async fn connect(&self) -> Result<Cluster> {
        let mut config = self.config().await.map_err(|error| {
            anyhow!(
                "cannot load the kubeconfig: {error}; check --kubeconfig, --context and $KUBECONFIG"
            )
        })?;
        // kube's own retries would hide the server's answer behind the deadline.
        config.default_retry = false;
        let namespace = self.namespace.as_ref().unwrap_or(&config.default_namespace);
        Ok(Cluster {
            namespace: (!self.all_namespaces).then(|| namespace.clone()),
            timeout: self.request_timeout,
            server: config.cluster_url.to_string(),
            client: Client::try_from(config).context("cannot use the kubeconfig's credentials")?,
        })
    }

    /// The namespace of `-n`, for a command that otherwise looks at all of them.
    pub(crate) fn named_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|_| !self.all_namespaces)
    }

    async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let named = self.context.is_some()
            || std::env::var_os("KUBECONFIG").is_some_and(|it| !it.is_empty());
        Ok(match &self.kubeconfig {
            Some(path) => {
                Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?
            }
            // What the user named must not fall back to the cluster that this process runs in.
            None if named => Config::from_kubeconfig(&options).await?,
            None => Config::infer().await?,
        })
    }
}

impl Cluster {
    /// The namespace for a command that acts on one object.
    pub(crate) fn one_namespace(&self) -> Result<&str> {
        self.namespace
            .as_deref()
            .context("this acts on one fleet; give its namespace with -n, not -A")
    }

    /// Completes "in ...".
    pub(crate) fn scope(&self) -> String {
        self.namespace.as_ref().map_or("any namespace".into(), |name| format!("namespace {name}"))
    }

    /// Awaits a call until the deadline. `action` completes "cannot ...".
    pub(crate) async fn call<T, E: Into<anyhow::Error>>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let Self { server, timeout, .. } = self;
        let result = match tokio::time::timeout(timeout.unsigned(), call).await {
            Ok(result) => result.map_err(|error| self.explain(error.into())),
            Err(_) => Err(anyhow!(
                "{server} gave no answer in {timeout}; try again, or raise --request-timeout"
            )),
        };
        result.with_context(|| format!("cannot {action}"))
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if let Some(fleetwright_ownership::Error { failure, .. }) = error.downcast_ref() {
            return match failure {
                Failure::Missing | Failure::Unavailable(_) => anyhow!("{failure}"),
                _ => Refused(failure.to_string()).into(),
            };
        }
        match error.chain().find_map(<dyn Error>::downcast_ref) {
            Some(kube::Error::Api(status)) => match status.code {
                401 => anyhow!("{} does not accept your credentials; sign in again", self.server),
                403 | 409 | 422 => Refused(status.message.clone()).into(),
                404 if status.details.as_ref().is_none_or(|details| details.name.is_empty()) => {
                    anyhow!(
                        "the cluster does not know this kind; check --context, or run \
                     `fleetwright crds | kubectl apply -f -`"
                    )
                }
                _ => anyhow!("{}", status.message.trim()),
            },
            Some(kube::Error::Service(_) | kube::Error::HyperError(_)) => {
                anyhow!(
                    "{} is out of reach: {}; check --context and your network",
                    self.server,
                    error.root_cause()
                )
            }
            _ => error,
        }
    }
}
