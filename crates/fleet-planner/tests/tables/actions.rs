//! The order of a fleet's actions, and what holds each back.

use std::collections::BTreeMap;

use fleetwright_fixtures::NOW;
use fleetwright_fleet_lifecycle::render::{Renderer, RestartMarks};
use fleetwright_fleet_planner::{
    Answers, Config, Facts, FleetPlan, Problem,
    view::{FleetView, Observed, WorkloadView},
};
use fleetwright_fleet_state::{Clock, Freeze};
use serde_json::{Value, json};

/// A new fleet, with these fields of its spec set.
fn fleet(changes: Value) -> Observed {
    let mut spec = json!({
        "profile": "Persistent",
        "replicas": 3,
        "replicated": true,
        "disks": [{"name": "data", "mountPath": "/data", "size": "1Gi"}],
        "ports": [{"name": "client", "port": 80}],
        "template": {"spec": {"containers": [{"name": "main", "image": "queue"}]}},
    });
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let metadata = json!({"namespace": "shop", "name": "queue", "uid": "1"});
    let stored = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
    Observed::of(FleetView::of(stored).into())
}

/// Its StatefulSet exists, and is either its own and out of date, or was made by someone else.
fn with_workload(mut observed: Observed, own: bool) -> Observed {
    let fleet = observed.fleet.whole().unwrap();
    let renderer = Renderer::new(&fleet);
    let workload = renderer.workload(&RestartMarks::default());
    let mut set = workload.with_unwatched(renderer.steered(3, None)).body();
    if !own {
        set["metadata"] = json!({"name": "queue"});
    }
    let view = WorkloadView::of_stateful_set(serde_json::from_value(set).unwrap());
    observed.workload = Some(view.into());
    observed
}

/// `expected` lists the kinds of action that one reconcile is offered, and then the problems left.
#[track_caller]
fn check(observed: &Observed, freeze: Freeze, expected: &str) {
    let frozen = Problem::passing("Frozen", String::new()).freezing(freeze);
    let (mut tried, mut said) = (BTreeMap::new(), Vec::new());
    loop {
        let plan = FleetPlan::of(&Facts {
            observed,
            companions: BTreeMap::new(),
            surroundings: Default::default(),
            reservations: Vec::new(),
            answers: &Answers::default(),
            at_replacement_limit: false,
            problems: Vec::from_iter((freeze > Freeze::Nothing).then(|| frozen.clone())),
            tried: &tried,
            config: &Config::default(),
            clock: &Clock::at(NOW),
        });
        let Some(action) = plan.action else {
            said.extend(plan.problems.iter().map(|problem| format!("({})", problem.reason)));
            return assert_eq!(said.join(" "), expected);
        };
        said.push(format!("{:?}", action.kind()));
        assert_eq!(tried.insert(action.kind(), None), None, "{action:?} is offered twice");
    }
}

#[test]
fn a_new_fleet_gets_its_bucket_and_its_companions_before_any_member() {
    check(&fleet(json!({})), Freeze::Nothing, "Companions Workload");
    let bucket = fleet(json!({"bucket": {"url": "s3://name/prefix"}}));
    check(&bucket, Freeze::Nothing, "Reserve Companions Workload");
    check(&bucket, Freeze::Growth, "Reserve Companions (Frozen)");
    check(&bucket, Freeze::Disks, "(Frozen)");
}

#[test]
fn a_workload_is_changed_unless_the_fleet_is_paused_or_frozen() {
    let outdated = with_workload(fleet(json!({})), true);
    check(&outdated, Freeze::Growth, "Companions Workload (Frozen)");
    check(&outdated, Freeze::Disks, "(Frozen)");
    check(&fleet(json!({"maintenance": {"paused": true}})), Freeze::Nothing, "Companions");
}

#[test]
fn a_recreation_is_finished_even_if_the_spec_is_invalid() {
    let stashed = |changes| Observed { stashed: true, ..fleet(changes) };
    check(&stashed(json!({})), Freeze::Nothing, "FinishRecreation");
    let invalid = stashed(json!({"profile": "Other"}));
    check(&invalid, Freeze::Disks, "FinishRecreation (InvalidConfiguration) (Frozen)");
}

#[test]
fn nothing_is_written_around_a_foreign_workload_before_it_is_adopted() {
    check(&with_workload(fleet(json!({})), false), Freeze::Nothing, "(InfrastructureBlocked)");
    let adopting = fleet(json!({"adopt": true, "selector": {"matchLabels": {"app": "queue"}}}));
    let adopting = with_workload(adopting, false);
    check(&adopting, Freeze::Nothing, "Adopt");
    check(&adopting, Freeze::Growth, "(Frozen)");
}
