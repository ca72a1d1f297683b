//! The same for a service like etcd, whose Fleet has every hook.

use fleetwright_api_types::{Hook, HookReason};
use fleetwright_fleet_state::Membership;
use fleetwright_model::{
    Budget,
    Change::{self, Replace, Replicas, Switchover, Template},
    Cluster, Entry,
    Fault::{
        self, Cordon, DeadNode, DeletedClaim, Deletion, Election, Lag, LostVolume, Sickness,
        Silence, WipedDisk,
    },
    Identity,
    Image::Second,
    JobState, Peer, Scenario, Setup, Sight,
};

use super::{ALL_DOWN, ROLLED, SCALED_IN, explore};

const MOVES_FOR_A_ROLLOUT: Sight =
    ("the leader moves for a rollout", |_, (it, _)| has_moved(it, HookReason::Rollout));
const MOVES_FOR_A_DRAIN: Sight =
    ("the leader moves for a drain", |_, (it, _)| has_moved(it, HookReason::Drain));
const MOVES_FOR_A_SCALE_IN: Sight =
    ("the leader moves for a scale-in", |_, (it, _)| has_moved(it, HookReason::ScaleIn));
const MOVES_FOR_ITS_DISK: Sight =
    ("the leader moves for a replacement", |_, (it, _)| has_moved(it, HookReason::Replace));
const MOVES_ON_REQUEST: Sight =
    ("the leader moves on request", |_, (it, _)| has_moved(it, HookReason::Request));
const TWO_SAY_THEY_LEAD: Sight =
    ("a member with the leader's label has been deposed", |_, (it, _)| {
        it.service().has_leader && any(it, |peer| peer.deposed && peer.labelled)
    });
const SILENT_LEADER: Sight =
    ("the leader gives no answer", |_, (it, _)| any(it, |peer| peer.silent && peer.labelled));
const READY_AND_BEHIND: Sight = ("a Ready voter lags in a rollout", |_, (it, _)| {
    let lags = |n: usize| it.members[n].is_ready() && it.service().peers[n].behind;
    it.memory.rollout.is_some() && (0..it.replicas().len()).any(lags)
});
const DRAIN_IS_HELD: Sight = ("a drain waits for a peer that lags", |_, (it, _)| {
    any(it, |peer| peer.cordoned) && any(it, |peer| peer.behind) && !it.service().budget_is_open
});
const DRAINED: Sight = ("a drain evicts the first leader through the budget", |_, (it, _)| {
    let service = it.service();
    service.peers[0].cordoned && service.budget_is_open && it.members[0].live_pod().is_none()
});
const READY_LEARNER: Sight = ("a learner is Ready", |_, (it, _)| {
    let learns = |n: usize| it.service().peers[n].entry == Some(Entry::Learner);
    (0..it.members.len()).any(|n| learns(n) && it.members[n].is_ready())
});
const FOURTH_VOTES: Sight = ("a fourth member has a vote", |_, (it, _)| {
    it.service().peers.get(3).is_some_and(|peer| peer.entry == Some(Entry::Voter))
});
const JOIN_IS_UNDONE: Sight = ("a member leaves that never had a Pod", |_, (it, _)| {
    on_record(it, Hook::Leave, HookReason::ScaleIn) == Some(it.replicas().len())
        && any(it, |peer| peer.entry == Some(Entry::Unstarted))
});
const LEFT_DISK_GOES: Sight = ("the claim of a member that has left is deleted", |_, (it, _)| {
    it.service().peers[2].noted == Some(Membership::Left)
        && it.members[2].disks().any(|disk| disk.terminating)
});
const FOLLOWER_REBUILT: Sight = ("a follower votes on a new disk", |_, (it, _)| rebuilt(it, 1));
const LEADER_REBUILT: Sight = ("the first leader votes on a new disk", |_, (it, _)| rebuilt(it, 0));
const REJOINS: Sight = ("a member rejoins with no replacement on record", |_, (it, _)| {
    it.memory.replacements.is_empty() && (0..3).any(|n| rebuilt(it, n))
});
const ELECTED_TOO_LATE: Sight = ("a member leads whose replacement is committed", |_, (it, _)| {
    let leader = it.service().leader().filter(|n| it.members[*n].disks().any(|disk| disk.marked));
    leader.and_then(|n| it.memory.replacement(n as i32)).is_some_and(|it| it.committed)
});
const FAULT_IN_A_REPAIR: Sight = ("the quorum is lost while a member joins", |_, (it, _)| {
    on_record(it, Hook::Promote, HookReason::Replace).is_some() && !it.has_quorum()
});
const LEAVES_TWICE: Sight =
    ("`leave` runs for a member that has left", |_, (it, _)| has_left(it, JobState::Running));
