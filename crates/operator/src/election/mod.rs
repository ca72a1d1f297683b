//! Leader election on one Lease.
//!
//! A term is counted from before a renewal was sent, and others count from after they saw it. So
//! a leader stops before its lease can pass on, whatever the network and the wall clocks do.
//!
//! The Lease also tells the command line and other installs that this operator runs, so it is
//! renewed without an election too.

mod fence;
mod lease;
mod rules;
mod term;

use std::sync::Arc;

use fleetwright_client::retry_on_conflict;
use fleetwright_metrics::Metrics;
use fleetwright_ownership::{Error, Failure};
use k8s_openapi::api::coordination::v1::Lease;
use kube::Client;
use tokio::time::{Instant, sleep_until};

pub(crate) use self::lease::Leases;
use self::{
    fence::fenced,
    rules::{Candidate, Move, PERIOD, TERM},
    term::Term,
};

pub(crate) struct Elector {
    client: Client,
    leases: Leases,
    term: Term,
    metrics: Arc<Metrics>,
}

/// What the campaign keeps between two looks at the Lease.
#[derive(Default)]
struct Campaign {
    candidate: Candidate,
    /// Whether the work waits for the Lease.
    elects: bool,
    /// The Lease as we last wrote it, which saves a leader the read.
    written: Option<Lease>,
    /// The last line logged, so that a lasting state is logged once.
    said: Option<String>,
}

impl Elector {
    pub(crate) fn new(client: Client, leases: Leases, metrics: Arc<Metrics>) -> Self {
        Self { leases, term: Term::default(), client, metrics }
    }

    /// Starts `lead` afresh for each term, with a client that can write only during it.
    pub(crate) async fn run(&self, lead: impl AsyncFn(Client)) {
        let campaign = Campaign { elects: true, ..Campaign::default() };
        tokio::join!(self.serve_terms(lead), self.campaign(campaign));
    }

    /// Holds the Lease whenever no other does, for an operator that acts without it.
    pub(crate) async fn announce(&self) {
        self.campaign(Campaign { candidate: Candidate::unelected(), ..Campaign::default() }).await;
    }

    /// Lets a standby take over at once. Call it after the future of [`Self::run`] is dropped.
    pub(crate) async fn resign(&self) {
        if !self.term.is_running() {
            return;
        }
        self.term.set_end(None);
        // A renewal that was under way may land after the read.
        match retry_on_conflict(2, async |_| self.leases.release().await).await {
            Ok(true) => tracing::info!("released the lease"),
            Ok(false) => {}
            Err(error) => tracing::warn!("{error}; a standby takes over when the lease expires"),
        }
    }

    async fn serve_terms(&self, lead: impl AsyncFn(Client)) {
        loop {
            self.term.begun().await;
            tracing::info!(identity = self.leases.identity, "leading");
            self.metrics.set_leader(true);
            tokio::select! {
                biased;
                () = self.term.ended() => {}
                () = lead(fenced(self.client.clone(), self.term.clone())) => {}
            }
            self.metrics.set_leader(false);
            tracing::warn!("lost the lease; all reconciling has stopped");
        }
    }

    async fn campaign(&self, mut campaign: Campaign) {
        loop {
            let next = Instant::now() + PERIOD;
            let next = match self.contend(&mut campaign).await {
                Ok(Move::WaitUntil(free)) => next.min(free),
                Ok(Move::Claim) | Err(Error { failure: Failure::Stale, .. }) => next,
                Err(error) => {
                    if let Some(line) =
                        campaign.unless_repeated(self.explain(&error, campaign.elects))
                    {
                        tracing::warn!("{line}");
                    }
                    next
                }
            };
            sleep_until(next).await;
        }
    }

    async fn contend(&self, campaign: &mut Campaign) -> Result<Move, Error> {
        let lease = match campaign.written.take() {
            None => self.leases.read().await?,
            written => written,
        };
        let now = Instant::now();
        let chosen = campaign.candidate.see(lease.as_ref().map(|it| self.leases.record(it)), now);
        if chosen == Move::Claim {
            campaign.written = Some(self.leases.claim(lease).await?);
            campaign.said = None;
            self.term.set_end(Some(now + TERM));
        } else if !campaign.elects {
            self.term.set_end(None);
        } else {
            self.term.set_end(None);
            self.metrics.set_ready();
            let leader = lease.as_ref().and_then(lease::holder);
            if let Some(line) =
                leader.and_then(|it| campaign.unless_repeated(format!("standing by for {it}")))
            {
                tracing::info!("{line}");
            }
        }
        Ok(chosen)
    }

    fn explain(&self, error: &Error, elects: bool) -> String {
        match error.failure {
            Failure::Denied(_) if !elects => format!(
                "{error}. Work goes on, but the command line cannot tell that this operator runs. \
                 Grant get, create and update on leases.coordination.k8s.io in the namespace {}",
                self.leases.namespace
            ),
            Failure::Denied(_) => format!(
                "{error}. Nothing is reconciled without the lease. Grant get, create and update on \
                 leases.coordination.k8s.io in the namespace {}, or run a single replica with \
                 --leader-election=false",
                self.leases.namespace
            ),
            _ => format!("{error}; trying again"),
        }
    }
}

impl Campaign {
    fn unless_repeated(&mut self, line: String) -> Option<String> {
        (self.said.replace(line.clone()).as_ref() != Some(&line)).then_some(line)
    }
}
