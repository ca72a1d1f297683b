//! Finding the cluster as kubectl does, and calling it with a deadline.

use std::{error::Error, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fleetwright_api_types::{Duration, text::is_plain_name};
use fleetwright_client::{ClientConfig, GuardedClient, Options, with_retries};
use fleetwright_ownership::Failure;
use kube::Client;

use crate::{exit::Refused, impersonation::Impersonation};

const RAISE_TIMEOUT: &str = "try again, or raise --request-timeout";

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
    /// How long to wait for each answer from the cluster, with retries if it is throttling
    #[arg(long, global = true, value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = Duration::parse_delay)]
    request_timeout: Duration,
    /// A bearer token to use in place of the kubeconfig's credentials
    // clap would quote a token that starts with a hyphen, as an unknown flag.
    #[arg(long, global = true, value_name = "TOKEN", allow_hyphen_values = true)]
    token: Option<String>,
    #[arg(skip)]
    pub(crate) impersonation: Impersonation,
}

/// A cluster, and the part of it that the user means.
pub(crate) struct Cluster {
    pub(crate) client: Client,
    /// `None` for all of them.
    pub(crate) namespace: Option<String>,
    timeout: Duration,
    server: String,
}

/// Parses a name for clap.
pub(crate) fn object_name(name: &str) -> Result<String> {
    ensure!(is_plain_name(name), "a name has only lower-case letters, digits, hyphens and dots");
    Ok(name.into())
}

impl Connection {
    pub(crate) async fn connect(&self) -> Result<Cluster> {
        let config = ClientConfig::load(&self.options()).map_err(|error| {
            anyhow!(
                "cannot load the kubeconfig: {error:#}; check --kubeconfig, --context and $KUBECONFIG"
            )
        })?;
        let (server, timeout) = (config.server(), self.request_timeout);
        let client =
            config.connect().await.with_context(|| format!("cannot sign in to {server}"))?;
        let namespace = self.namespace.as_deref().unwrap_or(client.default_namespace());
        let namespace = (!self.all_namespaces).then(|| namespace.into());
        Ok(Cluster { client: with_retries(client, timeout.unsigned()), namespace, timeout, server })
    }

    /// The namespace of `-n`, for a command that otherwise looks at all of them.
    pub(crate) fn named_namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|_| !self.all_namespaces)
    }

    pub(crate) fn options(&self) -> Options {
        Options {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            token: self.token.clone(),
            as_user: self.impersonation.user.clone(),
            as_groups: self.impersonation.groups.clone(),
        }
    }
}

impl Cluster {
    /// A writer whose requests end at `--request-timeout`.
    pub(crate) fn writer(&self) -> GuardedClient {
        GuardedClient::new(self.client.clone())
            .with_deadline(self.timeout.unsigned(), RAISE_TIMEOUT)
    }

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

    /// Awaits one request, or one wait, until the deadline. `action` completes "cannot ...".
    pub(crate) async fn call<T, E: Into<anyhow::Error>>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let Self { server, timeout, .. } = self;
        match tokio::time::timeout(timeout.unsigned(), self.run(action, call)).await {
            Ok(result) => result,
            Err(_) => {
                bail!("cannot {action}: {server} gave no answer in {timeout}; {RAISE_TIMEOUT}")
            }
        }
    }

    /// Awaits any number of requests of [`Self::writer`], each of which has its own deadline.
    pub(crate) async fn run<T, E: Into<anyhow::Error>>(
        &self,
        action: &str,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        let result = work.await.map_err(|error| self.explain(error.into()));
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
                         `fleetwright crds --apply`"
                    )
                }
                429 => anyhow!("the API server is throttling requests; try again later"),
                _ => anyhow!("{}", status.message.trim()),
            },
            Some(kube::Error::Service(cause)) => {
                anyhow!("{cause}; check --context and your network")
            }
            _ => error,
        }
    }
}
