//! A proxy on loopback that speaks HTTP, HTTPS and SOCKS5, and leads only to the API server.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    path::Path,
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::CryptoProvider,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

/// The first bytes of the protocols that are not plain HTTP.
const SOCKS: u8 = 5;
const TLS: u8 = 22;

pub(super) struct Tunnel {
    pub(super) address: SocketAddr,
    relay: Arc<Relay>,
    _server: JoinSet<()>,
}

struct Relay {
    server: SocketAddr,
    tls: TlsAcceptor,
    visits: Mutex<BTreeSet<String>>,
}

impl Tunnel {
    /// For HTTPS it borrows the API server's certificate from the cluster's folder.
    pub(super) async fn start(folder: &Path, server: SocketAddr) -> Result<Self> {
        let provider = CryptoProvider::get_default().context("kube has chosen no provider")?;
        let tls = ServerConfig::builder_with_provider(provider.clone());
        let tls =
            tls.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(
                vec![CertificateDer::from_pem_file(folder.join("server.crt"))?],
                PrivateKeyDer::from_pem_file(folder.join("server.key"))?,
            )?;
        let relay = Arc::new(Relay { server, tls: Arc::new(tls).into(), visits: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (address, shared, mut tasks) = (listener.local_addr()?, relay.clone(), JoinSet::new());
        tasks.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().serve(client));
            }
        });
        Ok(Self { address, relay, _server: tasks })
    }

    /// Each protocol that was used since the last call, with the login if there was one.
    pub(super) fn take_visits(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.relay.visits.lock().unwrap())
    }
}

impl Relay {
    async fn serve(self: Arc<Self>, client: TcpStream) -> Result<()> {
        let mut first = [0];
        client.peek(&mut first).await?;
        match first {
            [SOCKS] => self.socks(client).await,
            [TLS] => self.connect("https", self.tls.accept(client).await?).await,
            _ => self.connect("http", client).await,
        }
    }

    async fn connect(
        &self,
        protocol: &str,
        mut client: impl AsyncRead + AsyncWrite + Unpin,
    ) -> Result<()> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(client.read_u8().await?.into());
        }
        let target = head.strip_prefix("CONNECT ").and_then(|it| it.split_once(' '));
        let port = target.and_then(|(it, _)| it.rsplit(':').next()).context("it is no CONNECT")?;
        let login = head.lines().find_map(|it| it.strip_prefix("Proxy-Authorization: Basic "));
        let login = String::from_utf8(BASE64_STANDARD.decode(login.unwrap_or_default())?)?;
        if self.admit(protocol, &login, port.parse()?).is_err() {
            return Ok(client
                .write_all(b"HTTP/1.1 407 Login\r\nContent-Length: 0\r\n\r\n")
                .await?);
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        self.forward(client).await
    }

    /// RFC 1928, with the login of RFC 1929.
    async fn socks(&self, mut client: TcpStream) -> Result<()> {
        const PASSWORD: u8 = 2;
        const IPV4: u8 = 1;
        client.read_u8().await?;
        let has_login = read_counted(&mut client).await?.contains(&PASSWORD);
        client.write_all(&[SOCKS, if has_login { PASSWORD } else { 0 }]).await?;
        let mut login = Vec::new();
        if has_login {
            client.read_u8().await?;
            login =
                [read_counted(&mut client).await?, read_counted(&mut client).await?].join(&b':');
            client.write_all(&[1, 0]).await?;
        }
        ensure!(client.read_u32().await?.to_be_bytes() == [SOCKS, 1, 0, IPV4]);
        let (_address, port) = (client.read_u32().await?, client.read_u16().await?);
        self.admit("socks5", &String::from_utf8(login)?, port)?;
        client.write_all(&[SOCKS, 0, 0, IPV4, 0, 0, 0, 0, 0, 0]).await?;
        self.forward(client).await
    }

    /// Only ada has an account, and nobody needs one.
    fn admit(&self, protocol: &str, login: &str, port: u16) -> Result<()> {
        self.visits.lock().unwrap().insert(format!("{protocol} {login}").trim().into());
        ensure!(port == self.server.port() && (login.is_empty() || login.starts_with("ada:")));
        Ok(())
    }

    async fn forward(&self, mut client: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        copy_bidirectional(&mut client, &mut TcpStream::connect(self.server).await?).await?;
        Ok(())
    }
}

async fn read_counted(client: &mut TcpStream) -> Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
