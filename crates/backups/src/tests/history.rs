//! What the status says of backups, and which of their Jobs are cleared away.

use fleetwright_api_types::Duration;
use fleetwright_fleet_lifecycle::render::Renderer;
use serde_json::json;

use super::{NOW, Scene, at, words};
use crate::{condition, is_overdue, plan_backups, reason::Reason, render::Step};

type Disturbance<'a> = &'a dyn Fn(&mut Scene);

const HOUR: i64 = 3600;

impl Scene {
    /// Stores the status, and returns the writes to Jobs and Pods.
    fn reconcile(&mut self) -> String {
        let owner = Renderer::new(&self.fleet).owner().clone();
        let plan = self.with(|facts| plan_backups(facts, 2, None, &owner));
        self.status.backup = plan.status.map(Box::new);
        words(&plan.writes).replace("apply db-backup", "").trim_start_matches(", ").into()
    }

    /// The condition, the results of the runs, and the snapshots.
    fn said(&mut self) -> String {
        self.reconcile();
        let (status, day) = (self.status.backup.as_ref().unwrap(), Duration::from_secs(86_400));
        let current = self.with(|it| condition(status, day, None, it.clock));
        let overdue =
            if self.with(|it| is_overdue(status, day, it.clock)) { " overdue" } else { "" };
        let runs = Vec::from_iter(status.runs.iter().map(|it| &*it.result)).join(" ");
        let ids = String::from_iter(
            status.snapshots.iter().map(|it| &it.snapshot.as_ref().unwrap()[..1]),
        );
        format!("{} {}{overdue}: {runs} [{ids}]", current.status, current.reason)
    }

    /// An hour later, a backup that ends on `message`, in which `NOW` stands for its time.
    fn back_up(&mut self, name: &str, message: &str) {
        self.now += HOUR;
        self.start(name, true);
        self.end(name, Step::Prune, &message.replace("NOW", &at(self.now).to_string()));
    }
}

const FIRST: &str = "verified aaaaaaaa NOW 5\ntotal 1\nimage db:1\nkept aaaaaaaa NOW 5\n";

#[test]
fn only_a_verified_snapshot_makes_a_backup_current() {
    let mut scene = Scene::of(json!({}));
    assert_eq!(scene.said(), "False NoBackup:  []");
    scene.back_up("one", "failed VerifyFailed\n");
    assert_eq!(scene.said(), "False VerifyFailed: VerifyFailed []");
    scene.back_up("two", FIRST);
    assert_eq!(scene.said(), "True Verified: Verified VerifyFailed [a]");
    scene.back_up("three", "failed StoreFull\n");
    assert_eq!(scene.said(), "True Verified: StoreFull Verified VerifyFailed [a]");
    (scene.jobs, scene.pods, scene.now) = (Vec::new(), Vec::new(), scene.now + 23 * HOUR);
    assert_eq!(scene.said(), "False StoreFull overdue: StoreFull Verified VerifyFailed [a]");
    scene.back_up("four", "failed StoreFailed\nverified bbbbbbbb NOW 5\n");
    assert_eq!(scene.said(), "True Verified: PruneFailed StoreFull Verified VerifyFailed [ba]");
}

#[test]
fn the_newest_backup_says_what_is_kept_and_how_much_of_that_did_not_fit() {
    let mut scene = Scene::of(json!({}));
    scene.back_up("one", FIRST);
    scene.back_up(
        "two",
        "verified bbbbbbbb NOW 5\ntotal 3\nkept bbbbbbbb NOW 5\nkept cccccccc NOW 1",
    );
    assert_eq!(scene.said(), "True Verified: Verified Verified [b]");
    assert_eq!(scene.said(), "True Verified: Verified Verified [b]");
    assert_eq!(scene.status.backup.unwrap().older_snapshots, Some(2));
}

#[test]
fn backups_in_another_repository_do_not_count_and_a_new_one_has_max_age_for_its_first() {
    let mut scene = Scene::of(json!({}));
    scene.back_up("one", FIRST);
    scene.said();
    scene.fleet.spec.backup.as_mut().unwrap().repository = "/other".into();
    assert_eq!(scene.said(), "False NoBackup:  []");
    scene.now += 24 * HOUR;
    assert_eq!(scene.said(), "False NoBackup overdue:  []");
}

#[test]
fn a_backup_whose_job_has_vanished_was_interrupted() {
    let mut scene = Scene::of(json!({}));
    scene.start("one", true);
    assert_eq!(scene.said(), "False NoBackup: Running []");
    scene.jobs.clear();
    assert_eq!(scene.said(), "False Interrupted: Interrupted []");
}

#[test]
fn a_backup_that_would_hold_up_the_next_is_recorded_and_then_cleared_away() {
    let stuck = |reason| move |it: &mut Scene| it.pod("one").obstacle = Some(reason);
    let unplaced = |it: &mut Scene| {
        (it.pod("one").is_scheduled, it.pod("one").obstacle) = (false, Some(Reason::NotStarted));
    };
    let queued = |it: &mut Scene| {
        unplaced(it);
        it.start("other", true);
    };
    let cases: [(Disturbance, i64, &str, &str); 9] = [
        (&|_| {}, HOUR, "Running", ""),
        (&stuck(Reason::ConfigError), 299, "Running", ""),
        (&stuck(Reason::ConfigError), 300, "ConfigError", "patch one"),
        (&stuck(Reason::ServiceFailed), 0, "ServiceFailed", "patch one"),
        (&unplaced, 300, "NotStarted", "delete one"),
        (&queued, HOUR, "Running", ""),
        (&|it| it.pod("one").meta.deleted = Some(at(NOW)), 300, "Running", "delete one, force one"),
        (&|it| it.end("one", Step::Prune, ""), 600, "Verified", "delete one"),
        (&|it| it.end("one", Step::Dump, "failed DumpFailed\n"), HOUR, "DumpFailed", ""),
    ];
    for (disturb, later, result, writes) in cases {
        let mut scene = Scene::of(json!({}));
        scene.start("one", true);
        disturb(&mut scene);
        scene.now += later;
        assert_eq!([scene.reconcile(), scene.reconcile()], ["", writes], "{result}");
        let runs = &scene.status.backup.unwrap().runs;
        assert_eq!(runs.iter().find(|it| it.job.as_deref() == Some("one")).unwrap().result, result);
    }
}

#[test]
fn a_backup_is_isolated_once_it_has_its_dump() {
    let cases: [(_, Disturbance, _); 5] = [
        (json!({}), &|_| {}, "patch one"),
        (json!(null), &|_| {}, ""),
        (json!({}), &|it| it.pod("one").has_dumped = false, ""),
        (json!({}), &|it| it.pod("one").is_isolated = true, ""),
        (json!({}), &|it| it.pod("one").has_ended = true, ""),
    ];
    for (isolation, disturb, writes) in cases {
        let mut scene = Scene::of(json!({"isolation": isolation}));
        scene.start("one", true);
        scene.pod("one").has_dumped = true;
        disturb(&mut scene);
        assert_eq!(scene.reconcile(), writes);
    }
}

#[test]
fn the_reason_outlasts_the_pod_that_was_ended_for_it() {
    let mut scene = Scene::of(json!({}));
    scene.start("one", true);
    scene.pod("one").obstacle = Some(Reason::ServiceFailed);
    scene.said();
    scene.pod("one").is_cut_short = true;
    scene.end("one", Step::Verify, "failed\n");
    assert_eq!(scene.said(), "False ServiceFailed: ServiceFailed []");
}
