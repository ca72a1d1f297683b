//! What is read from a Pod's status.

use serde_json::{Value, from_value, json};

use crate::Pod;

/// A backup's Pod whose first containers are in these states.
fn view(states: &[Value]) -> Pod {
    let names = ["dump", "upload", "setup", "service", "verify"];
    let container =
        |name| json!({"name": name, "restartPolicy": (name == "service").then_some("Always")});
    let status = |(name, state): (&&str, &Value)| {
        let restarts = if state["waiting"]["reason"] == "CrashLoopBackOff" { 3 } else { 0 };
        json!({"name": name, "state": state, "restartCount": restarts})
    };
    let pod = json!({
        "metadata": {"labels": {"fleetwright.dev/hook": "backup"}},
        "spec": {"initContainers": names.map(container), "containers": [{"name": "prune"}]},
        "status": {
            "podIP": (!states.is_empty()).then_some("127.0.0.1"),
            "initContainerStatuses": Vec::from_iter(names.iter().zip(states).map(status)),
        },
    });
    Pod::of(&from_value(pod).unwrap()).unwrap()
}

fn exit(code: i32, message: &str) -> Value {
    json!({"terminated": {"exitCode": code, "message": message}})
}

#[test]
fn the_first_container_that_has_not_succeeded_gives_the_reason() {
    let (ok, runs) = (|| exit(0, ""), || json!({"running": {}}));
    let waits = |reason: &str| json!({"waiting": {"reason": reason}});
    let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
    for (states, expected) in [
        (vec![], "dump: None Some(NotStarted)"),
        (vec![waits("PodInitializing")], "dump: None None"),
        (vec![exit(1, "failed ScratchFull\n")], "dump: Some(ScratchFull) None"),
        (vec![exit(1, "failed hunter2\n")], "dump: Some(Interrupted) None"),
        (vec![exit(0, "failed NoSource\n"), exit(143, "")], "upload: Some(Interrupted) None"),
        (vec![ok(), killed], "upload: Some(OutOfMemory) None"),
        (vec![ok(), waits("CreateContainerConfigError")], "upload: None Some(ConfigError)"),
        (vec![ok(), ok(), exit(1, "failed StoreFull\n")], "setup: Some(ServiceFailed) None"),
        (vec![ok(), ok(), ok(), waits("ErrImagePull")], "service: None Some(ImageError)"),
        (vec![ok(), ok(), ok(), waits("CrashLoopBackOff")], "verify: None Some(ServiceFailed)"),
        (vec![ok(), ok(), ok(), waits("CrashLoopBackOff"), runs()], "verify: None None"),
        (vec![ok(), ok(), ok(), exit(137, ""), ok()], "prune: None None"),
        (vec![ok(), ok(), ok(), waits("CrashLoopBackOff"), ok()], "prune: None None"),
    ] {
        let Pod { step, failure, obstacle, .. } = view(&states);
        assert_eq!(format!("{}: {failure:?} {obstacle:?}", step.unwrap()), expected, "{states:?}");
    }
}

#[test]
fn a_hook_cannot_report_a_snapshot() {
    let claim = "uploaded aaaaaaaa 1\nverified aaaaaaaa 2026-01-01T00:00:00Z 1\ntotal 1\n";
    assert_eq!(view(&[exit(0, claim)]).report, Default::default());
}
