//! A fleet that runs as a Deployment.

use fleetwright_fixtures::{Fleet, NOW, describe_step, describe_wait, fleet};
use fleetwright_fleet_lifecycle::deployment::plan;
use fleetwright_fleet_state::{Admission, Clock, Deployment, Freeze, Next, PodState};

/// The Deployment has one replica for each member, and is settled but for `change`.
#[track_caller]
fn check(Fleet(fleet): Fleet, change: fn(&mut Deployment), expected: &str) {
    let replicas = fleet.replicas();
    let mut workload = Deployment {
        applied: true,
        observed: true,
        replicas,
        updated: replicas,
        suspended: fleet.policy.paused,
        admission: Admission::Admitted,
        ..Deployment::default()
    };
    change(&mut workload);
    let pods: Vec<_> =
        fleet.members.into_iter().chain(fleet.leaving).flat_map(|it| it.pod).collect();
    let progress = plan(&workload, &pods, &fleet.policy, &Clock::at(NOW));
    let said = match (progress.next, progress.failure) {
        (Next::Step(step), None) => describe_step(&step),
        (_, Some(wait)) | (Next::Wait(wait), None) => describe_wait(&wait),
        (Next::Rest, None) => "rest".into(),
    };
    assert_eq!(said, expected);
}

fn settled(_: &mut Deployment) {}

fn changed(workload: &mut Deployment) {
    workload.applied = false;
}

#[test]
fn it_rests_once_every_member_is_updated_and_ready() {
    check(fleet(3), settled, "rest");
    check(fleet(3), changed, "apply");
    check(fleet(3), |it| it.observed = false, "Workload");
    check(fleet(3), |it| it.updated = 1, "Deployment(1, 3)");
    check(fleet(3).down(0, 0), settled, "Deployment(2, 3)");
    check(fleet(3).grace_ended(0, -1), settled, "Deployment(2, 3)");
    check(fleet(3).wants(2).down(2, 0), |it| it.replicas = 2, "Deployment(2, 2)");
}

#[test]
fn it_scales_out_at_once_and_in_by_one_while_the_rest_are_ready() {
    check(fleet(3).wants(6).down(0, 0), settled, "scale to 6");
    check(fleet(3).wants(0).down(0, 0), settled, "scale to 0");
    check(fleet(4).wants(2), settled, "scale to 3");
    check(fleet(4).wants(2), |it| it.observed = false, "Workload");
    check(fleet(3).wants(2).down(0, 0), settled, "scale to 2");
    check(fleet(3).wants(2).down(0, 0).down(1, 0), settled, "Deployment(1, 3)");
}

#[test]
fn the_next_member_leaves_once_the_last_is_gone_or_stranded() {
    let leaving = |grace_ended| {
        let fleet = fleet(4).wants(2).down(3, 0).grace_ended(3, grace_ended);
        fleet.with(|it| it.leaving = it.members.split_off(3))
    };
    check(fleet(4).wants(2).scaled_to(3), settled, "Workload");
    check(leaving(-1), settled, "Workload");
    check(leaving(0), settled, "scale to 2");
}

#[test]
fn a_rollout_fails_by_a_crash_loop_or_the_deadline() {
    let crashing = || fleet(3).phase(0, PodState::CrashLooping);
    check(crashing(), settled, "Deployment(2, 3)");
    check(crashing(), |it| it.rolling = true, "failed, one crashes");
    check(fleet(3), |it| (it.rolling, it.past_deadline) = (true, true), "failed, one is late");
    check(fleet(3).down(0, 0), |it| it.rolling = true, "Deployment(2, 3)");
    check(crashing(), |it| (it.rolling, it.applied) = (true, false), "apply");
    check(crashing(), |it| (it.rolling, it.observed) = (true, false), "Workload");
    check(crashing().paused(), |it| it.rolling = true, "Paused");
}

#[test]
fn pause_suspends_it_and_a_freeze_holds_it() {
    check(fleet(3).paused(), |it| it.suspended = false, "suspend");
    check(fleet(3), |it| it.suspended = true, "unsuspend");
    check(fleet(3).paused(), settled, "rest");
    check(fleet(3).paused(), |it| it.observed = false, "rest");
    check(fleet(3).paused(), changed, "Paused");
    check(fleet(3).paused().wants(2), settled, "Paused");
    check(fleet(3).policy(|it| it.freeze = Freeze::Workload), changed, "Frozen");
    check(
        fleet(3).policy(|it| it.freeze = Freeze::Disks).wants(4),
        |it| it.suspended = true,
        "Frozen",
    );
}

#[test]
fn a_window_delays_a_change_but_not_a_fix_or_scaling() {
    let waiting = || fleet(2).outside_window();
    check(waiting(), settled, "rest");
    check(waiting(), changed, "window in 1h");
    check(waiting().wants(3), changed, "scale to 3");
    check(waiting(), |it| (it.rolling, it.applied) = (true, false), "apply");
    check(waiting().phase(0, PodState::WaitingOnImage), changed, "window in 1h");
    check(waiting().down(0, 0).down(1, 0), changed, "window in 1h");
    check(waiting().phase(0, PodState::WaitingOnImage).down(1, 0), changed, "apply");
}

#[test]
fn the_old_revisions_crashes_do_not_fail_its_fix() {
    let fixing: fn(&mut Deployment) = |it| (it.rolling, it.revision) = (true, Some("v2".into()));
    let crashing = || fleet(3).phase(0, PodState::CrashLooping);
    check(crashing(), fixing, "Deployment(2, 3)");
    check(crashing().updated(0), fixing, "failed, one crashes");
}

#[test]
fn a_template_whose_pods_are_refused_is_not_applied() {
    check(
        fleet(3),
        |it| (it.applied, it.admission) = (false, Admission::NotAsked),
        "Asking(Admission)",
    );
    let said = r#"PodRefused("no")"#;
    check(
        fleet(3),
        |it| (it.applied, it.admission) = (false, Admission::Refused("no".into())),
        said,
    );
    check(fleet(3), |it| it.replica_failure = Some("no".into()), said);
}

#[test]
fn every_member_leaves_the_old_bucket_before_the_new_one_is_applied() {
    let moving: fn(&mut Deployment) = |it| (it.applied, it.on_old_bucket) = (false, true);
    check(fleet(3), moving, "scale to 0");
    check(fleet(3).scaled_to(0), moving, "OldBucket");
    check(fleet(0).wants(3), changed, "apply");
    check(fleet(0).wants(3), settled, "scale to 3");
}
