//! Whole repairs and rollouts in the model, as the list of the operator's steps.

use fleetwright_model::{Calm, Change, Cluster, Fault, Image, Move, Operator, Setup};

#[track_caller]
fn check(setup: Setup, moves: &[Move], expected: &[&str]) {
    let story = Calm::in_one_order().tell(Cluster::running(3, setup), moves, &Operator::default());
    let steps = story.lines().filter_map(|line| line.split_once("Operate "));
    let steps: Vec<_> = steps.map(|(_, step)| step).filter(|step| !step.is_empty()).collect();
    assert_eq!(steps, expected, "{story}");
}

#[test]
fn a_member_on_a_dead_node_is_force_deleted_and_then_given_a_new_disk() {
    let moves = [Move::Suffer(Fault::DeadNode, 1), Move::EvictStranded(1)];
    let steps = [
        "force-delete 1",
        "replace 1 (Down)",
        "mark data-queue-1",
        "delete 1 for its disk",
        "delete data-queue-1",
        "commit 1",
        "delete 1 for its disk",
        "finish 1",
    ];
    check(Setup::default(), &moves, &steps);
    let network = Setup { network_disks: true, ..Setup::default() };
    check(network, &moves, &steps[..1]);
    check(network, &moves[..1], &["reschedule 1", "force-delete 1"]);
}

#[test]
fn a_rollout_restarts_each_member_once() {
    let steps = [
        "apply",
        "begin rollout, down []",
        "evict 2, partition 2",
        "evict 1, partition 1",
        "evict 0, partition 0",
        "hold",
        "end rollout",
    ];
    check(Setup::default(), &[Move::Make(Change::Template(Image::Second))], &steps);
    check(Setup::default(), &[Move::Make(Change::RolloutRestart)], &steps[1..]);
}

#[test]
fn a_leader_hands_over_and_leaves_before_its_disk_goes() {
    let steps = [
        "begin switchover 1 (Replace)",
        "run switchover 1",
        "finish switchover 1",
        "replace 0 (Requested)",
        "mark data-queue-0",
        "commit 0",
        "begin leave 0 (Replace)",
        "run leave 0",
        "finish leave 0, begin join",
        "delete data-queue-0",
        "delete 0 for its disk",
        "run join 0",
        "finish join 0, begin promote",
        "run promote 0",
        "note data-queue-0 as joined",
        "finish promote 0",
        "finish 0",
    ];
    check(Setup { leader: Some(0), ..Setup::default() }, &[Move::Make(Change::Replace(0))], &steps);
}
