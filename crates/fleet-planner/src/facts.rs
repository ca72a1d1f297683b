//! What the planners are given.

use std::collections::BTreeMap;

use fleetwright_api_types::Reservation;
use fleetwright_fleet_state::Clock;

use crate::{
    ActionKind, Answers, Config, Problem,
    view::{Companions, Observed, Surroundings},
};

/// All that a decision rests on.
pub struct Facts<'a> {
    pub observed: &'a Observed,
    pub companions: Companions,
    pub surroundings: Surroundings,
    /// The reservations that [`crate::bucket::concerns`] the fleet.
    pub reservations: Vec<Reservation>,
    pub answers: &'a Answers,
    pub at_replacement_limit: bool,
    /// Problems of the operator as a whole.
    pub problems: Vec<Problem>,
    /// The kinds of action that are over for this reconcile, and the problem of each that failed.
    pub tried: &'a BTreeMap<ActionKind, Option<Problem>>,
    pub config: &'a Config,
    pub clock: &'a Clock,
}
