//! Whether a watch follows the cluster.

use std::{cell::RefCell, sync::Arc};

use fleetwright_metrics::Metrics;
use fleetwright_ownership::Error;

/// How far a store can be believed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Its first list has not ended.
    Pending,
    /// It follows the cluster.
    Complete,
    /// Its watch lacks a permission or a CRD.
    Refused(Error),
}

impl Coverage {
    /// Why its watch is refused, if it is.
    pub fn refusal(self) -> Option<Error> {
        if let Self::Refused(error) = self { Some(error) } else { None }
    }
}

/// Of the watch of one kind in one namespace or in all, for as long as that runs.
pub(super) struct Status {
    pub(super) kind: String,
    pub(super) namespace: Option<String>,
    pub(super) optional: bool,
    pub(super) coverage: RefCell<Coverage>,
    pub(super) metrics: Arc<Metrics>,
}

impl Status {
    pub(super) fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }

    pub(super) fn refusal(&self) -> Option<Error> {
        self.coverage.borrow().clone().refusal()
    }

    /// Returns whether that is a change.
    pub(super) fn set(&self, coverage: Coverage) -> bool {
        let count = |it: &Coverage| i64::from(matches!(it, Coverage::Refused(_)));
        let old = self.coverage.replace(coverage.clone());
        self.metrics.add_refused_watches(count(&coverage) - count(&old));
        old != coverage
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.set(Coverage::Pending);
    }
}
