//! The token and the client certificate of a kubeconfig's user.

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::AuthInfo;
use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;

use crate::{
    exec,
    file::{read_pem, read_text},
};

/// The kubelet replaces a Pod's token well before it ends.
const REREAD_AFTER: SignedDuration = SignedDuration::from_mins(1);
/// A request must not set out with credentials that end on its way.
const RENEW_AHEAD: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) certificate: Option<ClientCertificate>,
    renewal: Renewal,
}

#[derive(Clone, Copy, Default)]
enum Renewal {
    #[default]
    Never,
    Reread(Timestamp),
    RunPlugin(Timestamp),
}

/// A certificate's chain and its key, as PEM.
#[derive(Clone, PartialEq)]
pub(crate) struct ClientCertificate {
    chain: Vec<u8>,
    key: Vec<u8>,
}

impl Credentials {
    /// As in kubectl, the plugin runs only for a user who has no other credentials.
    pub(crate) async fn of(user: &AuthInfo, now: Timestamp) -> Result<Self> {
        let (authorization, certificate) = (authorization(user)?, ClientCertificate::of(user)?);
        let Some(plugin) =
            user.exec.as_ref().filter(|_| authorization.is_none() && certificate.is_none())
        else {
            return Ok(Self {
                authorization,
                certificate,
                renewal: Renewal::Reread(now + REREAD_AFTER),
            });
        };
        let status = exec::run(plugin).await?;
        let (chain, key) = (status.client_certificate_data.into(), status.client_key_data.into());
        Ok(Self {
            authorization: (!status.token.is_empty()).then(|| bearer(&status.token)).transpose()?,
            certificate: Some(ClientCertificate { chain, key }).filter(|it| !it.chain.is_empty()),
            renewal: status.expiration_timestamp.map_or(Renewal::Never, Renewal::RunPlugin),
        })
    }

    /// The credentials that take over from these, if it is time.
    pub(crate) async fn renewed(&self, user: &AuthInfo, now: Timestamp) -> Result<Option<Self>> {
        match self.renewal {
            // A file may be missing or half written just now. What it held before may still do.
            Renewal::Reread(due) if now >= due => Ok(Self::of(user, now).await.ok()),
            Renewal::RunPlugin(end) if now + RENEW_AHEAD >= end => {
                Self::of(user, now).await.map(Some)
            }
            Renewal::Never | Renewal::Reread(_) | Renewal::RunPlugin(_) => Ok(None),
        }
    }
}

/// kube's own layer keeps the line break at the end of a token file, and panics on one in a token.
fn authorization(user: &AuthInfo) -> Result<Option<HeaderValue>> {
    let from_file = user.token_file.as_ref().map(|path| {
        let token = read_text(path).map_err(Into::into).and_then(|text| bearer(&text));
        token.with_context(|| format!("cannot use the tokenFile {path}"))
    });
    let header = match (from_file, &user.token, &user.auth_provider, &user.username) {
        (Some(Ok(header)), ..) => header,
        (_, Some(token), ..) => bearer(token.expose_secret())?,
        (Some(Err(error)), ..) => return Err(error),
        (_, _, Some(provider), _) => match provider.config.get("id-token") {
            Some(token) if provider.name == "oidc" => bearer(token)?,
            _ => bail!("the auth-provider {} has no id-token; use an exec plugin", provider.name),
        },
        (.., Some(name)) => {
            let password = user.password.as_ref().map_or("", |it| it.expose_secret());
            header("Basic", &BASE64_STANDARD.encode(format!("{name}:{password}")))?
        }
        (None, None, None, None) => return Ok(None),
    };
    Ok(Some(header))
}

fn bearer(token: &str) -> Result<HeaderValue> {
    ensure!(!token.trim().is_empty(), "the token is empty");
    header("Bearer", token.trim())
}

fn header(scheme: &str, secret: &str) -> Result<HeaderValue> {
    let header = HeaderValue::try_from(format!("{scheme} {secret}")).ok();
    let mut header = header.context("the token has a line break or a control character in it")?;
    header.set_sensitive(true);
    Ok(header)
}

