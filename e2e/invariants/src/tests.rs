use super::*;

/// One letter a member: Ready, down, lost and down, Lost and Ready, being replaced, Forced.
fn world(members: &str) -> World {
    let member = |letter| Member {
        ready: matches!(letter, 'R' | 'L' | 'F'),
        disk_lost: matches!(letter, 'l' | 'L'),
        being_replaced: letter == 'b',
        requested: (letter == 'F').then_some(Request::Forced),
        ..Member::default()
    };
    World { replicated: true, members: members.chars().map(member).collect(), ..World::default() }
}

fn led() -> World {
    World { can_hand_over: true, ..world("RRR") }.but(0, |it| it.leads = true)
}

impl World {
    fn but(mut self, ordinal: usize, change: fn(&mut Member)) -> Self {
        change(&mut self.members[ordinal]);
        self
    }
}

#[test]
fn each_promise_can_be_broken() {
    let cases = [
        (World { paused: true, ..world("dRR") }, Act::StopPod(0), "paused"),
        (World { replicated: false, ..world("dRR") }, Act::DeleteClaim(0), "replicated"),
        (World { observe_only: true, ..world("dRR") }, Act::DeleteClaim(0), "Observe"),
        (world("d"), Act::DeleteClaim(0), "fleet of one"),
        (world("RR"), Act::DeleteClaim(2), "scaled-in"),
        (world("RR"), Act::DeleteLeftClaim(2), "unless its member has left"),
        (World { left_disks: vec![2], ..world("dd") }, Act::DeleteLeftClaim(2), "last copy"),
        (World { left_disks: vec![2], ..world("RR") }, Act::ScaleTo(3), "its old disk"),
        (world("dRR").but(0, |it| it.leads = true), Act::DeleteClaim(0), "leader keeps"),
        (world("RRR").but(0, |it| it.behind = true), Act::StopPod(2), "another is behind"),
        (led(), Act::StopPod(0), "hands over"),
        (led(), Act::Leave(0), "hands over"),
        (world("lbRRR"), Act::DeleteClaim(0), "another member's replacement"),
        (world("ddRRR"), Act::DeleteClaim(0), "too few"),
        (world("ldR"), Act::DeleteClaim(0), "too few"),
        (world("LRR"), Act::DeleteClaim(0), "Ready member keeps"),
        (world("LRR"), Act::StopPod(0), "left running"),
        (world("dRR"), Act::StopPod(2), "another is down"),
        (world("dRR"), Act::ScaleTo(2), "another is down"),
        (world("RRR"), Act::ScaleTo(1), "one member at a time"),
        (world("dRR"), Act::ForceDelete { overdue: false, may_run: false }, "grace period"),
        (world("dRR"), Act::ForceDelete { overdue: true, may_run: true }, "runs twice"),
        (World { ready_says_nothing: true, ..world("dRR") }, Act::DeleteClaim(0), "readiness"),
        (World { no_room: true, ..world("RRR") }, Act::ScaleTo(2), "without room"),
        (World { pods_refused: true, ..world("RRR") }, Act::StopPod(2), "refused"),
        (World { kept_disks: vec![1, 2], ..world("R") }, Act::ScaleTo(3), "one at a time"),
        (world("dRR").but(0, |it| it.volume_unkept = true), Act::DeleteClaim(0), "not kept"),
        (world("dRR").but(0, |it| it.disk_blameless = true), Act::Condemn(0), "evidence"),
        (world("dRR").but(0, |it| it.nowhere_to_go = true), Act::Condemn(0), "somewhere"),
        (world("ldRRR").but(0, |it| it.sound_disk_too = true), Act::DeleteClaim(0), "too few"),
        (
            World { at_replacement_limit: true, ..world("dRR") },
            Act::Condemn(0),
            "replacement limit",
        ),
        (world("bdRRR"), Act::Condemn(0), "too few"),
        (world("dRR").but(0, |it| it.revision = Some("2".into())), Act::Condemn(0), "unproven"),
        (world("dRR").but(0, |it| it.untried_disk = true), Act::Condemn(0), "untried"),
        (world("dRR").but(0, |it| it.waits_on_spec = true), Act::DeleteClaim(0), "cannot help"),
        (world("dRR").but(0, |it| it.delay_running = true), Act::DeleteClaim(0), "whole delay"),
        (world("dRR").but(0, |it| it.unannounced = true), Act::DeleteClaim(0), "announced"),
        (world("bRR").but(0, |it| it.new_disk = true), Act::DeleteClaim(0), "new disk"),
        (world("dR").but(1, |it| it.empty = true), Act::DeleteClaim(0), "last copy"),
        (world("ldRRR").but(1, |it| it.undecided = true), Act::DeleteClaim(0), "scheduler"),
        (world("dRR").but(1, |it| it.gate_closed = true), Act::DeleteClaim(0), "closed gate"),
        (world("RRR").but(1, |it| it.gate_closed = true), Act::StopPod(2), "closed gate"),
    ];
    for (world, act, promise) in cases {
        let violation = check(&world, act).expect_err(promise);
        assert!(violation.0.contains(promise), "{act:?} in {world:?}: {violation}");
    }
}

#[test]
fn safe_acts_pass() {
    let cases = [
        ("dRR", Act::DeleteClaim(0)),
        ("ldRRR", Act::DeleteClaim(0)),
        ("F", Act::DeleteClaim(0)),
        ("RRR", Act::StopPod(2)),
        ("ddR", Act::StopPod(0)),
        ("RRd", Act::ScaleTo(2)),
        ("ddd", Act::ScaleTo(0)),
    ];
    for (members, act) in cases {
        assert_eq!(check(&world(members), act), Ok(()), "{act:?} in {members}");
    }
}

#[test]
fn a_late_write_is_held_to_what_preconditions_and_the_budget_can_keep() {
    let holds = |world, act| check_late(&world, act).is_ok();
    assert!(holds(world("RRR"), Act::DeleteClaim(0)));
    assert!(!holds(world("dRR").but(0, |it| it.new_disk = true), Act::DeleteClaim(0)));
    assert!(!holds(world("dRR"), Act::StopPod(2)));
}

#[test]
fn a_new_pod_neither_mixes_revisions_nor_spreads_a_bad_one() {
    let bad: fn(&mut Member) = |it| (it.revision, it.bad_revision) = (Some("2".into()), true);
    let holds = |world| check_new_pod(&world, 0).is_ok();
    let served = || world("dRd").but(0, bad).but(0, |it| it.served_during_rollout = true);
    assert!(holds(served()));
    assert!(!holds(served().but(2, bad)));
    assert!(holds(world("dRd").but(0, bad).but(2, bad)));
    let stopped = || World { full_stop: true, ..world("ddd").but(0, bad) };
    assert!(holds(stopped()));
    assert!(!holds(stopped().but(2, |it| it.revision = Some("1".into()))));
}
