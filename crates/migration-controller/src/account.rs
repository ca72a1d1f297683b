//! Acting as a Migration's service account.

use http::{HeaderValue, Request};
use kube::{Client, client::Body};
use tower::{BoxError, service_fn};

use crate::Context;

impl Context {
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
