//! Answers at the gate for simulated members, on their loopback addresses.

use std::future::pending;
use std::sync::Arc;

use fleetwright_e2e::prelude::*;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

pub(super) const PATH: &str = "/state";

/// What a member does when asked.
#[derive(Clone, Debug)]
pub(super) enum Reply {
    /// It sends these bytes, and hangs up.
    Whole(String),
    /// It sends these bytes, and keeps the connection open.
    Unfinished(String),
    /// It waits until it is given another reply.
    Later,
}

impl Reply {
    pub(super) fn new(code: u16, body: &str) -> Self {
        Self::Whole(format!("HTTP/1.1 {code} \r\nContent-Length: {}\r\n\r\n{body}", body.len()))
    }

    pub(super) fn open() -> Self {
        Self::new(200, r#"{"restoring": 0}"#)
    }

    pub(super) fn closed() -> Self {
        Self::new(503, "")
    }
}

#[derive(Default)]
struct Member {
    /// Open, if none is set.
    reply: watch::Sender<Option<Reply>>,
    paths: watch::Sender<Vec<String>>,
}

/// One server for each of a fleet's first three members. Any path but [`PATH`] is open.
pub(super) struct Gates {
    port: u16,
    members: Vec<Arc<Member>>,
    _servers: JoinSet<()>,
}

impl Gates {
    pub(super) async fn start(fleet: &Fleet<'_>) -> Result<Self> {
        Self::start_with(fleet, None).await
    }

    pub(super) async fn start_with(fleet: &Fleet<'_>, tls: Option<TlsAcceptor>) -> Result<Self> {
        let (mut port, mut members, mut servers) = (0, Vec::new(), JoinSet::new());
        for ordinal in 0..3 {
            let listener = TcpListener::bind((fleet.address(ordinal), port)).await?;
            port = listener.local_addr()?.port();
            let member = Arc::<Member>::default();
            servers.spawn(serve(listener, member.clone(), tls.clone()));
            members.push(member);
        }
        Ok(Self { port, members, _servers: servers })
    }

    /// The part of a Fleet's spec that points at these servers.
    pub(super) fn spec(&self) -> Value {
        json!({"gate": {"port": self.port, "path": PATH}})
    }

    pub(super) fn set(&self, ordinal: usize, reply: Reply) {
        self.members[ordinal].reply.send_replace(Some(reply));
    }

    /// The paths that a member has been asked for.
    pub(super) fn asked(&self, ordinal: usize) -> Vec<String> {
        self.members[ordinal].paths.borrow().clone()
    }
}

async fn serve(listener: TcpListener, member: Arc<Member>, tls: Option<TlsAcceptor>) {
    let mut exchanges = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        let (member, tls) = (member.clone(), tls.clone());
        exchanges.spawn(async move {
            match tls {
                Some(tls) => answer(tls.accept(socket).await?, member).await,
                None => answer(socket, member).await,
            }
        });
    }
}

async fn answer(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    member: Arc<Member>,
) -> Result<()> {
    let path = read_path(&mut socket).await?;
    member.paths.send_modify(|paths| paths.push(path.clone()));
    let mut replies = member.reply.subscribe();
    let reply = replies.wait_for(|reply| !matches!(reply, Some(Reply::Later))).await?.clone();
    let reply = reply.filter(|_| path == PATH).unwrap_or_else(Reply::open);
    if let Reply::Whole(text) | Reply::Unfinished(text) = &reply {
        socket.write_all(text.as_bytes()).await?;
        socket.flush().await?;
    }
    match reply {
        Reply::Unfinished(_) => pending().await,
        _ => Ok(()),
    }
}

async fn read_path(socket: impl AsyncRead + Unpin) -> Result<String> {
    let mut lines = BufReader::new(socket).lines();
    let request = lines.next_line().await?.context("no request")?;
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    Ok(request.split(' ').nth(1).context("no path")?.to_owned())
}
