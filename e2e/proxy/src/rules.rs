//! Rules that pick requests out and decide their fate.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::Call;

const PATIENCE: Duration = Duration::from_secs(240);

/// What goes wrong with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It is answered with this status, and not carried out.
    Status(u16),
    /// It is carried out, and answered with a 504 all the same.
    LostAnswer,
    /// It is neither carried out nor answered.
    Timeout,
}

#[derive(Clone)]
pub(crate) enum Effect {
    Trouble(Trouble),
    /// Delayed until the token is cancelled.
    Hold(CancellationToken),
    /// Carried out, and then the caller is cut off before it hears the answer.
    LastWrite,
}

pub(crate) struct Rule {
    matches: Box<dyn FnMut(&Call) -> bool + Send>,
    effect: Effect,
    limit: usize,
    hits: watch::Sender<Vec<Call>>,
    in_force: Arc<Mutex<bool>>,
}

impl Rule {
    pub(crate) fn new(
        effect: Effect,
        limit: usize,
        matches: impl FnMut(&Call) -> bool + Send + 'static,
    ) -> (Self, Injection) {
        let hits = watch::Sender::new(Vec::new());
        let in_force = Arc::new(Mutex::new(true));
        let injection = Injection { hits: hits.subscribe(), in_force: in_force.clone() };
        (Self { matches: Box::new(matches), effect, limit, hits, in_force }, injection)
    }

    pub(crate) fn claim(&mut self, call: &Call) -> Option<Effect> {
        let in_force = self.in_force.lock().unwrap_or_else(PoisonError::into_inner);
        let live = *in_force && !self.hits.is_closed() && self.hits.borrow().len() < self.limit;
        (live && (self.matches)(call)).then(|| {
            self.hits.send_modify(|hits| hits.push(call.clone()));
            self.effect.clone()
        })
    }
}

/// A rule in force. Dropping it withdraws the rule.
#[must_use = "dropping an injection withdraws it"]
pub struct Injection {
    hits: watch::Receiver<Vec<Call>>,
    in_force: Arc<Mutex<bool>>,
}

impl Injection {
    /// How many requests it has caught.
    pub fn hits(&self) -> usize {
        self.hits.borrow().len()
    }

    /// Catches no further request, and returns how many it has caught.
    pub fn withdraw(&self) -> usize {
        *self.in_force.lock().unwrap_or_else(PoisonError::into_inner) = false;
        self.hits()
    }

    /// Waits until it has caught `count` requests, and returns the last of those.
    pub async fn caught(&self, count: usize) -> Result<Call> {
        let mut hits = self.hits.clone();
        let hits = tokio::time::timeout(PATIENCE, hits.wait_for(|hits| hits.len() >= count))
            .await
            .with_context(|| format!("only {} of {count} expected requests came", self.hits()))??;
        hits.iter().take(count).next_back().cloned().context("the count must be at least 1")
    }
}

/// A trap for one request, which waits until this is released or dropped.
#[must_use = "dropping a hold releases it"]
pub struct Held {
    pub(crate) injection: Injection,
    pub(crate) _release: DropGuard,
}

impl Held {
    /// Waits until the request has come.
    pub async fn arrived(&self) -> Result<Call> {
        self.injection.caught(1).await
    }

    /// Lets the request through.
    pub fn release(self) {}
}
