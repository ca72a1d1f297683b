//! Sending a request: with current credentials, through the proxy, over TLS.
//!
//! kube's own stack takes no X.509 v1 client certificate, and no login for a SOCKS proxy.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use http::{Request, Response, header::AUTHORIZATION};
use hyper::body::Incoming;
use hyper_rustls::{
    FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream,
};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use jiff::Timestamp;
use kube::{
    Client,
    client::{Body, ConfigExt},
};
use tokio::sync::Mutex;
use tower::{ServiceBuilder, ServiceExt};

use crate::{
    ClientConfig,
    credentials::{ClientCertificate, Credentials},
    proxy::Dialer,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Keeps a load balancer from dropping a quiet watch.
const KEEPALIVE: Duration = Duration::from_secs(30);
/// For each connection. A read buffer never shrinks, and by default grows to 400 KiB.
const LARGEST_BUFFER: usize = 32 << 10;

type Pool = legacy::Client<HttpsConnector<Dialer>, Body>;

struct Transport {
    config: ClientConfig,
    /// The connections in the pool were opened with these credentials' certificate.
    current: Mutex<(Credentials, Pool)>,
}

impl ClientConfig {
    /// Gets the user's credentials, and makes a client that sends each request once.
    pub async fn connect(self) -> Result<Client> {
        let credentials = Credentials::of(&self.user, Timestamp::now()).await?;
        let pool = self.pool(credentials.certificate.as_ref())?;
        let headers = self.kube.extra_headers_layer().context("cannot impersonate that name")?;
        let layers = ServiceBuilder::new().layer(self.kube.base_uri_layer()).layer(headers);
        let namespace = self.kube.default_namespace.clone();
        let transport =
            Arc::new(Transport { config: self, current: Mutex::new((credentials, pool)) });
        let service = layers.service_fn(move |request| transport.clone().send(request));
        Ok(Client::new(service, namespace))
    }

    fn pool(&self, certificate: Option<&ClientCertificate>) -> Result<Pool> {
        let mut tls = self.kube.rustls_client_config()?;
        if let Some(certificate) = certificate {
            tls.client_auth_cert_resolver = Arc::new(certificate.resolver(tls.crypto_provider())?);
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(KEEPALIVE));
        let dialer = match &self.proxy {
            Some(proxy) => proxy.dialer(tcp.clone(), self.secure(tcp, tls.clone())?)?,
            None => Dialer::new(tcp.map_response(MaybeHttpsStream::Http).map_err(Into::into)),
        };
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).http1_max_buf_size(LARGEST_BUFFER);
        Ok(builder.build(self.secure(dialer, tls)?))
    }

    /// Adds TLS to the connections that `dialer` opens to an `https://` address.
    fn secure<D>(&self, dialer: D, tls: rustls::ClientConfig) -> Result<HttpsConnector<D>> {
        let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
        if let Some(name) = self.kube.tls_server_name.clone() {
            let name = name.try_into().context("tls-server-name is not a host's name")?;
            builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
        }
        Ok(builder.enable_http1().wrap_connector(dialer))
    }
}

impl Transport {
    async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Response<Incoming>> {
        let pool = self.authorize(&mut request).await.map_err(|error| anyhow!("{error:#}"))?;
        pool.request(request).await.map_err(|error| {
            let (server, proxy) = (self.config.server(), self.config.proxy.as_ref());
            let through = proxy.map(|it| format!(" through the proxy {it}")).unwrap_or_default();
            anyhow!("{server} is out of reach{through}: {}", anyhow!(error).root_cause())
        })
    }

    async fn authorize(&self, request: &mut Request<Body>) -> Result<Pool> {
        let (credentials, pool) = &mut *self.current.lock().await;
        if let Some(renewed) = credentials.renewed(&self.config.user, Timestamp::now()).await? {
            if renewed.certificate != credentials.certificate {
                *pool = self.config.pool(renewed.certificate.as_ref())?;
            }
            *credentials = renewed;
        }
        request
            .headers_mut()
            .extend(credentials.authorization.clone().map(|it| (AUTHORIZATION, it)));
        Ok(pool.clone())
    }
}
