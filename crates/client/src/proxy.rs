//! Which proxy stands before the server, and how to get through it.

use std::fmt;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::legacy::connect::{
        HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    rt::TokioIo,
};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::no_proxy;

/// Opens a stream of bytes to a server.
pub(crate) type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// It holds a password, so it has no `Debug`, and `Display` shows only its address.
pub(crate) struct Proxy {
    address: Uri,
    login: Option<(String, String)>,
}

impl Proxy {
    /// The kubeconfig's `proxy-url` holds for any server. The environment's proxy has exceptions.
    pub(crate) fn choose(
        server: &Uri,
        proxy_url: Option<&str>,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let variable = |name: &str| {
            [name, &name.to_lowercase()]
                .into_iter()
                .filter_map(&environment)
                .find(|it| !it.is_empty())
        };
        let (source, url) = match proxy_url {
            Some(url) => ("proxy-url", Some(url.into())),
            None if no_proxy::exempts(&variable("NO_PROXY").unwrap_or_default(), server) => {
                return Ok(None);
            }
            None if server.scheme_str() == Some("http") => ("HTTP_PROXY", variable("HTTP_PROXY")),
            None => ("HTTPS_PROXY", variable("HTTPS_PROXY")),
        };
        let invalid = || format!("{source} is not an http://, https:// or socks5:// address");
        url.map(|url| Self::parse(&url).with_context(invalid)).transpose()
    }

    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let (login, host) =
            rest.rsplit_once('@').map_or((None, rest), |(it, host)| (Some(it), host));
        let (scheme, default_port) = match &*scheme.to_lowercase() {
            "http" => ("http", 80),
            "https" => ("https", 443),
            "socks5" | "socks5h" => ("socks5", 1080),
            _ => return None,
        };
        let url: Uri = format!("{scheme}://{host}").parse().ok()?;
        let port = match url.authority()?.as_str().strip_prefix(url.host()?)? {
            "" => default_port,
            _ => url.port_u16()?,
        };
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login.map(|it| it.split_once(':').unwrap_or((it, "")));
        Some(Self {
            address: format!("{scheme}://{}:{port}", url.host()?).parse().ok()?,
            login: login.map(|(user, password)| (decode(user), decode(password))),
        })
    }

    /// `tls` is how to reach an `https://` proxy. As in kubectl, it has the cluster's settings.
    pub(crate) fn dialer(
        &self,
        tcp: HttpConnector,
        tls: HttpsConnector<HttpConnector>,
    ) -> Result<Dialer> {
        if self.address.scheme_str() == Some("socks5") {
            let mut socks = SocksV5::new(self.address.clone(), tcp);
            if let Some((user, password)) = self.login.clone() {
                socks = socks.with_auth(user, password);
            }
            return Ok(Dialer::new(socks.map_response(MaybeHttpsStream::Http).map_err(Into::into)));
        }
        let mut tunnel = Tunnel::new(self.address.clone(), tls);
        if let Some((user, password)) = &self.login {
            let login = BASE64_STANDARD.encode(format!("{user}:{password}"));
            tunnel = tunnel.with_auth(format!("Basic {login}").parse()?);
        }
        Ok(Dialer::new(tunnel.map_err(Into::into)))
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.address.to_string().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_is_the_one_that_kubectl_takes() {
        let invalid = "HTTPS_PROXY is not an http://, https:// or socks5:// address";
        for (server, proxy_url, environment, expected) in [
            ("https://api", None, "HTTPS_PROXY=a:1 https_proxy=b:2", "http://a:1"),
            ("https://api", None, "HTTPS_PROXY= https_proxy=https://b/", "https://b:443"),
            ("https://api", None, "HTTP_PROXY=a ALL_PROXY=a", "direct"),
            ("http://api", None, "http_proxy=a HTTPS_PROXY=b", "http://a:80"),
            ("https://api", None, "HTTPS_PROXY=socks5h://u:p@[fd00::1]", "socks5://[fd00::1]:1080"),
            ("https://api", None, "HTTPS_PROXY=ftp://a no_proxy=api", "direct"),
            ("https://api", None, "HTTPS_PROXY=a NO_PROXY=b no_proxy=api", "http://a:80"),
            ("https://api", None, "HTTPS_PROXY=ftp://u:s3cret@a", invalid),
            ("https://api", None, "HTTPS_PROXY=http://a:99999", invalid),
            ("https://127.0.0.2", None, "HTTPS_PROXY=a", "direct"),
            ("https://127.0.0.2", Some("http://c:3"), "HTTPS_PROXY=a NO_PROXY=*", "http://c:3"),
        ] {
            let variable = |name: &str| {
                let mut pairs = environment.split(' ').filter_map(|it| it.split_once('='));
                pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
            };
            let chosen = match Proxy::choose(&server.parse().unwrap(), proxy_url, variable) {
                Ok(proxy) => proxy.map_or("direct".into(), |it| it.to_string()),
                Err(error) => format!("{error:#}"),
            };
            assert_eq!(chosen, expected, "{server} with {environment}");
        }
    }
}