const LEAVES_LATE: Sight =
    ("`leave` acts from a node that is cut off", |_, (it, _)| has_left(it, JobState::CutOff));
const LEAVES_AND_FAILS: Sight =
    ("`leave` fails after its effect", |_, (it, _)| has_left(it, JobState::Failed));
const UNSEEN_JOB: Sight = ("a Job arrives after its attempt was called off", |_, (it, _)| {
    it.service().stray.is_some_and(|job| job.can_act())
});
const ALL_NOTED: Sight = ("every claim is noted", |_, (it, _)| !any(it, |it| it.noted.is_none()));

fn any(cluster: &Cluster, holds: fn(&Peer) -> bool) -> bool {
    cluster.service().peers.iter().any(holds)
}

/// The member for which this hook is on record.
fn on_record(cluster: &Cluster, hook: Hook, reason: HookReason) -> Option<usize> {
    let run = cluster.memory.hook.as_ref().filter(|run| (run.hook, run.reason) == (hook, reason));
    run.map(|run| run.ordinal as usize)
}

fn has_moved(cluster: &Cluster, reason: HookReason) -> bool {
    cluster.service().job.is_some_and(|job| job.state == JobState::Succeeded)
        && on_record(cluster, Hook::Switchover, reason) == Some(cluster.service().last_leader)
}

fn has_left(cluster: &Cluster, state: JobState) -> bool {
    let job = cluster.service().job.filter(|job| (job.hook, job.state) == (Hook::Leave, state));
    job.is_some_and(|job| cluster.service().peers[job.ordinal].entry.is_none())
}

fn rebuilt(cluster: &Cluster, ordinal: usize) -> bool {
    let Peer { entry, identity, .. } = cluster.service().peers[ordinal];
    on_record(cluster, Hook::Promote, HookReason::Replace) == Some(ordinal)
        && (entry, identity) == (Some(Entry::Voter), Identity::Listed)
}

/// `budget` is of faults, changes, the operator's mishaps and those of hooks.
fn check(
    setup: Setup,
    [faults_left, changes_left, mishaps, hook_mishaps]: [u8; 4],
    faults: &'static [Fault],
    changes: &'static [Change],
    sights: &'static [Sight],
) {
    let budget = Budget { faults: faults_left, changes: changes_left, mishaps, hook_mishaps };
    explore(Scenario { setup, faults, changes, budget, sights, ..Scenario::default() });
}

fn led_by(leader: u8) -> Setup {
    Setup { leader: Some(leader), ..Setup::default() }
}

#[test]
fn a_rollout() {
    let (faults, changes) = (&[Sickness, Election, Silence], &[Template(Second)]);
    let sights = &[ROLLED, MOVES_FOR_A_ROLLOUT, READY_AND_BEHIND, TWO_SAY_THEY_LEAD, SILENT_LEADER];
    check(led_by(2), [1, 1, 0, 0], faults, changes, sights);
    check(led_by(2), [0, 1, 1, 1], &[], changes, &[ROLLED, MOVES_FOR_A_ROLLOUT]);
}

