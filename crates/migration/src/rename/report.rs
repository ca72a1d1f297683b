//! What a pass found, for people and for status.

use fleetwright_api_types::{MigrationCounts, MigrationProblem};
use fleetwright_ownership::ObjectKey;
use serde::{Serialize, Serializer};

use super::{child_index::ChildIndex, pair::Pair, pass::Pass, transfer::Side};
use crate::object::Object;

/// How things stand after a pass. It holds no value of any object.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub counts: MigrationCounts,
    /// How many sources or targets were seen to go.
    pub removed: usize,
    /// Warnings are last.
    pub problems: Vec<MigrationProblem>,
    /// After a dry run, what would be done.
    pub plan: Vec<Planned>,
    /// Whether a problem may go with nobody doing anything.
    #[serde(skip)]
    pub may_get_further: bool,
    /// Whether a request for some source failed or was denied.
    #[serde(skip)]
    pub has_failed_request: bool,
}

/// What would be done for one source.
#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    /// `NAMESPACE/NAME` of the source and its target.
    pub object: String,
    /// Its target is to `create`, `update`, `keep` or `remove`; or the source is to `finish`.
    pub action: &'static str,
    /// The children that would change owner.
    #[serde(serialize_with = "addresses")]
    pub children: Vec<ObjectKey>,
}

impl Report {
    /// Whether nothing is in the way. There may be warnings.
    pub fn is_clean(&self) -> bool {
        self.problems.iter().all(|problem| problem.warning)
    }
}

impl Pass<'_> {
    /// A report with a plan. `planned` gives a pair's action, and whose children would move.
    pub(super) fn plan(
        &self,
        pairs: &[Pair],
        child_index: &ChildIndex,
        planned: impl Fn(&Pair) -> Option<(&'static str, Option<Side>)>,
    ) -> Report {
        let plan = pairs.iter().filter_map(|pair| {
            let (action, giver) = planned(pair)?;
            let giver = giver.and_then(|side| pair.side(side));
            let children = giver.into_iter().flat_map(|it| child_index.children_of(it.uid()));
            let children = children.map(|child| child.address.clone()).collect();
            Some(Planned { object: pair.source.full_name(), action, children })
        });
        Report { plan: plan.collect(), ..self.report(pairs, child_index) }
    }

    pub(super) fn report(&self, pairs: &[Pair], child_index: &ChildIndex) -> Report {
        let loose = self.faults.borrow();
        let of_pairs = pairs
            .iter()
            .flat_map(|it| it.faults.iter().map(|fault| (it.source.full_name(), fault)));
        let faults: Vec<_> =
            of_pairs.chain(loose.iter().map(|(it, fault)| (it.clone(), fault))).collect();
        let mut problems: Vec<_> = faults.iter().map(|(object, fault)| fault.of(object)).collect();
        problems.sort();
        Report {
            counts: count(pairs, child_index),
            problems,
            has_failed_request: faults.iter().any(|(_, it)| it.reason.is_failed_request()),
            may_get_further: faults.iter().any(|(_, it)| it.reason.may_pass() && !it.warning),
            ..Report::default()
        }
    }
}

fn count(pairs: &[Pair], child_index: &ChildIndex) -> MigrationCounts {
    let sum = |of: &dyn Fn(&Pair) -> usize| {
        pairs.iter().map(of).sum::<usize>().try_into().unwrap_or(u32::MAX)
    };
    MigrationCounts {
        sources: sum(&|_| 1),
        targets: sum(&|pair| pair.linked_target().is_some().into()),
        migrated: sum(&|pair| pair.is_marked().into()),
        children_moved: sum(&|pair| {
            pair.linked_target().map_or(0, |it| child_index.children_of(it.uid()).len())
        }),
        children_left: sum(&|pair| child_index.children_of(pair.source.uid()).len()),
    }
}

fn addresses<S: Serializer>(children: &[ObjectKey], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(children.iter().map(|ObjectKey { resource, namespace, name }| {
        serde_json::json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "namespace": namespace,
            "name": name,
        })
    }))
}