impl ClientCertificate {
    fn of(user: &AuthInfo) -> Result<Option<Self>> {
        let (data, path) = (&user.client_certificate_data, &user.client_certificate);
        let Some(chain) = read_pem("client-certificate", data.as_deref(), path.as_deref())? else {
            return Ok(None);
        };
        let data = user.client_key_data.as_ref().map(|it| it.expose_secret());
        let key = read_pem("client-key", data, user.client_key.as_deref())?;
        Ok(Some(Self { chain, key: key.context("the client-certificate has no client-key")? }))
    }

    /// rustls refuses to load an X.509 v1 certificate, which `openssl x509 -req` long made by
    /// default. It parses ours only to compare it with the key. Judging it is the server's job.
    pub(crate) fn resolver(&self, provider: &CryptoProvider) -> Result<SingleCertAndKey> {
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&self.chain).flatten().collect();
        ensure!(!chain.is_empty(), "the client certificate is not in PEM form");
        let key = PrivateKeyDer::from_pem_slice(&self.key).ok();
        let key = key.context("the client key is not in PEM form, or has a passphrase")?;
        let key = provider.key_provider.load_private_key(key).ok().context(
            "the client key is not RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519",
        )?;
        let certified = CertifiedKey::new(chain, key);
        ensure!(
            certified.keys_match() != Err(rustls::InconsistentKeys::KeyMismatch.into()),
            "the client key does not belong to the client certificate"
        );
        Ok(certified.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    fn user(fields: Value) -> AuthInfo {
        serde_json::from_value(fields).unwrap()
    }

    async fn renewed_after(
        seconds: i64,
        credentials: &Credentials,
        user: &AuthInfo,
    ) -> Option<HeaderValue> {
        let now = START + SignedDuration::from_secs(seconds);
        credentials.renewed(user, now).await.unwrap()?.authorization
    }

    #[tokio::test]
    async fn a_token_file_is_read_again_and_its_last_token_outlives_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let user = user(json!({"tokenFile": file.path()}));
        std::fs::write(&file, "\u{feff}one\r\n").unwrap();
        let first = Credentials::of(&user, START).await.unwrap();
        assert_eq!(first.authorization.as_ref().unwrap(), "Bearer one");

        std::fs::write(&file, "two\n").unwrap();
        assert_eq!(renewed_after(59, &first, &user).await, None);
        assert_eq!(renewed_after(60, &first, &user).await.unwrap(), "Bearer two");
        drop(file);
        assert_eq!(renewed_after(60, &first, &user).await, None);
    }

    #[tokio::test]
    async fn a_plugin_runs_again_just_before_its_token_ends() {
        let status =
            json!({"status": {"token": "t", "expirationTimestamp": "1970-01-01T01:00:00Z"}});
        let user = user(json!({"exec": {"command": "echo", "args": [status.to_string()]}}));
        let first = Credentials::of(&user, START).await.unwrap();
        assert_eq!(renewed_after(3589, &first, &user).await, None);
        assert_eq!(renewed_after(3590, &first, &user).await.unwrap(), "Bearer t");
    }

    #[tokio::test]
    async fn an_error_names_the_cause_and_no_secret() {
        let plugin = |script| json!({"exec": {"command": "sh", "args": ["-c", script]}});
        for (fields, says) in [
            (json!({"token": "s3cret\ns3cret"}), "line break"),
            (json!({"tokenFile": "/dev/null"}), "tokenFile /dev/null: the token is empty"),
            (json!({"client-certificate-data": "s3cret!"}), "is not base64"),
            (json!({"client-certificate": "/dev/null"}), "has no client-key"),
            (json!({"auth-provider": {"name": "gcp"}}), "use an exec plugin"),
            (json!({"exec": {"command": "/absent", "installHint": "Get it"}}), "Get it"),
            (plugin("echo s3cret; exit 3"), "plugin sh failed"),
            (plugin("echo s3cret"), "printed no ExecCredential"),
        ] {
            let error = format!("{:#}", Credentials::of(&user(fields), START).await.err().unwrap());
            assert!(error.contains(says) && !error.contains("s3cret"), "{error}");
        }
    }
}