#[test]
fn drains() {
    let sights = &[MOVES_FOR_A_DRAIN, DRAINED, DRAIN_IS_HELD];
    check(led_by(0), [2, 0, 0, 1], &[Cordon, Lag, Election], &[], sights);
}

#[test]
fn drains_that_meet_a_change() {
    let changes = &[Replicas(2), Switchover(1)];
    let sights = &[MOVES_FOR_A_DRAIN, MOVES_FOR_A_SCALE_IN, MOVES_ON_REQUEST];
    check(led_by(2), [2, 1, 0, 0], &[Cordon], changes, sights);
    let changes = &[Template(Second), Replace(0)];
    check(led_by(0), [1, 1, 0, 0], &[Cordon], changes, &[ROLLED, LEADER_REBUILT, DRAINED]);
}

#[test]
fn scaling_that_is_taken_back() {
    let sights = &[FOURTH_VOTES, READY_LEARNER, JOIN_IS_UNDONE, UNSEEN_JOB];
    check(led_by(0), [0, 2, 1, 1], &[], &[Replicas(4), Replicas(3)], sights);
    let sights = &[SCALED_IN, MOVES_FOR_A_SCALE_IN, LEFT_DISK_GOES, LEAVES_TWICE, LEAVES_LATE];
    check(led_by(2), [0, 2, 1, 1], &[], &[Replicas(1), Replicas(3)], sights);
}

#[test]
fn scaling_with_a_fault() {
    let (faults, changes) = (&[Sickness, Election, WipedDisk], &[Replicas(2), Replicas(4)]);
    check(led_by(0), [1, 1, 0, 1], faults, changes, &[FOURTH_VOTES, FOLLOWER_REBUILT]);
}

#[test]
fn a_stop_in_the_middle_of_scaling() {
    check(led_by(0), [0, 3, 0, 0], &[], &[Replicas(0), Replicas(2)], &[ALL_DOWN]);
}

#[test]
fn a_lost_disk() {
    let faults = &[WipedDisk, DeadNode, LostVolume, DeletedClaim];
    let sights =
        &[FOLLOWER_REBUILT, LEADER_REBUILT, REJOINS, LEAVES_TWICE, LEAVES_LATE, LEAVES_AND_FAILS];
    check(led_by(0), [1, 0, 1, 1], faults, &[], sights);
}

#[test]
fn a_second_fault_during_a_repair() {
    let faults = &[WipedDisk, Deletion, DeletedClaim];
    check(led_by(0), [2, 0, 0, 0], faults, &[], &[LEADER_REBUILT, FAULT_IN_A_REPAIR]);
}

#[test]
fn a_request_to_replace_the_leader() {
    let sights = &[MOVES_FOR_ITS_DISK, LEADER_REBUILT, ELECTED_TOO_LATE];
    check(led_by(0), [1, 1, 0, 1], &[Election, Lag], &[Replace(0)], sights);
    check(led_by(0), [1, 1, 0, 0], &[Sickness], &[Replace(0)], &[LEADER_REBUILT]);
    check(led_by(0), [1, 2, 0, 0], &[Election], &[Replace(0)], &[ELECTED_TOO_LATE]);
}

#[test]
fn a_replacement_that_meets_a_scale_in() {
    let changes = &[Replace(2), Replicas(1), Replicas(2), Replicas(3)];
    check(led_by(0), [0, 3, 0, 0], &[], changes, &[SCALED_IN, LEFT_DISK_GOES]);
    check(led_by(0), [1, 1, 0, 0], &[DeletedClaim], &[Replicas(1)], &[SCALED_IN, REJOINS]);
}

#[test]
fn hooks_that_are_added_to_a_running_fleet() {
    let setup = Setup { new_hooks: true, ..led_by(0) };
    check(setup, [1, 1, 0, 0], &[Election, Silence], &[Replicas(2), Replace(1)], &[ALL_NOTED]);
}
