//! The client that all requests go through, and the reads that writes rest on.

use std::{sync::Arc, time::Duration};

use fleetwright_ownership::{Error, Failure, Footprint, MANAGER, ObjectKey};
use http::{HeaderValue, header::ACCEPT};
use kube::{
    Client,
    api::{GetParams, Patch, PatchParams, PostParams, ValidationDirective},
    core::PartialObjectMeta,
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OnceCell;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(15);

type Request = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// Makes guarded writes, and uncached reads to base them on.
#[derive(Clone)]
pub struct GuardedClient {
    client: Client,
    manager: &'static str,
    deadline: Duration,
    /// What a user can do about a request that has met the deadline.
    advice: &'static str,
    pub(super) dry_run: bool,
    /// Whether the API server checks the Pod template of a StatefulSet. Asked once.
    pub(super) validates_templates: Arc<OnceCell<bool>>,
}

impl GuardedClient {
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

    /// A client that waits this long for each answer, and then fails with this advice.
    pub fn with_deadline(self, deadline: Duration, advice: &'static str) -> Self {
        Self { deadline, advice, ..self }
    }

    /// A client whose writes pass admission and validation, and are not stored.
    pub fn dry_run(&self) -> Self {
        Self { dry_run: true, ..self.clone() }
    }

    /// Whether this came from [`Self::dry_run`].
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// A client whose writes are recorded under another field manager.
    pub fn as_manager(&self, manager: &'static str) -> Self {
        Self { manager, ..self.clone() }
    }

    /// Reads an object, if it exists.
    pub async fn get<T: DeserializeOwned>(&self, target: &ObjectKey) -> Result<Option<T>, Error> {
        let request = target.requests().get(&target.name, &GetParams::default());
        match self.send("get", target, request).await {
            Err(Error { failure: Failure::Missing, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub(super) async fn footprint(&self, target: &ObjectKey) -> Result<Option<Footprint>, Error> {
        let live: Option<PartialObjectMeta> = self.get(target).await?;
        Ok(live.map(|live| Footprint::of(&live.metadata)))
    }

    /// Creates an object. Fails with [`Failure::Stale`] if the name is taken.
    pub async fn create(&self, target: &ObjectKey, body: Value) -> Result<Value, Error> {
        let body = target.identify(body).to_string().into_bytes();
        self.send("create", target, target.requests().create(&self.post_params(), body)).await
    }

    /// Replaces whichever object has this name, unread. Unlike that of a patch, the answer holds
    /// nothing that was stored before. The only guard is that a field of `body` cannot change.
    pub async fn replace(&self, target: &ObjectKey, body: Value) -> Result<(), Error> {
        let body = target.identify(body).to_string().into_bytes();
        let request = target.requests().replace(&target.name, &self.post_params(), body);
        self.send::<Value>("update", target, request).await.map(drop)
    }

    pub(super) fn post_params(&self) -> PostParams {
        PostParams { dry_run: self.dry_run, field_manager: Some(self.manager.into()) }
    }

    pub(super) fn patch_params(&self, validation: ValidationDirective) -> PatchParams {
        PatchParams {
            dry_run: self.dry_run,
            force: false,
            field_manager: Some(self.manager.into()),
            field_validation: Some(validation),
        }
    }

    pub(super) async fn send_patch(
        &self,
        target: &ObjectKey,
        subresource: Option<&str>,
        patch: Patch<Value>,
    ) -> Result<Value, Error> {
        let force = matches!(patch, Patch::Apply(_));
        let params = PatchParams { force, ..self.patch_params(ValidationDirective::Strict) };
        let request = match subresource {
            Some(name) => target.requests().patch_subresource(name, &target.name, &params, &patch),
            None => target.requests().patch(&target.name, &params, &patch),
        };
        self.send("patch", target, request).await
    }

    pub(super) async fn send<T: DeserializeOwned>(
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

pub(super) fn get_path(path: &str) -> Request {
    http::Request::get(path).body(Vec::new()).map_err(kube::core::request::Error::BuildRequest)
}

/// Asks for the answer in another form than the whole object.
pub(super) fn accepting(media_type: &'static str, request: Request) -> Request {
    let mut request = request?;
    request.headers_mut().insert(ACCEPT, HeaderValue::from_static(media_type));
    Ok(request)
}
