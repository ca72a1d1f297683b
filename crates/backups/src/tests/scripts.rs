//! The scripts, as they are rendered, run by this machine's `sh`. restic is played by a few lines.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use fleetwright_api_types::json::{items, text};
use serde_json::{Value, json};

use super::fleet;
use crate::Backups;

/// Runs a container in `folder`, which stands for the root. Returns the first line of its report.
fn run(pod: &Value, name: &str, folder: &Path) -> String {
    let mut all = items(&pod["initContainers"]).iter().chain(items(&pod["containers"]));
    let container = all.find(|it| it["name"] == name).unwrap();
    let expand = |word: &Value| match text(word).strip_prefix('/') {
        Some(path) => folder.join(path).display().to_string(),
        None => text(word).replace("$$", "$"),
    };
    for path in ["dev", "data", "fleetwright/work", "fleetwright/backup"] {
        fs::create_dir_all(folder.join(path)).unwrap();
    }
    let mut command = Command::new("sh");
    command.args(items(&container["command"])[1..].iter().map(expand)).current_dir(folder);
    command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    command
        .envs(items(&container["env"]).iter().map(|it| (text(&it["name"]), expand(&it["value"]))));
    let status = command.output().unwrap().status;
    let report = fs::read_to_string(folder.join("dev/termination-log")).unwrap_or_default();
    assert_eq!(status.success(), !report.starts_with("failed"), "{report}");
    report.lines().next().unwrap_or_default().into()
}

fn backup_pod(mut hooks: Value) -> Value {
    hooks["timeout"] = json!("1s");
    let cron_job = Backups::new(&fleet(json!({"hooks": hooks})), "").cron_job(3, None).unwrap();
    cron_job.body()["spec"]["jobTemplate"]["spec"]["template"]["spec"].take()
}

#[test]
fn the_dump_comes_from_a_follower_that_has_caught_up_or_else_from_the_leader() {
    let (leader, far) = ("leader position=100 term=2", "follower position=94");
    for (roles, failing, expected) in [
        (Some([leader, far, "follower position=95"]), "", "db-2 db-0"),
        (Some([far, leader, "joining position=100"]), "", "db-1 db-1"),
        (Some(["follower", leader, "follower position=x"]), "", "db-1 db-1"),
        (Some(["leader term=1", "leader term=2", "joining"]), "", "db-1 db-1"),
        (Some(["follower", "follower", "leader"]), "db-0", "db-1 db-2"),
        (Some(["leader", "leader", "follower"]), "", "failed NoSource"),
        (None, "db-0 db-1", "db-2 "),
        (None, "db-0 db-1 db-2", "failed DumpFailed"),
    ] {
        let status = roles.map(|[a, b, c]| {
            format!("case $FLEET_MEMBER in *0) echo role={a};; *1) echo role={b};; *) echo role={c};; esac")
        });
        let dump = format!(
            "cd $FLEET_BACKUP_DIR; printf '%s %s' $FLEET_MEMBER \"$FLEET_LEADER\" >>.from
             case '{failing}' in *$FLEET_MEMBER*) exit 1; esac"
        );
        let folder = tempfile::tempdir().unwrap();
        let pod = backup_pod(json!({"status": status, "dump": dump, "maxLag": 5}));
        let report = run(&pod, "dump", folder.path());
        let from = || fs::read_to_string(folder.path().join("fleetwright/backup/.from")).unwrap();
        assert_eq!(if report.is_empty() { from() } else { report }, expected, "{roles:?}");
    }
}

#[test]
fn a_hook_that_does_not_do_its_work_fails_its_step() {
    // The test for room writes to this file.
    let fill = |path| format!("ln -s /dev/full {path}/.fleetwright-probe");
    for (hook, script, expected) in [
        ("dump", "true".into(), "failed EmptyDump"),
        ("dump", fill("$FLEET_BACKUP_DIR"), "failed ScratchFull"),
        ("load", "false; true".into(), "failed LoadFailed"),
        ("load", fill("data"), "failed DiskFull"),
        ("load", "[ ! -e data/.half ]; [ -d data/lost+found ]".into(), ""),
        ("verify", "exec sleep 600".into(), "failed VerifyFailed"),
        ("verify", "[ $FLEET_LEADER_HOST = $FLEET_HOST ]".into(), ""),
    ] {
        let folder = tempfile::tempdir().unwrap();
        for left in ["data/lost+found", "data/.half/way"] {
            fs::create_dir_all(folder.path().join(left)).unwrap();
        }
        assert_eq!(
            run(&backup_pod(json!({hook: script})), hook, folder.path()),
            expected,
            "{script}"
        );
    }
}

#[test]
fn a_disk_inside_another_is_emptied_and_stays_in_place() {
    let disk = |name: &str, path: &str| json!({"name": name, "mountPath": path, "size": "1Gi"});
    let disks = [disk("data", "/data"), disk("wal", "/data/pg/wal/")];
    let load = "[ \"$(find data | xargs)\" = 'data data/pg data/pg/wal' ]";
    let fleet = fleet(json!({"disks": disks, "hooks": {"load": load}}));
    let job = Backups::new(&fleet, "").load_job(
        (fleet.spec.backup.as_ref().unwrap().repository(), ""),
        0,
        &[],
    );
    let folder = tempfile::tempdir().unwrap();
    for left in ["data/pg/base", "data/pg/wal/1", "data/other"] {
        fs::create_dir_all(folder.path().join(left)).unwrap();
    }
    assert_eq!(run(&job.body()["spec"]["template"]["spec"], "load", folder.path()), "");
}

#[test]
fn only_the_stores_own_word_shows_that_there_is_no_snapshot() {
    let retry = "Stat(<config/>) returned error, retrying after 1s:";
    for (said, code, expected) in [
        ("Fatal: repository does not exist".into(), 10, "total 0"),
        (format!("{retry} The specified bucket does not exist"), 1, "total 0"),
        ("Fatal: wrong password or no key found".into(), 12, "failed WrongPassword"),
        (
            format!("{retry} dial tcp 127.0.0.1:1: connect: connection refused"),
            1,
            "failed StoreUnreachable",
        ),
        (
            format!("{retry} The request signature we calculated does not match"),
            1,
            "failed AccessDenied",
        ),
        (format!("{retry} We encountered an internal error"), 1, "failed StoreFailed"),
        ("write: no space left on device".into(), 1, "failed StoreFull"),
        ("Ignoring 0c29b341: ciphertext verification failed".into(), 0, "failed ResticFailed"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let restic = folder.path().join("restic");
        // Written by another process, since a file that any thread has open for writing cannot be run.
        let script = format!("#!/bin/sh\necho '{said}' >&2; exit {code}");
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf %s "$1" >"$2""#, "sh", &script]).arg(&restic).status().unwrap();
        fs::set_permissions(&restic, fs::Permissions::from_mode(0o755)).unwrap();
        let fleet = fleet(json!({"restore": {}}));
        let job = Backups::new(&fleet, "")
            .find_job(fleet.spec.restore_repository().unwrap(), None)
            .body();
        assert_eq!(
            run(&job["spec"]["template"]["spec"], "find", folder.path()),
            expected,
            "{said}"
        );
    }
}
