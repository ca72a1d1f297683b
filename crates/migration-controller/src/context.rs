//! What all Migrations share, and the clients that act as their service accounts.

use std::sync::Arc;

use fleetwright_client::GuardedClient;
use fleetwright_metrics::Metrics;
use fleetwright_runtime::{Store, WorkQueue};
use http::{HeaderValue, Request};
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

use crate::assignment::{Stored, assignment};

pub(crate) struct Context {
    /// The operator's own.
    pub(crate) client: Client,
    pub(crate) writer: GuardedClient,
    /// The only ones that a Migration may name, unless there are none.
    pub(crate) accounts: Vec<String>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) migrations: Store<Stored>,
    /// By the Migration's name.
    pub(crate) queue: WorkQueue<String>,
    /// Its one key stands for all holds that no Migration may want any more.
    pub(crate) forsaken: WorkQueue<()>,
}

impl Context {
    pub(crate) fn new(client: Client, accounts: Vec<String>, metrics: Arc<Metrics>) -> Self {
        let (migrations, queue, forsaken) = Default::default();
        let writer = GuardedClient::new(client.clone());
        Self { client, writer, accounts, metrics, migrations, queue, forsaken }
    }

    pub(crate) fn assignment(&self, name: &str) -> Option<Stored> {
        assignment(&self.migrations, name)
    }

    /// The client to run a Migration with, or why it has none.
    pub(crate) fn client_as(&self, account: Option<&str>) -> Result<Client, String> {
        let is_listed = self.accounts.iter().any(|it| Some(it.as_str()) == account);
        if !is_listed && !self.accounts.is_empty() {
            return Err(format!(
                "the operator may act only as {}. Put one of those in spec.serviceAccountName, or \
                 add yours to the chart's migration.serviceAccounts",
                self.accounts.join(" or ")
            ));
        }
        let (inner, home) = (self.client.clone(), self.client.default_namespace());
        let Some(account) = account else { return Ok(inner) };
        let user = HeaderValue::try_from(format!("system:serviceaccount:{home}:{account}"))
            .map_err(|_| format!("spec.serviceAccountName: {account:?} is not a name"))?;
        let service = service_fn(move |mut request: Request<Body>| {
            let inner = inner.clone();
            request.headers_mut().insert("impersonate-user", user.clone());
            async move { inner.send(request).await.map_err(BoxError::from) }
        });
        Ok(Client::new(service, home))
    }
}
