//! The client that all requests go through, and the reads that writes rest on.

use std::{sync::Arc, time::Duration};

use kube::{
    Client,
    api::{GetParams, ListParams, Patch, PatchParams, PostParams, ValidationDirective},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::{Error, Failure, MANAGER, Target};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(15);

type Request = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// Makes guarded writes, and uncached reads to base them on.
#[derive(Clone)]
pub struct Writer {
    client: Client,
    manager: &'static str,
    deadline: Duration,
    /// What a user can do about a request that has met the deadline.
    advice: &'static str,
    pub(crate) dry_run: bool,
    /// Whether the API server checks the Pod template of a StatefulSet. Asked once.
    pub(crate) validates_templates: Arc<OnceCell<bool>>,
}

impl Writer {
    /// The client must not repeat a request that the API server may have carried out.
    pub fn new(client: Client) -> Self {
        let (deadline, advice) = (DEFAULT_DEADLINE, "check its health and the network");
        Self {
            client,
            manager: MANAGER,
            deadline,
            advice,
            dry_run: false,
            validates_templates: Arc::default(),
        }
    }

    /// A writer that waits this long for each answer, and then fails with this advice.
    pub fn with_deadline(self, deadline: Duration, advice: &'static str) -> Self {
        Self { deadline, advice, ..self }
    }

    /// A writer whose writes pass admission and validation, and are not stored.
    pub fn dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    /// A writer whose writes are recorded under another field manager.
    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { manager, ..self.clone() }
    }

    /// Reads an object, if it exists.
    pub async fn get<T: DeserializeOwned>(&self, target: &Target) -> Result<Option<T>, Error> {
        let request = target.requests().get(&target.name, &GetParams::default());
        match self.send("get", target, request).await {
            Err(Error { failure: Failure::Missing, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Lists the objects of `sibling`'s kind and namespace that match a label selector.
    pub async fn list<T: DeserializeOwned>(
        &self,
        sibling: &Target,
        labels: &str,
    ) -> Result<Vec<T>, Error> {
        self.list_selected(sibling, &ListParams::default().labels(labels)).await
    }

    /// Like [`Self::list`], with any selection.
    pub async fn list_selected<T: DeserializeOwned>(
        &self,
        sibling: &Target,
        selection: &ListParams,
    ) -> Result<Vec<T>, Error> {
        #[derive(Deserialize)]
        struct List<T> {
            items: Vec<T>,
        }
        let request = sibling.requests().list(selection);
        let list: List<T> = self.send("list", &sibling.resource.plural, request).await?;
        Ok(list.items)
    }

    /// Creates an object. Fails with [`Failure::Stale`] if the name is taken.
    pub async fn create(&self, target: &Target, body: Value) -> Result<Value, Error> {
        let body = target.identify(body).to_string().into_bytes();
        self.send("create", target, target.requests().create(&self.post_params(), body)).await
    }

    pub(crate) fn post_params(&self) -> PostParams {
        PostParams { dry_run: self.dry_run, field_manager: Some(self.manager.into()) }
    }

    pub(crate) fn patch_request(
        &self,
        target: &Target,
        subresource: Option<&str>,
        patch: &Patch<Value>,
    ) -> Request {
        let params = PatchParams {
            dry_run: self.dry_run,
            force: matches!(patch, Patch::Apply(_)),
            field_manager: Some(self.manager.into()),
            field_validation: Some(ValidationDirective::Strict),
        };
        match subresource {
            Some(name) => target.requests().patch_subresource(name, &target.name, &params, patch),
            None => target.requests().patch(&target.name, &params, patch),
        }
    }

    pub(crate) async fn send<T: DeserializeOwned>(
        &self,
        verb: &'static str,
        object: &(impl ToString + Sync),
        request: Request,
    ) -> Result<T, Error> {
        let fail = |failure| Error { verb, object: object.to_string(), failure };
        let request = request.map_err(|error| fail(Failure::Invalid(error.to_string())))?;
        let Self { client, deadline, advice, .. } = self;
        let silence = || format!("the API server gave no answer in {deadline:?}; {advice}");
        let text = tokio::time::timeout(*deadline, client.request_text(request))
            .await
            .map_err(|_| fail(Failure::Unavailable(silence())))?
            .map_err(|error| Error::from_kube(verb, object.to_string(), &error))?;
        // Parsed here because kube logs the whole of a body that it cannot parse.
        serde_json::from_str(&text).map_err(|error| {
            let at = error.column();
            fail(Failure::Unavailable(format!("the answer is unreadable at column {at}")))
        })
    }
}
