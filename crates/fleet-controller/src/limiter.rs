//! The limit on unfinished replacements across all fleets.
//!
//! The count is in the Fleets' status, so it outlives the process. This only adds it up, and
//! keeps two fleets from taking the last place at once.

use std::{cell::RefCell, collections::HashMap};

use fleetwright_api_types::FleetRef;

pub(crate) struct ReplacementLimiter {
    limit: usize,
    unfinished: RefCell<HashMap<FleetRef, usize>>,
}

impl ReplacementLimiter {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, unfinished: RefCell::default() }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.unfinished.borrow().values().sum::<usize>() >= self.limit
    }

    /// Notes how many unfinished replacements a Fleet's status holds.
    pub(crate) fn note(&self, key: &FleetRef, count: usize) {
        match count {
            0 => self.unfinished.borrow_mut().remove(key),
            _ => self.unfinished.borrow_mut().insert(key.clone(), count),
        };
    }

    /// Takes a place for a replacement that is about to be recorded, if one is free.
    pub(crate) fn admit(&self, key: &FleetRef) -> bool {
        let free = !self.is_on();
        if free {
            *self.unfinished.borrow_mut().entry(key.clone()).or_default() += 1;
        }
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_place_goes_to_one_fleet_and_is_freed_by_its_status() {
        let key = |name: &str| FleetRef { namespace: "shop".into(), name: name.into() };
        let limiter = ReplacementLimiter::new(2);
        limiter.note(&key("old"), 1);
        assert_eq!(
            [limiter.admit(&key("a")), limiter.admit(&key("b")), limiter.is_on()],
            [true, false, true]
        );
        limiter.note(&key("a"), 0);
        assert!(limiter.admit(&key("b")));
    }
}
