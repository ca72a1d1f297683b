//! What the Pods of backups and restores get, and what they must not.

use fleetwright_api_types::json::{items, text};
use serde_json::{Value, json};

use super::fleet;
use crate::{Backups, cron_job_key};

fn backup_pod(changes: Value) -> Value {
    let cron_job = Backups::new(&fleet(changes), "restic").cron_job(3, None).unwrap();
    cron_job.body()["spec"]["jobTemplate"]["spec"]["template"].take()
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).iter().chain(items(&pod["spec"]["containers"]))
}

fn named<'a>(all: impl IntoIterator<Item = &'a Value>, name: &str) -> &'a Value {
    all.into_iter().find(|it| it["name"] == name).unwrap_or(&Value::Null)
}

fn names_of(pod: &Value, which: impl Fn(&str) -> bool) -> String {
    let chosen = containers(pod).filter(|it| which(&it.to_string()));
    Vec::from_iter(chosen.map(|it| text(&it["name"]))).join(" ")
}

/// It has all that could tie a copy to the real members.
fn entangled() -> Value {
    let field = |path: &str| json!({"fieldRef": {"fieldPath": path}});
    let main = json!({
        "name": "load",
        "image": "db:1",
        "ports": [{"containerPort": 1, "hostPort": 1}],
        "startupProbe": {"tcpSocket": {"port": 1}},
        "env": [{"name": "FLEET_PEERS", "value": "real"}, {"name": "ME", "valueFrom": field("metadata.name")}],
        "volumeMounts": [{"name": "data", "mountPath": "/wal", "subPath": "wal"}],
    });
    let volumes = json!([
        {"name": "shared", "persistentVolumeClaim": {"claimName": "shared"}},
        {"name": "socket", "hostPath": {"path": "/run"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}},
        {"name": "config", "configMap": {"name": "config"}},
    ]);
    let pod = json!({"hostNetwork": true, "serviceAccountName": "member", "volumes": volumes,
        "initContainers": [{"name": "setup", "image": "db:1"}], "containers": [main]});
    json!({
        "template": {"metadata": {"labels": {"app": "db"}}, "spec": pod},
        "bucket": {"url": "s3://real/place", "credentialsSecret": "bucket-keys"},
        "hooks": {"dump": "a", "load": "b", "verify": "c", "serviceAccountName": "hooks"},
    })
}

#[test]
fn the_copy_that_is_verified_has_nothing_of_the_real_members() {
    let pod = backup_pod(entangled());
    let labels = json!({"fleetwright.dev/hook": "backup", "fleetwright.dev/hook-of": "db"});
    assert_eq!(pod["metadata"]["labels"], labels);
    let all = pod.to_string();
    let real = [
        "hostNetwork",
        "hostPort",
        "hostPath",
        "claimName",
        "Probe",
        "real",
        "bucket-keys",
        "\"member\"",
    ];
    assert_eq!(Vec::from_iter(real.iter().filter(|it| all.contains(**it))), [&""; 0]);
    assert_eq!(
        [&pod["spec"]["automountServiceAccountToken"], &pod["spec"]["enableServiceLinks"]],
        [false; 2]
    );
    let volume = |name| named(items(&pod["spec"]["volumes"]), name);
    assert_eq!(volume("token")["projected"]["sources"], json!([]));
    assert_eq!(volume("config")["configMap"]["name"], "config");

    let service = named(containers(&pod), "load-of-the-template");
    let variables = ["ME", "FLEET_PEERS", "FLEET_STATE", "FLEET_REASON"];
    let values = variables.map(|it| text(&named(items(&service["env"]), it)["value"]));
    assert_eq!(values, ["db-0", "db-0.verify.invalid", "new", "Verify"]);
    assert_eq!(pod["spec"]["hostAliases"][0]["hostnames"][0], values[1]);
    assert_eq!(
        named(items(&service["volumeMounts"]), "fleetwright-scratch")["subPath"],
        "disk-data/wal"
    );
}

#[test]
fn each_step_gets_only_what_it_needs() {
    let pod = backup_pod(entangled());
    for (what, expected) in [
        ("", "dump upload download load setup load-of-the-template verify prune"),
        ("\"keys\"", "upload download prune"),
        ("fleetwright-token", "dump"),
        ("/etc/resolv.conf", "load setup load-of-the-template verify"),
        ("\"Always\"", "load-of-the-template"),
    ] {
        assert_eq!(names_of(&pod, |it| it.contains(what)), expected, "{what}");
    }
}

