//! Every order of events for three members, within each scenario's budget.

mod hooks;

use fleetwright_fleet_state::{Cause, PodState, UpdateStrategy};
use fleetwright_model::{
    Budget,
    Change::{self, CloseWindow, Pause, Replace, Replicas, RolloutRestart, Template},
    Cluster,
    Fault::{
        self, BadDisk, DeadKubelet, DeadNode, Deletion, Drain, LostVolume, Sickness, SlowStart,
        UnkeptVolume,
    },
    Image::{Absent, Crashing, First, Refused, Second},
    Member, Scenario, Setup, Sight, Write,
};

const EVERY_FAULT: &[Fault] = &[Sickness, DeadNode, BadDisk, LostVolume, Drain, Deletion];
const TEMPLATES: &[Change] = &[Template(Second), Template(Crashing), Template(First)];

const REBUILT: Sight = ("a member is Ready on a new disk", |_, (it, _)| {
    let rebuilt = |member: &Member| member.is_ready() && member.disks().all(|disk| !disk.marked);
    it.memory
        .replacements
        .iter()
        .any(|new| new.committed && rebuilt(&it.members[new.ordinal as usize]))
});
const LOST_IS_REPLACED: Sight = ("a Lost claim is replaced", |_, (it, _)| {
    it.memory.replacements.iter().any(|it| it.committed && it.cause == Cause::Lost)
});
const REQUEST_IS_MET: Sight = ("a request is met", |_, (it, _)| {
    it.memory.replacements.iter().any(|it| it.committed && it.cause == Cause::Requested)
});
const RECOVERS_IN_TIME: Sight = ("a member is Ready on a marked claim", |_, (it, _)| {
    any(it, |it| it.is_ready() && it.disks().all(|disk| disk.marked && !disk.terminating))
});
const RECOVERS_TOO_LATE: Sight = ("a member is Ready on a deleted claim", |_, (it, _)| {
    any(it, |it| it.is_ready() && it.disks().any(|disk| disk.terminating))
});
const RECOVERS_UNDER_A_DELETE: Sight = (
    "a member is Ready as its claim's delete travels",
    |_, (it, _)| matches!(it.in_flight, Some(Write::DeleteClaim(n, _)) if it.members[n].is_ready()),
);
const POD_WITHOUT_CLAIM: Sight =
    ("a Pod has no claim", |_, (it, _)| any(it, |it| it.pod.is_some() && it.disks[0].is_none()));
const OLD_AND_NEW_DISK: Sight = ("a member has an old disk and a new one", |_, (it, _)| {
    any(it, |it| it.disks().any(|disk| disk.terminating) && it.disks().any(|disk| !disk.marked))
});
const DOWN_MEMBER_FIRST: Sight = ("a lower member goes first", |_, (it, _)| {
    it.strategy() == UpdateStrategy::OnDelete
        && !it.members[0].runs(First)
        && it.members[0].pod.is_some()
});
const DRAIN_MEETS_ROLLOUT: Sight =
    ("an eviction travels while another member is down", |_, (it, _)| {
        matches!(it.in_flight, Some(Write::Stop { ordinal: 2, evict: true, .. }))
            && !it.members[0].is_ready()
    });
const ROLLED: Sight = ("every member is Ready on the new image", |_, (it, _)| {
    it.replicas().len() == 3 && it.replicas().iter().all(|it| it.is_ready() && it.runs(Second))
});
const CRASHES: Sight = ("a bad revision crashes", |_, (it, _)| {
    any(it, |it| it.runs(Crashing) && it.pod.is_some_and(|pod| pod.phase == PodState::CrashLooping))
});
const ALL_DOWN: Sight = ("no member is Ready", |_, (it, _)| !any(it, Member::is_ready));
const SCALED_IN: Sight = ("one member is left", |_, (it, _)| it.replicas().len() == 1);
const SCALED_OUT: Sight =
    ("a fourth member is Ready", |_, (it, _)| it.members.get(3).is_some_and(Member::is_ready));
const READY_AND_EMPTY: Sight = ("a member is Ready before it has the data", |_, (it, _)| {
    any(it, |it| it.is_ready() && it.disks().any(|disk| !disk.filled))
});
const STARTS_FOR_LONG: Sight = ("a member is still starting after the delay", |_, (it, _)| {
    any(it, Member::is_starting)
        && it.memory.members.values().any(|it| it.delay.paused_at.is_some())
});
const RUNS_ON: Sight = ("a deleted Pod's process goes on", |_, (it, _)| {
    any(it, |it| it.live_pod().is_none() && it.pod.is_some_and(|pod| pod.outlives_kubelet))
});
const PINNED: Sight = ("a volume pins its member", |_, (it, _)| {
    any(it, |it| it.pod.is_some_and(|pod| pod.phase == PodState::PinnedByVolume))
});
const RETURNS_ALONE: Sight = ("a kept disk waits for the one before it", |_, (it, _)| {
    it.replicas().len() == 2
        && it.members[2].pod.is_none()
        && it.members[1].pod.is_some_and(|it| it.phase == PodState::Undecided)
});

fn any(cluster: &Cluster, holds: fn(&Member) -> bool) -> bool {
    cluster.members.iter().any(holds)
}

/// `budget` is of faults, changes and mishaps.
fn check(
    setup: Setup,
    budget: [u8; 3],
    faults: &'static [Fault],
    changes: &'static [Change],
    sights: &'static [Sight],
) {
    let budget =
        Budget { faults: budget[0], changes: budget[1], mishaps: budget[2], hook_mishaps: 0 };
    explore(Scenario { setup, faults, changes, budget, sights, ..Scenario::default() });
}

