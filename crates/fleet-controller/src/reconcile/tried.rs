//! The kinds of action that are over for one reconcile, so that one that fails holds up no other.

use std::collections::BTreeMap;

use fleetwright_fleet_planner::{ActionKind, Problem};

use crate::act::Undone;

/// After this many reconciles with a problem, about a minute, it is no longer expected to pass.
const PERSISTENT_AFTER: u32 = 9;

pub(super) struct Tried {
    /// With the problem of each that failed.
    pub(super) kinds: BTreeMap<ActionKind, Option<Problem>>,
    is_persistent: bool,
}

impl Tried {
    /// `failures` counts the reconciles in a row that failed before this one.
    pub(super) fn after(failures: u32) -> Self {
        Self { kinds: BTreeMap::new(), is_persistent: failures >= PERSISTENT_AFTER }
    }

    pub(super) fn note(&mut self, kind: ActionKind, done: Result<(), Undone>) {
        let repeats = matches!(
            kind,
            ActionKind::Step
                | ActionKind::Label
                | ActionKind::CopyConfigMap
                | ActionKind::Roles
                | ActionKind::Credential
                | ActionKind::Ask(_)
        );
        let problem = match done {
            Ok(()) if repeats => return,
            Ok(()) => None,
            Err(undone) if undone.is_stale() => return,
            Err(undone) => Some(undone.problem(kind, self.is_persistent)),
        };
        self.kinds.insert(kind, problem);
    }

    /// The status will name the new spec, so all that it needs must be tried. Scaling is how the
    /// operator itself changes a spec, and once is enough.
    pub(super) fn note_new_spec(&mut self) {
        self.kinds.retain(|kind, _| *kind == ActionKind::Scale);
    }

    pub(super) fn succeeded(&self, kind: ActionKind) -> bool {
        self.kinds.get(&kind) == Some(&None)
    }

    pub(super) fn has_failures(&self) -> bool {
        self.kinds.values().any(Option::is_some)
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_state::Freeze;
    use fleetwright_ownership::{Error, Failure};

    use super::*;

    #[test]
    fn a_kind_is_over_unless_it_repeats_or_only_needs_a_new_read() {
        use ActionKind::{Companions, Resize, Step};
        let down = || Some(Failure::Unavailable("down".into()));
        for (failures, kind, failure, over) in [
            (0, Step, None, None),
            (0, Resize, None, Some(None)),
            (0, Resize, Some(Failure::Stale), None),
            (8, Step, down(), Some(Some(("Retrying", Freeze::Nothing)))),
            (9, Step, down(), Some(Some(("InfrastructureBlocked", Freeze::Nothing)))),
            (0, Companions, down(), Some(Some(("Retrying", Freeze::Workload)))),
        ] {
            let mut tried = Tried::after(failures);
            let error = |failure| Error::new("patch", "it", failure).into();
            tried.note(kind, failure.map(error).map_or(Ok(()), Err));
            let found = tried.kinds.remove(&kind).map(|it| it.map(|it| (it.reason, it.freeze)));
            assert_eq!(found, over, "{kind:?} after {failures} failures");
        }
    }

    #[test]
    fn a_new_spec_reopens_every_kind_but_scaling() {
        let mut tried = Tried::after(0);
        let invalid = Error::new("apply", "it", Failure::Invalid("no such port".into()));
        tried.note(ActionKind::Companions, Err(invalid.into()));
        tried.note(ActionKind::Resize, Ok(()));
        tried.note(ActionKind::Scale, Ok(()));
        tried.note_new_spec();
        assert_eq!(Vec::from_iter(tried.kinds.into_keys()), [ActionKind::Scale]);
    }
}