#[test]
fn a_users_text_is_never_part_of_a_script() {
    let odd = "'; touch $(FLEET_NAME) #";
    let backup = json!({"schedule": "@daily", "repository": odd, "credentialsSecret": "keys"});
    let hooks = json!({"dump": odd, "load": odd, "verify": odd, "status": odd});
    let pod = backup_pod(json!({"backup": backup, "hooks": hooks}));
    assert!(containers(&pod).all(|it| !text(&it["command"][2]).contains("touch")));
    assert_eq!(names_of(&pod, |it| it.contains("touch $(")), "");
    assert_eq!(named(containers(&pod), "dump")["command"][4], "'; touch $$(FLEET_NAME) #");
}

#[test]
fn retention_always_keeps_the_newest_and_by_default_all() {
    for (keep, expected) in [
        (Value::Null, json!(["fleet=1a"])),
        (json!({"last": 0, "daily": 7}), json!(["fleet=1a", "--keep-last=1", "--keep-daily=7"])),
    ] {
        let backup =
            json!({"schedule": "", "repository": "/r", "credentialsSecret": "k", "keep": keep});
        let pod = backup_pod(json!({"backup": backup}));
        assert_eq!(items(&named(containers(&pod), "prune")["command"])[4..], *items(&expected));
    }
}

#[test]
fn restic_gets_a_user_of_its_own_only_where_root_would_not_do() {
    for (context, user) in [
        (json!({}), Value::Null),
        (json!({"runAsNonRoot": true, "runAsUser": 999}), json!(999)),
        (json!({"runAsNonRoot": true}), json!(65532)),
        (json!({"capabilities": {"drop": ["ALL"]}}), json!(65532)),
    ] {
        let main = json!({"name": "main", "securityContext": context});
        let pod = backup_pod(json!({"template": {"spec": {"containers": [main]}}}));
        assert_eq!(named(containers(&pod), "upload")["securityContext"]["runAsUser"], user);
    }
}

#[test]
fn long_names_that_begin_alike_get_cron_jobs_of_their_own() {
    let [one, other] = [46, 52].map(|length| cron_job_key("", &"a".repeat(length)).name);
    assert!(one != other && other.len() <= 52, "{other}");
}

#[test]
fn disks_are_placed_by_what_the_rules_say_of_members() {
    let term =
        |app: &str| json!({"topologyKey": "rack", "labelSelector": {"matchLabels": {"app": app}}});
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let main = json!({"name": "main", "resources": {"requests": {"cpu": 8}}});
    let own = json!({"containers": [main], "affinity": {"podAntiAffinity": {required: [term("db"), term("web")]}}});
    let template = json!({"metadata": {"labels": {"app": "db"}}, "spec": own});
    let fleet =
        fleet(json!({"template": template, "placement": {"mode": "Strict", "zones": ["a", "b"]}}));

    let job = Backups::new(&fleet, "restic").place_job(0, &[]).body();

    let (pod, labels) =
        (&job["spec"]["template"]["spec"], &job["spec"]["template"]["metadata"]["labels"]);
    let apart = items(&pod["affinity"]["podAntiAffinity"][required]).iter();
    let all = apart.chain(items(&pod["topologySpreadConstraints"]));
    let ours = all.filter(|it| it["labelSelector"]["matchLabels"] == *labels);
    let keys = Vec::from_iter(ours.map(|it| text(&it["topologyKey"])));
    assert_eq!(keys, ["rack", "kubernetes.io/hostname", "topology.kubernetes.io/zone"]);
    assert!(pod["affinity"]["nodeAffinity"].is_object());
    assert_eq!(pod["containers"][0]["resources"]["requests"]["cpu"], 8);
}

/// Later releases find, count and remove snapshots by these.
#[test]
fn a_snapshot_says_whose_it_is() {
    let restore = json!({"state": "Restored", "since": "2026-01-01T00:00:00Z", "sourceUid": "0a"});
    let (fleet, restore) = (fleet(json!({})), serde_json::from_value(restore).unwrap());
    let cron_job = Backups::new(&fleet, "restic").cron_job(3, Some(&restore)).unwrap().body();
    let upload = named(containers(&cron_job["spec"]["jobTemplate"]["spec"]["template"]), "upload");
    let tags = "fleet=1a,image=db:1,from=0a@2026-01-01T00:00:00Z";
    assert_eq!(items(&upload["command"])[4..], ["shop/db", tags]);
}