fn explore(scenario: Scenario) {
    match scenario.explore() {
        Ok(states) => println!("{states} states"),
        Err(story) => panic!("{story}"),
    }
}

fn plain() -> Setup {
    Setup::default()
}

#[test]
fn one_fault_and_two_mishaps() {
    let sights =
        &[REBUILT, RECOVERS_IN_TIME, RECOVERS_TOO_LATE, RECOVERS_UNDER_A_DELETE, POD_WITHOUT_CLAIM];
    check(plain(), [1, 0, 2], EVERY_FAULT, &[], sights);
}

#[test]
fn two_faults_and_a_mishap() {
    check(plain(), [2, 0, 1], EVERY_FAULT, &[], &[REBUILT, LOST_IS_REPLACED]);
}

#[test]
fn a_rollout_that_waits_for_approval() {
    const HEALED: Sight = ("a disk is replaced while the rollout waits", |_, (it, _)| {
        it.awaits_approval() && it.memory.replacements.iter().any(|it| it.committed)
    });
    let changes = &[Template(Second), Template(First), Replicas(4)];
    let faults = &[Sickness, LostVolume, Deletion];
    check(Setup { pauses: true, ..plain() }, [1, 2, 0], faults, changes, &[HEALED, ROLLED]);
}

#[test]
fn three_faults() {
    check(plain(), [3, 0, 0], &[Sickness, BadDisk, LostVolume], &[], &[REBUILT, ALL_DOWN]);
}

#[test]
fn two_disks_to_a_member() {
    let setup = Setup { two_disks: true, ..plain() };
    check(setup, [1, 0, 2], EVERY_FAULT, &[], &[REBUILT, OLD_AND_NEW_DISK]);
    check(setup, [2, 0, 0], &[Sickness, LostVolume], &[], &[LOST_IS_REPLACED]);
}

#[test]
fn a_rollout_with_a_fault_and_a_mishap() {
    let changes = &[Template(Second), Template(Crashing), Template(Absent)];
    let sights = &[ROLLED, CRASHES, DOWN_MEMBER_FIRST, DRAIN_MEETS_ROLLOUT];
    check(plain(), [1, 1, 1], EVERY_FAULT, changes, sights);
}

#[test]
fn a_rollout_that_is_fixed_reverted_paused_or_restarted() {
    let changes = &[Template(Second), Template(Crashing), Template(First), Pause, RolloutRestart];
    check(plain(), [1, 2, 0], &[Deletion], changes, &[ROLLED, CRASHES]);
}

#[test]
fn healing_outside_a_window() {
    check(plain(), [1, 2, 0], &[BadDisk], &[CloseWindow, Template(Second)], &[ROLLED, REBUILT]);
}

#[test]
fn scaling_with_a_fault_and_a_mishap() {
    let changes = &[Replicas(0), Replicas(1), Replicas(4), Pause];
    check(plain(), [1, 1, 1], EVERY_FAULT, changes, &[SCALED_IN, SCALED_OUT, REBUILT]);
}

#[test]
fn scaling_during_a_rollout() {
    let changes = &[Replicas(2), Replicas(3), Replicas(4), Template(Second), Template(Crashing)];
    check(plain(), [1, 2, 0], &[Sickness], changes, &[SCALED_OUT, CRASHES]);
}

#[test]
fn readiness_that_needs_a_quorum() {
    let setup = Setup { quorum: true, network_disks: true, ..plain() };
    check(setup, [1, 1, 0], EVERY_FAULT, TEMPLATES, &[ROLLED, ALL_DOWN]);
    check(setup, [1, 2, 0], &[Deletion], TEMPLATES, &[ROLLED, ALL_DOWN]);
}

#[test]
fn full_stop() {
    let setup = Setup { full_stop: true, ..plain() };
    check(setup, [1, 1, 0], &[DeadNode, Deletion], TEMPLATES, &[ROLLED, CRASHES, ALL_DOWN]);
    check(setup, [0, 2, 1], &[], TEMPLATES, &[ROLLED, CRASHES]);
}

#[test]
fn a_gate_and_requests_to_replace() {
    let setup = Setup { gate: true, ..plain() };
    let changes = &[Replace(0), Replace(1), Replicas(2)];
    check(
        setup,
        [1, 2, 0],
        &[Sickness, BadDisk, LostVolume],
        changes,
        &[REQUEST_IS_MET, READY_AND_EMPTY],
    );
}

#[test]
fn faults_that_are_no_evidence_against_a_disk() {
    let faults = &[SlowStart, DeadKubelet, BadDisk, UnkeptVolume];
    check(plain(), [2, 0, 0], faults, &[], &[STARTS_FOR_LONG, RUNS_ON, REBUILT]);
    check(plain(), [1, 0, 2], &[SlowStart, DeadKubelet], &[], &[STARTS_FOR_LONG, RUNS_ON]);
}

#[test]
fn no_node_to_spare_or_no_readiness_probe() {
    check(
        Setup { no_spare_node: true, ..plain() },
        [1, 0, 1],
        EVERY_FAULT,
        &[],
        &[PINNED, REBUILT],
    );
    check(Setup { no_probe: true, ..plain() }, [1, 1, 0], EVERY_FAULT, &[Replace(0)], &[PINNED]);
}

#[test]
fn a_template_whose_pods_are_refused() {
    let changes = &[Template(Refused), Template(Second)];
    check(plain(), [1, 2, 0], &[Sickness, Deletion], changes, &[ROLLED]);
}

#[test]
fn kept_disks_that_return() {
    check(
        plain(),
        [1, 2, 0],
        &[Sickness],
        &[Replicas(1), Replicas(3)],
        &[SCALED_IN, RETURNS_ALONE],
    );
}
