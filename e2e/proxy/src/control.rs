//! The handle through which a test reads the record and causes trouble.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use kube::{Client, Config};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::rules::{Effect, Rule};
use crate::{Call, Held, Injection, Trouble, server};

/// Judges a write just before it is forwarded, and returns any objection.
pub type Inspector = Box<dyn Fn(Call) -> BoxFuture<'static, Option<String>> + Send + Sync>;

type Logs = Box<dyn Fn(&Call) -> BoxStream<'static, String> + Send>;

pub(crate) struct Shared {
    pub(crate) upstream: Client,
    pub(crate) inspector: Inspector,
    state: Mutex<State>,
}

impl Shared {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) calls: Vec<Call>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) violations: Vec<String>,
    pub(crate) refusable: Vec<String>,
    pub(crate) logs: Option<Logs>,
    pub(crate) cut_off: bool,
    /// Requests that were held for long. Each token is cancelled once its request is answered.
    pub(crate) overdue: Vec<(Call, CancellationToken)>,
    /// Each token ends or silences what is open now, and is then replaced by a fresh one.
    pub(crate) close_connections: CancellationToken,
    pub(crate) end_watches: CancellationToken,
    pub(crate) silence_watches: CancellationToken,
}

impl State {
    pub(crate) fn cut_off(&mut self) {
        self.cut_off = true;
        std::mem::take(&mut self.close_connections).cancel();
    }
}

/// A running proxy. It stops when dropped.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    _server: JoinSet<()>,
}

impl Proxy {
    /// Serves plain HTTP on a free loopback port, and forwards as the account in `upstream`.
    pub async fn start(mut upstream: Config, inspector: Inspector) -> Result<Self> {
        upstream.default_retry = false;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        let upstream = Client::try_from(upstream)?;
        let shared = Arc::new(Shared { upstream, inspector, state: Mutex::default() });
        let mut server = JoinSet::new();
        server.spawn(server::serve(listener, shared.clone()));
        Ok(Self { address, shared, _server: server })
    }

    /// Answers each request for a Pod's log with these lines, where no kubelet would.
    pub fn serve_logs(&self, lines: impl Fn(&Call) -> BoxStream<'static, String> + Send + 'static) {
        self.shared.state().logs = Some(Box::new(lines));
    }

    /// Where to send requests.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far, in order of arrival, but for those on a Lease.
    pub fn calls(&self) -> Vec<Call> {
        self.calls_that(|call| !call.is_on_lease())
    }

    /// Every request on a Lease so far.
    pub fn lease_calls(&self) -> Vec<Call> {
        self.calls_that(Call::is_on_lease)
    }

    /// Every write so far, whatever its answer.
    pub fn writes(&self) -> Vec<Call> {
        self.calls_that(Call::is_write)
    }

    fn calls_that(&self, matches: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.shared.state().calls.iter().filter(|call| matches(call)).cloned().collect()
    }

    /// Takes the API server's 403s and the inspector's objections to writes that succeeded.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.state().violations)
    }

    /// From now on, a 403 on this resource is no violation.
    pub fn expect_refusals(&self, resource: &str) {
        self.shared.state().refusable.push(resource.to_owned());
    }

    /// Troubles the next `times` requests that match.
    pub fn inject(
        &self,
        trouble: Trouble,
        times: usize,
        matches: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> Injection {
        self.add(Effect::Trouble(trouble), times, matches)
    }

    /// Keeps the next request that matches from the API server, so that a test can get in first.
    pub fn hold(&self, matches: impl FnMut(&Call) -> bool + Send + 'static) -> Held {
        let release = CancellationToken::new();
        let injection = self.add(Effect::Hold(release.clone()), 1, matches);
        Held { injection, _release: release.drop_guard() }
    }

    /// Carries out the `nth` write from now, counted from 1, and lets nothing through after it, not
    /// even its answer. To the cluster, the caller died at that instant.
    pub fn cut_off_after_write(&self, nth: usize) -> Injection {
        self.cut_off_after(nth, Call::is_write)
    }

    /// Like [`Self::cut_off_after_write`], counting only the requests that match.
    pub fn cut_off_after(
        &self,
        nth: usize,
        matches: impl Fn(&Call) -> bool + Send + 'static,
    ) -> Injection {
        let mut seen = 0;
        self.add(Effect::LastWrite, 1, move |call| {
            seen += usize::from(matches(call));
            seen == nth
        })
    }

    /// Closes every connection, and each new one, until [`Self::reconnect`].
    pub fn cut_off(&self) {
        self.shared.state().cut_off();
    }

    /// Lets requests through again.
    pub fn reconnect(&self) {
        self.shared.state().cut_off = false;
    }

    /// Ends the watches that are open now, stalled ones too.
    pub fn drop_watches(&self) {
        std::mem::take(&mut self.shared.state().end_watches).cancel();
    }

    /// The watches that are open now stay open, and deliver nothing more.
    pub fn stall_watches(&self) {
        std::mem::take(&mut self.shared.state().silence_watches).cancel();
    }

    fn add(
        &self,
        effect: Effect,
        limit: usize,
        matches: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> Injection {
        let (rule, injection) = Rule::new(effect, limit, matches);
        self.shared.state().rules.push(rule);
        injection
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut_off();
    }
}
