//! What all Migrations share, and the clients that act as their service accounts.

use std::sync::Arc;

use fleetwright_client::GuardedClient;
use fleetwright_metrics::Metrics;
use fleetwright_migration::check_runnable;
use fleetwright_runtime::{NamespacedName, Store, WorkQueue};
use http::{HeaderValue, Request};
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

use crate::stored::Stored;

pub(crate) struct Context {
    /// The operator's own.
    pub(crate) kube: Client,
    pub(crate) client: GuardedClient,
    /// The only ones that a Migration may name, unless there are none.
    pub(crate) accounts: Vec<String>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) migrations: Store<Stored>,
    /// By the Migration's name.
    pub(crate) queue: WorkQueue<String>,
    /// Its one key stands for all holds that no Migration may want any more.
    pub(crate) orphaned: WorkQueue<()>,
}

impl Context {
    pub(crate) fn new(kube: Client, accounts: Vec<String>, metrics: Arc<Metrics>) -> Self {
        let (migrations, queue, orphaned) = Default::default();
        let client = GuardedClient::new(kube.clone());
        Self { kube, client, accounts, metrics, migrations, queue, orphaned }
    }

    /// A Migration as it may be run beside the others.
    pub(crate) fn migration(&self, name: &str) -> Option<Stored> {
        let mut stored = Stored::clone(&*self.migrations.get(&NamespacedName::new("", name))?);
        let others = self.migrations.filter(|it| it.name != name);
        let others: Vec<_> =
            others.iter().filter_map(|it| Some((&*it.name, it.spec.as_ref().ok()?))).collect();
        if let Ok(spec) = &stored.spec
            && let Err(cause) = check_runnable(spec, &others)
        {
            stored.spec = Err(cause.to_string());
        }
        Some(stored)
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
        let (inner, home) = (self.kube.clone(), self.kube.default_namespace());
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
