//! The files that the cases name.

use std::{fs, net::SocketAddr, path::PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use fleetwright_e2e::prelude::*;
use rcgen::{KeyPair, SigningKey};
use tokio_rustls::rustls::pki_types::{CertificateDer, pem::PemObject};

use crate::cli::guest_token;

pub(super) struct Files {
    /// Just below the cluster's own folder, which has its certificates.
    pub(super) folder: PathBuf,
    pub(super) server: SocketAddr,
    pub(super) token: String,
}

impl Files {
    pub(super) async fn write(t: &TestContext) -> Result<Self> {
        let read = |name: &str| fs::read_to_string(t.folder().join(name));
        let (token, v1) = (guest_token(t).await?, as_v1(&read("admin.crt")?, &read("ca.key")?)?);
        let credential = |status: Value| {
            let version = "client.authentication.k8s.io/v1";
            json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string()
        };
        let folder = t.folder().join(format!("{}-connecting", t.namespace));
        fs::create_dir_all(folder.join("more"))?;
        for (name, text) in [
            ("empty", ""),
            ("unset.yaml", "apiVersion: v1\nkind: Config\ncurrent-context: \"\"\nusers: null\n"),
            ("broken.yaml", "token: s3cret: x\n"),
            ("more/user.yaml", "users: [{name: test, user: {tokenFile: ../token}}]\n"),
            ("token", &format!("{token}\r\n")),
            ("token.json", &credential(json!({"token": token}))),
            ("v1.crt", &v1),
            (
                "v1.json",
                &credential(
                    json!({"clientCertificateData": v1, "clientKeyData": read("admin.key")?}),
                ),
            ),
        ] {
            fs::write(folder.join(name), text)?;
        }
        let admin: Value = serde_json::from_slice(&fs::read(t.kubeconfig())?)?;
        let server = admin["clusters"][0]["cluster"]["server"].as_str().context("no server")?;
        Ok(Self { folder, server: server.trim_start_matches("https://").parse()?, token })
    }
}

/// Signs a certificate again without its version and extensions, which makes it X.509 v1.
fn as_v1(certificate: &str, authority_key: &str) -> Result<String> {
    let fields = |der: &[u8]| {
        let all = yasna::parse_der(der, |it| it.collect_sequence_of(|field| field.read_der()));
        all.ok().context("the certificate is unreadable")
    };
    let parts = fields(&CertificateDer::from_pem_slice(certificate.as_bytes())?)?;
    let serial_to_key = fields(&parts[0])?[1..7].concat();
    let body =
        yasna::construct_der(|it| it.write_sequence(|it| it.next().write_der(&serial_to_key)));
    let signature = KeyPair::from_pem(authority_key)?.sign(&body)?;
    let der = yasna::construct_der(|it| {
        it.write_sequence(|it| {
            it.next().write_der(&body);
            it.next().write_der(&parts[1]);
            it.next().write_bitvec_bytes(&signature, signature.len() * 8);
        })
    });
    let text = BASE64_STANDARD.encode(der);
    Ok(format!("-----BEGIN CERTIFICATE-----\n{text}\n-----END CERTIFICATE-----\n"))
}
