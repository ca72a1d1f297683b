use super::*;

/// One letter a member: Ready, down, lost and down, Lost and Ready, being replaced, Forced.
fn world(members: &str) -> World {
    let member = |letter| Member {
        ready: matches!(letter, 'R' | 'L' | 'F'),
        disk_lost: matches!(letter, 'l' | 'L'),
        being_replaced: letter == 'b',
        requested: (letter == 'F').then_some(Request::Forced),
    };
    World { replicated: true, members: members.chars().map(member).collect(), ..World::default() }
}

#[test]
fn each_promise_can_be_broken() {
    let cases = [
        (World { paused: true, ..world("dRR") }, Act::StopPod(0), "paused"),
        (World { replicated: false, ..world("dRR") }, Act::DeleteClaim(0), "replicated"),
        (World { observe_only: true, ..world("dRR") }, Act::DeleteClaim(0), "Observe"),
        (world("d"), Act::DeleteClaim(0), "fleet of one"),
        (world("RR"), Act::DeleteClaim(2), "scaled-in"),
        (world("lbRRR"), Act::DeleteClaim(0), "another member's replacement"),
        (world("ddRRR"), Act::DeleteClaim(0), "too few"),
        (world("ldR"), Act::DeleteClaim(0), "too few"),
        (world("LRR"), Act::DeleteClaim(0), "Ready member keeps"),
        (world("LRR"), Act::StopPod(0), "left running"),
        (world("dRR"), Act::StopPod(2), "another is down"),
        (world("dRR"), Act::ScaleTo(2), "another is down"),
        (world("RRR"), Act::ScaleTo(1), "one member at a time"),
        (world("dRR"), Act::ForceDelete { overdue: false }, "grace period"),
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
