//! Which server to call, by which way and as whom, from flags, kubeconfigs and the environment.

use std::{env, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use http::Uri;
use kube::{
    Config,
    config::{AuthInfo, Cluster},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::{
    file::read_pem,
    kubeconfig::{Kubeconfig, Selection},
    proxy::Proxy,
};

/// kubectl's flags of the same names. It holds a token, so it has no `Debug`.
#[derive(Default)]
pub struct Options {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Replaces all of the kubeconfig's credentials.
    pub token: Option<String>,
    /// `--as`.
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
}

/// All that is needed to connect.
pub struct ClientConfig {
    /// The server, how to verify it, and whom to impersonate. It holds no credentials.
    pub(crate) kube: Config,
    pub(crate) user: AuthInfo,
    pub(crate) proxy: Option<Proxy>,
}

impl ClientConfig {
    /// Reads the kubeconfig. In a Pod that has none, it takes the Pod's service account.
    pub fn load(options: &Options) -> Result<Self> {
        let named = match (&options.kubeconfig, env::var_os("KUBECONFIG")) {
            (Some(path), _) => Some(vec![path.clone()]),
            (None, Some(list)) if !list.is_empty() => Some(env::split_paths(&list).collect()),
            (None, _) => None,
        };
        let may_use_pod = named.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        // A Pod's user may have a home that it cannot enter.
        let home = env::home_dir().map(|it| it.join(".kube/config"));
        let paths = named.unwrap_or(Vec::from_iter(home.filter(|it| !may_use_pod || it.exists())));
        let kubeconfig = Kubeconfig::read(&paths)?;
        let context = options.context.as_deref().filter(|name| !name.is_empty());
        match context.or(kubeconfig.current_context()) {
            None if may_use_pod => Self::new(Config::incluster()?, None, options),
            _ if kubeconfig.is_empty() => bail!("these files are missing or empty: {paths:?}"),
            None => bail!("no context is the current one"),
            Some(name) => Self::of(kubeconfig.select(name)?, options),
        }
    }

    /// The server's address, for messages.
    pub fn server(&self) -> String {
        let url = &self.kube.cluster_url;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!(
            "{}://{}{port}",
            url.scheme_str().unwrap_or_default(),
            url.host().unwrap_or_default()
        )
    }

    fn of(Selection { cluster, user, namespace }: Selection, options: &Options) -> Result<Self> {
        let mut kube = Config::new(server_url(&cluster)?);
        let proxy = Proxy::choose(&kube.cluster_url, cluster.proxy_url.as_deref(), |name| {
            env::var(name).ok()
        })?;
        kube.root_cert = authorities(&cluster)?;
        kube.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
        ensure!(
            !(kube.accept_invalid_certs && kube.root_cert.is_some()),
            "the cluster has both a certificate-authority and insecure-skip-tls-verify"
        );
        kube.tls_server_name = cluster.tls_server_name;
        kube.default_namespace = namespace.unwrap_or(kube.default_namespace);
        kube.auth_info = user;
        Self::new(kube, proxy, options)
    }

    fn new(mut kube: Config, proxy: Option<Proxy>, options: &Options) -> Result<Self> {
        let stored = std::mem::take(&mut kube.auth_info);
        kube.auth_info = impersonation(&stored, options)?;
        let user = match (&options.token, kube.cluster_url.scheme_str() == Some("https")) {
            // With a client certificate beside it, the API server would ignore the token.
            (Some(token), true) => {
                AuthInfo { token: Some((&**token).into()), ..Default::default() }
            }
            (Some(_), false) => bail!("--token is sent only to a server whose address is https://"),
            (None, true) => stored,
            (None, false) => AuthInfo::default(),
        };
        Ok(Self { kube, user, proxy })
    }
}

fn impersonation(stored: &AuthInfo, options: &Options) -> Result<AuthInfo> {
    let groups = Some(options.as_groups.clone()).filter(|groups| !groups.is_empty());
    let user = AuthInfo {
        impersonate: options.as_user.clone().or_else(|| stored.impersonate.clone()),
        impersonate_groups: groups.or_else(|| stored.impersonate_groups.clone()),
        impersonate_uid: stored.impersonate_uid.clone(),
        impersonate_user_extra: stored.impersonate_user_extra.clone(),
        ..Default::default()
    };
    ensure!(
        user.impersonate.is_some() || user.impersonate_groups.as_ref().is_none_or(Vec::is_empty),
        "a group can be impersonated only with a user, whom --as names"
    );
    Ok(user)
}

fn server_url(cluster: &Cluster) -> Result<Uri> {
    let server = cluster.server.as_deref().context("the cluster has no server")?;
    let url =
        if server.contains("://") { server.parse() } else { format!("http://{server}").parse() };
    let url = url.ok().filter(|it: &Uri| matches!(it.scheme_str(), Some("http" | "https")));
    url.context("the cluster's server is not an address such as https://example.com:6443")
}

/// `None` stands for those of the operating system.
fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>> {
    let (data, path) = (&cluster.certificate_authority_data, &cluster.certificate_authority);
    let Some(pem) = read_pem("certificate-authority", data.as_deref(), path.as_deref())? else {
        return Ok(None);
    };
    let all: Vec<_> =
        CertificateDer::pem_slice_iter(&pem).flatten().map(|it| it.to_vec()).collect();
    ensure!(!all.is_empty(), "the certificate-authority holds no PEM certificate");
    Ok(Some(all))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_sent_only_over_tls() {
        let with = |url: &str, token: Option<&str>| {
            let mut kube = Config::new(url.parse().unwrap());
            kube.auth_info.token_file = Some("token".into());
            kube.auth_info.impersonate = Some("ada".into());
            let options = Options { token: token.map(Into::into), ..Default::default() };
            let ClientConfig { kube, user, .. } = ClientConfig::new(kube, None, &options).ok()?;
            assert_eq!(kube.auth_info.impersonate.unwrap(), "ada");
            Some((user.token_file.is_some(), user.token.is_some()))
        };
        assert_eq!(with("https://api", None), Some((true, false)));
        assert_eq!(with("https://api", Some("t")), Some((false, true)));
        assert_eq!(with("http://api", None), Some((false, false)));
        assert_eq!(with("http://api", Some("t")), None);
    }
}
