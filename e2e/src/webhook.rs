//! Real admission and conversion webhooks, served over TLS on loopback.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;

use crate::TestContext;

/// A webhook server. It stops when this is dropped, and the API server then goes on without an
/// admission webhook.
pub struct Webhook {
    url: String,
    certificate: String,
    _server: JoinSet<()>,
}

impl Webhook {
    /// A conversion webhook. `convert` gets each object with its new `apiVersion` already set.
    pub async fn converting(convert: impl Fn(&mut Value) + Send + Sync + 'static) -> Result<Self> {
        Self::serve(move |request| {
            let mut objects = request["objects"].as_array().cloned().unwrap_or_default();
            for object in &mut objects {
                object["apiVersion"] = request["desiredAPIVersion"].clone();
                convert(object);
            }
            json!({"convertedObjects": objects, "result": {"status": "Success"}})
        })
        .await
    }

    /// What tells the API server where this webhook is, and how to trust it.
    pub fn client_config(&self) -> Value {
        json!({"url": self.url, "caBundle": BASE64_STANDARD.encode(&self.certificate)})
    }

    /// `answer` turns the `request` of a review into its `response`.
    async fn serve(answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let ((tls, certificate), answer) = (self_signed()?, Arc::new(answer));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("https://{}/", listener.local_addr()?);
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, answer) = (tls.clone(), answer.clone());
                connections.spawn(async move {
                    let stream = TokioIo::new(tls.accept(stream).await?);
                    let service = service_fn(|request| review(request, &*answer));
                    anyhow::Ok(http1::Builder::new().serve_connection(stream, service).await?)
                });
            }
        });
        Ok(Self { url, certificate, _server: server })
    }
}

/// A TLS server for 127.0.0.1, and its certificate as PEM.
pub fn self_signed() -> Result<(TlsAcceptor, String)> {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    #[expect(deprecated, reason = "kube builds rustls with this provider alone")]
    let config = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    Ok((TlsAcceptor::from(Arc::new(config)), identity.cert.pem()))
}

async fn review(
    request: Request<Incoming>,
    answer: &(impl Fn(&Value) -> Value + Sync),
) -> Result<Response<Full<Bytes>>> {
    let asked: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let mut response = answer(&asked["request"]);
    response["uid"] = asked["request"]["uid"].clone();
    let body =
        json!({"apiVersion": asked["apiVersion"], "kind": asked["kind"], "response": response});
    let json = Response::builder().header("content-type", "application/json");
    Ok(json.body(body.to_string().into())?)
}

impl TestContext {
    /// Starts a mutating admission webhook for `resources` (such as `books` or `books/status`) of
    /// one API group in this namespace, and returns once the API server calls it.
    ///
    /// `admit` gets the admission request and the object to change. Its error refuses the write.
    pub async fn webhook(
        &self,
        group: &str,
        resources: &[&str],
        admit: impl Fn(&Value, &mut Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Result<Webhook> {
        let name = format!("{}-{}", self.namespace, fastrand::u32(..));
        let probe = name.clone();
        let webhook = Webhook::serve(move |request| {
            let mut object = request["object"].clone();
            let verdict = match request["kind"]["kind"] == "PodTemplate" {
                true if request["name"] == probe => Err(probe.clone()),
                true => Ok(()),
                false => admit(request, &mut object),
            };
            let patch = json!(json_patch::diff(&request["object"], &object)).to_string();
            match verdict {
                Ok(()) => {
                    json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)})
                }
                Err(message) => json!({"allowed": false, "status": {"code": 403, "message": message}}),
            }
        })
        .await?;
        let rule = |group: &str, resources: &[&str]| json!({"apiGroups": [group], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": resources});
        self.create(json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": [{
                "name": "test.example.com",
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "failurePolicy": "Ignore",
                "timeoutSeconds": 30,
                "clientConfig": webhook.client_config(),
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}},
                "rules": [rule(group, resources), rule("", &["podtemplates"])],
            }],
        }))
        .await?;

        // A PodTemplate is harmless, and the webhook's refusal of this one shows that it is called.
        let probe = json!({
            "apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": name},
            "template": {"spec": {"containers": [{"name": "none", "image": "none"}]}},
        });
        let dry_run = kube::api::PostParams { dry_run: true, ..Default::default() };
        let api = self.api::<k8s_openapi::api::core::v1::PodTemplate>();
        self.eventually("the API server to call the webhook", async || {
            let created = api.create(&dry_run, &serde_json::from_value(probe.clone())?).await;
            let refusal = created.err().context("it does not yet")?.to_string();
            ensure!(refusal.contains("test.example.com"), "{refusal}");
            Ok(())
        })
        .await?;
        Ok(webhook)
    }
}
