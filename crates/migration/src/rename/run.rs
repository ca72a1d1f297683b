//! What lasts from one pass over a Migration to the next.

use std::{cell::RefCell, collections::HashSet};

use fleetwright_api_types::MigrationSpec;
use fleetwright_client::GuardedClient;
use kube::core::Selector;

use super::{transfer::Stage, validate};
use crate::{Caller, Error, FieldRules, Hold, rules::HeldControllers};

/// Where a pass takes the objects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    /// To the new Kind. The sources stay.
    Migrate,
    /// Back to the old Kind. The targets that were made go.
    Revert,
    /// The migrated sources go.
    Finish {
        /// The finalizers that may be taken off them.
        finalizers: Vec<String>,
    },
}

/// A write that a run has made to a child, by the UIDs of the child and its two owners.
pub(super) type Written = ([String; 3], Stage);

/// One run of a Migration.
pub struct Rename {
    /// What it runs.
    pub spec: MigrationSpec,
    /// Whatever comes of a pass, controllers may be held until this is released.
    pub hold: Hold,
    pub(super) rules: FieldRules,
    pub(super) selector: Selector,
    pub(super) client: GuardedClient,
    pub(super) written: RefCell<HashSet<Written>>,
}

impl Rename {
    /// Checks all that can be checked without a cluster.
    pub fn new(
        client: GuardedClient,
        caller: Caller,
        name: &str,
        spec: MigrationSpec,
    ) -> Result<Self, Error> {
        let (rules, selector) = validate::parse(&spec)?;
        let (deployments, timeout) = (spec.hold_controllers().into(), spec.hold_timeout);
        let mut hold =
            Hold::new(client.clone(), caller, name, &HeldControllers { deployments, timeout });
        hold.account = spec.service_account_name.clone().filter(|_| caller == Caller::Operator);
        Ok(Self { spec, hold, rules, selector, client, written: RefCell::default() })
    }
}
