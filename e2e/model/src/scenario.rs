//! Explores every order of moves that a budget allows.

use stateright::{Checker, HasDiscoveries, Model, Property};

use crate::{Calm, Change, Cluster, Fault, Move, Operator, Setup};

/// How much more may go wrong.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Budget {
    /// Faults of members.
    pub faults: u8,
    /// Changes by people.
    pub changes: u8,
    /// Late writes, kills inside a restart, and long absences of the operator.
    pub mishaps: u8,
    /// Hooks that fail, are cut off or run twice.
    pub hook_mishaps: u8,
}

/// A state that must be reached, so that the check is known to have looked there.
pub type Sight = (&'static str, fn(&Scenario, &(Cluster, Budget)) -> bool);

/// A fleet of three, and what may happen to it.
#[derive(Default)]
pub struct Scenario {
    /// The kind of fleet.
    pub setup: Setup,
    /// The faults that may strike any member.
    pub faults: &'static [Fault],
    /// The changes that may be made.
    pub changes: &'static [Change],
    /// How many of each.
    pub budget: Budget,
    /// What must be reached.
    pub sights: &'static [Sight],
    /// Starts empty.
    pub operator: Operator,
    /// Starts empty.
    pub calm: Calm,
}

const SAFE: &str = "every promise holds";
const CONVERGES: &str = "the fleet converges in calm";

impl Scenario {
    /// The number of distinct states, or the shortest story that ends badly.
    pub fn explore(self) -> Result<usize, String> {
        let checker = self.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
        let (scenario, mut found) = (checker.model(), checker.discoveries());
        if let Some(path) = found.remove(SAFE).or_else(|| found.remove(CONVERGES)) {
            let start = Cluster::running(3, scenario.setup);
            return Err(scenario.calm.tell(start, &path.into_actions(), &scenario.operator));
        }
        match scenario.sights.iter().find(|(name, _)| !found.contains_key(name)) {
            Some((name, _)) => Err(format!("never reached: {name}")),
            None => Ok(checker.unique_state_count()),
        }
    }
}

impl Model for Scenario {
    type State = (Cluster, Budget);
    type Action = Move;

    fn init_states(&self) -> Vec<Self::State> {
        vec![(Cluster::running(3, self.setup), self.budget)]
    }

    fn actions(&self, (cluster, budget): &Self::State, moves: &mut Vec<Move>) {
        moves.extend(cluster.duties().chain(cluster.chances()).chain([Move::Wait]));
        if budget.faults > 0 {
            let on = |n| self.faults.iter().map(move |fault| Move::Suffer(*fault, n));
            moves.extend((0..cluster.replicas().len()).flat_map(on));
        }
        if budget.changes > 0 {
            moves.extend(self.changes.iter().copied().map(Move::Make));
        }
        if budget.mishaps > 0 {
            moves.extend(Move::MISHAPS);
        }
        if budget.hook_mishaps > 0 {
            moves.extend(Move::HOOK_MISHAPS);
        }
    }

    fn next_state(&self, (cluster, budget): &Self::State, event: Move) -> Option<Self::State> {
        let mut budget = *budget;
        match event {
            Move::Suffer(..) => budget.faults -= 1,
            Move::Make(_) => budget.changes -= 1,
            _ if Move::MISHAPS.contains(&event) => budget.mishaps -= 1,
            _ if Move::HOOK_MISHAPS.contains(&event) => budget.hook_mishaps -= 1,
            _ => {}
        }
        Some((cluster.after(event, &self.operator)?, budget))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let safe = Property::<Self>::always(SAFE, |_, (cluster, _)| cluster.broken.is_none());
        let converges = Property::<Self>::always(CONVERGES, |it, (cluster, _)| {
            it.calm.ending(cluster, &it.operator).is_ok()
        });
        let sights = self.sights.iter().map(|(name, seen)| Property::sometimes(name, *seen));
        [safe, converges].into_iter().chain(sights).collect()
    }
}
