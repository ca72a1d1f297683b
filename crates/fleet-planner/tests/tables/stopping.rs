//! What `may_stop` refuses by itself, though today's planners look before they ask.

use fleetwright_fixtures::{Fleet, NOW, describe_wait, fleet};
use fleetwright_fleet_state::{
    Admission, Cause, Clock, Deployment, DeploymentSnapshot, GateTimer, Stop, may_stop,
};

/// The answer to every kind of stop, for member 2.
fn answers(Fleet(fleet): &Fleet) -> [String; 9] {
    let (member, timer) = (&fleet.members[2], &GateTimer::default());
    let pods: Vec<_> = fleet.members.iter().flat_map(|it| it.pod.clone()).collect();
    let admission = Admission::Admitted;
    let workload = Deployment { observed: true, replicas: 3, admission, ..Deployment::default() };
    let deployment = DeploymentSnapshot { policy: &fleet.policy, workload: &workload, pods: &pods };
    let stops = [
        Stop::Restart(fleet, member, timer),
        Stop::FullStop(fleet, timer),
        Stop::ScaleIn(fleet, member),
        Stop::Replace(fleet, member, Cause::Requested),
        Stop::FinishReplacement(fleet, member, &fleet.memory.replacements[0]),
        Stop::Reschedule(fleet, member, NOW),
        Stop::ForceDelete(fleet, member),
        Stop::RollDeployment(deployment),
        Stop::ScaleInDeployment(deployment),
    ];
    let answer = |stop| may_stop(stop, &Clock::at(NOW));
    stops.map(|stop| answer(stop).map_or_else(|wait| describe_wait(&wait), |_| "yes".into()))
}

fn replacing() -> Fleet {
    fleet(3).wants(2).condemned(2, Cause::Requested)
}

#[test]
fn no_member_of_a_paused_fleet_may_stop() {
    assert_eq!(answers(&replacing().paused()), ["Paused"; 9]);
    assert_eq!(answers(&replacing().paused().wants(0)), ["Paused"; 9]);
}

#[test]
fn among_ready_peers_only_a_force_delete_is_refused() {
    let expected = ["yes", "yes", "yes", "yes", "yes", "yes", "Stopping(2)", "yes", "yes"];
    assert_eq!(answers(&replacing()), expected);
}

#[test]
fn a_ready_member_is_not_stopped_alone_while_its_peers_are_down() {
    let (wait, kept) = ("wait for [0, 1]", "2 is kept: PeersDown([0, 1])");
    let expected = [wait, "yes", wait, kept, kept, kept, "Stopping(2)", "yes", "Workload"];
    assert_eq!(answers(&replacing().down(0, 1).down(1, 1)), expected);
    assert_eq!(answers(&replacing().down(0, 1).down(1, 1).new_disk(2, 0))[4], kept);
}
