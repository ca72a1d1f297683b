//! Whether the members that stay can carry the load of one that leaves.

use fleetwright_api_types::Spread;
use fleetwright_fleet_state::NoRoom;

use crate::{Facts, Load};

/// Loads are written in decimals, whose sums a computer gets only nearly right.
const ROUNDING: f64 = 1e-9;

impl Facts<'_> {
    /// Waits until one member may be scaled in.
    pub fn room(&self) -> Result<(), NoRoom> {
        let leaving = if self.last_leaves { self.loads.len().saturating_sub(1) } else { 0 };
        // A ReplicaSet too removes a member that is down first.
        if self.loads[leaving..].contains(&Load::Down) {
            return Ok(());
        }
        if self.loads.contains(&Load::Unknown) {
            return Err(NoRoom::LoadUnknown);
        }
        if !(leaving..self.loads.len()).all(|index| self.others_can_carry(index)) {
            return Err(NoRoom::Overload);
        }
        if self.has_settled() { Ok(()) } else { Err(NoRoom::Settling) }
    }

    fn others_can_carry(&self, leaving: usize) -> bool {
        let others = self.loads.iter().enumerate().filter(|(index, _)| *index != leaving);
        let others = others.filter_map(|(_, load)| load.number());
        let own = self.loads[leaving].number().unwrap_or_default();
        let share = match self.spec.spread.unwrap_or_default() {
            Spread::Even => own / others.clone().count() as f64,
            Spread::OneMember => own,
        };
        others.reduce(f64::max).is_some_and(|most| most + share <= self.spec.max_load() + ROUNDING)
    }
}
