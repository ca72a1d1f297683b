use super::*;

const LAST_WRITES: &str = "take Service db-peers, take Service db, apply Service db-peers, \
                           apply Service db, apply PodDisruptionBudget db";

/// A StatefulSet of one, held and observed, with its two Services.
fn found() -> Found {
    let labels = json!({"app": "db"});
    let object = |name: &str, spec: Value| {
        let metadata = json!({"name": name, "namespace": "ns", "uid": name, "labels": labels, "managedFields": []});
        json!({"metadata": metadata, "spec": spec})
    };
    let container = json!({
        "name": "db",
        "ports": [{"name": "sql", "containerPort": 5432}],
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    });
    let disk =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut workload = object(
        "db",
        json!({
            "replicas": 1,
            "selector": {"matchLabels": labels},
            "serviceName": "db-peers",
            "podManagementPolicy": "Parallel",
            "updateStrategy": crate::render::update_strategy(fleetwright_fleet_state::UpdateStrategy::HOLD),
            "template": {"metadata": {"labels": {"app": "db", "tier": "data"}}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [object("data", disk.clone())],
        }),
    );
    workload["kind"] = json!("StatefulSet");
    let peers = json!({
        "clusterIP": "None",
        "publishNotReadyAddresses": true,
        "selector": labels,
        "ports": [{"name": "raft", "port": 7000, "targetPort": 7000}],
    });
    let clients = json!({"selector": labels, "ports": [{"port": 5432, "targetPort": "sql"}]});
    Found {
        workload,
        pods: vec![
            object("db-0", json!({})),
            json!({"metadata": {"name": "web", "labels": {"team": "a"}}}),
        ],
        claims: vec![object("data-db-0", disk), json!({"metadata": {"name": "data-db-7"}})],
        services: vec![object("db-peers", peers), object("db", clients)],
        gone_kinds: [("old.example".into(), "Gone".into())].into(),
        ..Found::default()
    }
}

fn drafted(found: &Found) -> Draft {
    draft(found, &Celld::default(), &DraftOptions::default()).unwrap()
}

/// The verdict on the Fleet drafted for [`found`], after the cluster has changed.
fn verdict(change: impl FnOnce(&mut Found)) -> String {
    let mut found = found();
    let fleet = serde_json::from_value(drafted(&found).fleet).unwrap();
    change(&mut found);
    let word = |write: &Write| match write {
        Write::Patch { target, patch, .. } => format!("patch {target} {patch}"),
        Write::Label { target, .. } => format!("label {target}"),
        Write::TrackFields { target, .. } => format!("track {target}"),
        Write::Delete { target, .. } => format!("delete {target}"),
        Write::TakeOver(handover) => format!("take {}", handover.target()),
        Write::Apply(manifest) => format!("apply {}", manifest.target()),
        Write::Recreate(_) => "re-create".into(),
    };
    let words = |writes: Vec<Write>| writes.iter().map(word).collect::<Vec<_>>().join(", ");
    match judge(&fleet, &found, "") {
        Adoption::Refused(all) => format!("refused: {}", all[0].message),
        Adoption::Prepare(writes) => format!("prepare: {}.", words(writes)),
        Adoption::Take(writes) => format!("{}.", words(writes)),
    }
}

#[track_caller]
fn check(change: impl FnOnce(&mut Found), says: &str) {
    let verdict = verdict(change);
    assert!(verdict.contains(says), "{verdict}");
}

fn owned_by(object: &mut Value, api_version: &str, kind: &str) {
    let owner = json!({"apiVersion": api_version, "kind": kind, "name": "boss", "uid": "b", "controller": true});
    object["metadata"]["ownerReferences"] = json!([owner]);
}

fn budget(name: &str, selector: Value) -> Value {
    json!({"metadata": {"name": name, "managedFields": []}, "spec": {"selector": selector}})
}

#[test]
fn the_workload_changes_hands_last_and_a_strangers_claim_never() {
    check(|_| {}, "label Pod db-0, patch PersistentVolumeClaim data-db-0");
    check(|_| {}, &format!("}}, {LAST_WRITES}, take StatefulSet db."));
    assert!(!verdict(|_| {}).contains("data-db-7"));
    check(|it| it.claims[1]["metadata"]["labels"] = json!({"app": "db"}), "data-db-7");
}

#[test]
fn what_cannot_change_must_agree() {
    let mut other_class = found().workload["spec"]["volumeClaimTemplates"].take();
    other_class[0]["spec"]["storageClassName"] = json!("fast");
    for (field, value, says) in [
        ("selector", json!({"matchLabels": {"tier": "data"}}), "has the selector"),
        ("serviceName", json!("other"), r#"has the serviceName "other""#),
        ("volumeClaimTemplates", json!([]), "no claim template for the Fleet's disk data"),
        ("volumeClaimTemplates", json!([{"metadata": {"name": "log"}}]), "claim template log"),
        ("volumeClaimTemplates", other_class, r#"storageClassName "fast""#),
        ("ordinals", json!({"start": 1}), "numbers its members from 1"),
    ] {
        check(|it| it.workload["spec"][field] = value, says);
    }
}

#[test]
fn only_a_controller_whose_kind_is_gone_is_displaced() {
    check(|it| owned_by(&mut it.workload, "old.example/v1", "Gone"), "take StatefulSet db.");
    check(
        |it| owned_by(&mut it.workload, "old.example/v1", "Db"),
        "StatefulSet db belongs to Db boss",
    );
    check(|it| owned_by(&mut it.services[1], "v1", "Gone"), "Service db belongs to Gone boss");
    check(|it| owned_by(&mut it.claims[0], "v1", "Secret"), "Claim data-db-0 belongs to Secret");
    check(|it| owned_by(&mut it.claims[0], "old.example/v1", "Gone"), r#""ownerReferences":[]"#);
    check(|it| it.claims[0]["metadata"]["labels"][FLEET_LABEL] = json!("x"), "belongs to Fleet x");
}

#[test]
fn the_workload_is_made_harmless_before_all_else() {
    let retention = "persistentVolumeClaimRetentionPolicy";
    check(|it| it.workload["spec"][retention] = json!({"whenScaled": "Delete"}), r#""Retain"}}}."#);
    check(|it| it.workload["spec"]["updateStrategy"] = json!({"type": "OnDelete"}), "partition");
    check(|it| it.workload["metadata"]["generation"] = json!(2), "prepare: .");
    check(|it| it.workload["metadata"]["managedFields"] = Value::Null, "track StatefulSet db.");
}

#[test]
fn it_is_re_created_only_for_what_cannot_change_in_place() {
    let ordered =
        |it: &mut Found| it.workload["spec"]["podManagementPolicy"] = json!("OrderedReady");
    let ancient = |it: &mut Found| {
        it.workload["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
        it.workload["status"] = json!({"currentRevision": "1", "updateRevision": "9"});
    };
    let held = |it: &mut Found| it.workload["metadata"]["finalizers"] = json!(["a/hold"]);
    check(ordered, &format!("{LAST_WRITES}, re-create."));
    check(ancient, &format!("{LAST_WRITES}, re-create."));
    check(held, "take StatefulSet db.");
    check(|it| [ordered, held].iter().for_each(|change| change(it)), "has the finalizer a/hold");
}

#[test]
fn no_member_is_ever_under_two_budgets() {
    let with = |name, selector| move |it: &mut Found| it.budgets.push(budget(name, selector));
    let not_x = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["x"]}]});
    let (members, others) =
        (json!({"matchLabels": {"tier": "data"}}), json!({"matchLabels": {"team": "a"}}));
    check(with("old", members.clone()), &format!("delete PodDisruptionBudget old, {LAST_WRITES}"));
    check(with("db", members), "take PodDisruptionBudget db");
    check(with("wide", not_x), "refused: PodDisruptionBudget wide covers Pod web");
    check(with("db", others.clone()), "The Fleet needs its name");
    assert!(!verdict(with("theirs", others)).contains("theirs"));
}

#[test]
fn a_service_is_taken_over_only_if_its_traffic_goes_where_it_did() {
    let port = |more: Value| {
        let mut port = json!({"name": "raft", "port": 7000, "targetPort": 7000});
        port.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        port
    };
    let beside = |more| json!([port(json!({})), port(more)]);
    for (service, field, value, says) in [
        (0, "ports", json!([port(json!({"name": null}))]), LAST_WRITES),
        (0, "ports", beside(json!({"name": "sql", "port": 5432})), LAST_WRITES),
        (0, "ports", beside(json!({"name": "gossip", "port": 9, "protocol": "UDP"})), LAST_WRITES),
        (0, "selector", json!({"app": "db", "tier": "data"}), LAST_WRITES),
        (0, "ports", json!([port(json!({"appProtocol": "http"}))]), r#"is "http", not "tcp""#),
        (0, "ports", beside(json!({"name": "x", "port": 9})), "port 9 is not in spec.ports"),
        (0, "ports", json!([]), "port 7000 is missing"),
        (
            0,
            "publishNotReadyAddresses",
            Value::Null,
            r#"'{"spec":{"publishNotReadyAddresses":true}}'"#,
        ),
        (0, "clusterIP", json!("10.0.0.1"), "Delete it once"),
        (1, "selector", json!({"app": "db", "role": "primary"}), "Service db differs"),
        (
            1,
            "ports",
            json!([{"port": 5432, "targetPort": 6432}]),
            "targetPort of port 5432 is 6432",
        ),
    ] {
        check(|it| it.services[service]["spec"][field] = value, says);
    }
}

#[test]
fn a_draft_records_what_the_workload_has() {
    let spec = drafted(&found()).fleet["spec"].take();
    assert_eq!(spec["selector"], json!({"matchLabels": {"app": "db"}}));
    assert_eq!(
        (&spec["peerServiceName"], &spec["replicated"]),
        (&json!("db-peers"), &json!(false))
    );
    assert_eq!(spec["disks"], json!([{"name": "data", "mountPath": "/data", "size": "1Gi"}]));
    let ports =
        json!([{"name": "client", "port": 5432}, {"name": "raft", "port": 7000, "peer": true}]);
    assert_eq!(spec["ports"], ports);
}

#[test]
fn a_draft_leaves_out_a_client_port_that_it_would_redirect() {
    for (field, value) in [
        ("ports", json!([{"port": 80, "targetPort": "sql"}])),
        ("selector", json!({"app": "db", "role": "primary"})),
    ] {
        let mut found = found();
        found.services[1]["spec"][field] = value;
        let Draft { fleet, notes, first, .. } = drafted(&found);
        assert_eq!(fleet["spec"]["ports"], json!([{"name": "raft", "port": 7000, "peer": true}]));
        assert!(notes.concat().contains("Service db") && !first.concat().contains("Service"));
    }
}

/// The draft for [`found`] after a change to its Pod spec, and the Pod spec that is rendered from it.
fn drafted_with(change: impl FnOnce(&mut Value)) -> (Draft, Value) {
    let mut found = found();
    change(&mut found.workload["spec"]["template"]["spec"]);
    let draft = drafted(&found);
    let fleet = serde_json::from_value(draft.fleet.clone()).unwrap();
    let mut workload = Renderer::new(&fleet).workload(&Default::default()).body();
    (draft, workload["spec"]["template"]["spec"].take())
}

#[test]
fn a_draft_fits_grown_claims_and_names_what_it_changes_or_cannot_hold() {
    let mut found = found();
    found.claims[0]["spec"]["resources"]["requests"]["storage"] = json!("5Gi");
    let spec = &mut found.workload["spec"];
    spec["revisionHistoryLimit"] = json!(2);
    spec["volumeClaimTemplates"][0]["spec"]["dataSource"] = json!({"name": "seed"});
    let Draft { fleet, notes, changes, .. } = drafted(&found);
    assert_eq!(fleet["spec"]["disks"][0]["size"], "5Gi");
    let said = [notes, changes].concat().concat();
    for says in ["data get 5Gi", "revisionHistoryLimit", "partition", "dataSource"] {
        assert!(said.contains(says), "{says}: {said}");
    }
}

#[test]
fn no_container_gains_a_mount() {
    let mount = |name| json!([{"name": name, "mountPath": "/data"}]);
    let container = |name, mounts| json!({"name": name, "volumeMounts": mounts});
    for (init, others) in [
        (Value::Null, [mount("data"), Value::Null]),
        (Value::Null, [mount("other"), mount("data")]),
        (mount("data"), [Value::Null, Value::Null]),
    ] {
        let (_, pod) = drafted_with(|pod| {
            pod["initContainers"] = json!([container("init", init)]);
            pod["containers"] =
                json!([container("db", others[0].clone()), container("side", others[1].clone())]);
        });
        assert_eq!([0, 1].map(|index| pod["containers"][index]["volumeMounts"].clone()), others);
    }
}

#[test]
fn repeated_keys_go_and_the_pod_behaves_as_before() {
    let variable = |name, value| json!({"name": name, "value": value});
    let (draft, pod) = drafted_with(|pod| {
        pod["imagePullSecrets"] = json!([{"name": "a"}, {"name": "b"}, {"name": "a"}]);
        pod["hostAliases"] =
            json!([{"ip": "::1", "hostnames": ["a"]}, {"ip": "::1", "hostnames": ["b"]}]);
        let container = &mut pod["containers"][0];
        container["ports"] = json!([
            {"containerPort": 5432},
            {"containerPort": 5432, "name": "admin", "protocol": "TCP", "hostPort": 1},
            {"containerPort": 5432, "name": "sql"},
            {"containerPort": 5432, "protocol": "UDP"},
        ]);
        container["readinessProbe"] = json!({"tcpSocket": {"port": "sql"}});
        container["env"] = json!([
            variable("A", "hunter1"),
            variable("A", "hunter2"),
            variable("B", "$(A) $$(A)"),
            variable("A", "$(A):more"),
            variable("C", "$(A)"),
        ]);
    });
    assert_eq!(pod["imagePullSecrets"], json!([{"name": "a"}, {"name": "b"}]));
    assert_eq!(pod["hostAliases"], json!([{"ip": "::1", "hostnames": ["a", "b"]}]));
    let container = &pod["containers"][0];
    let tcp = json!({"containerPort": 5432, "name": "admin", "hostPort": 1});
    assert_eq!(container["ports"], json!([tcp, {"containerPort": 5432, "protocol": "UDP"}]));
    assert_eq!(container["readinessProbe"]["tcpSocket"]["port"], 5432);
    let own = [
        variable("A_EARLIER", "hunter2"),
        variable("B", "$(A_EARLIER) $$(A)"),
        variable("A", "$(A_EARLIER):more"),
        variable("C", "$(A)"),
    ];
    assert!(items(&container["env"]).ends_with(&own), "{container}");
    assert!(
        !draft.changes.concat().contains("hunter") && !draft.first.concat().contains("name sql")
    );
}

#[test]
fn a_port_on_two_host_ports_fits_no_fleet() {
    let mut found = found();
    found.workload["spec"]["template"]["spec"]["containers"][0]["ports"] =
        json!([{"containerPort": 1, "hostPort": 1}, {"containerPort": 1, "hostPort": 2}]);
    let refusal = draft(&found, &Celld::default(), &DraftOptions::default()).unwrap_err();
    assert!(refusal.contains("two host ports"), "{refusal}");
}

#[test]
fn a_port_name_that_is_in_use_is_not_taken_away() {
    let named = |it: &mut Found| {
        it.workload["spec"]["template"]["spec"]["containers"][0]["ports"] = json!([{"name": "sql", "containerPort": 5432}, {"name": "stats", "containerPort": 5432}]);
    };
    let service = |app| json!({"metadata": {"name": "x"}, "spec": {"selector": {"app": app}, "ports": [{"targetPort": "stats"}]}});
    let policy = json!({"metadata": {"name": "x"}, "spec": {"podSelector": {}, "ingress": [{"ports": [{"port": "stats"}]}]}});
    for (services, policies, says) in [
        (vec![service("web")], vec![], "take StatefulSet db."),
        (vec![service("db")], vec![], "refused: Service x uses the port name stats"),
        (vec![], vec![policy], "refused: NetworkPolicy x uses the port name stats"),
    ] {
        let change = |it: &mut Found| {
            named(it);
            it.services.extend(services);
            it.policies.extend(policies);
        };
        check(change, says);
    }
}

#[test]
fn a_workload_without_disks_always_gets_a_bucket() {
    let variable = |value| json!([{"name": "STORE", "value": value}]);
    for (env, flag, url) in [
        (variable("s3://found/p"), Some("s3://given"), "s3://given"),
        (variable("s3://found/p"), None, "s3://found/p"),
        (variable("s3://id:hunter2@found"), None, "s3://placeholder/ns/db"),
    ] {
        let mut found = found();
        found.workload["spec"]["volumeClaimTemplates"] = Value::Null;
        found.workload["spec"]["template"]["spec"]["containers"][0]["env"] = env;
        let options = DraftOptions { bucket: flag.map(Into::into), ..DraftOptions::default() };
        let spec = draft(&found, &Celld::default(), &options).unwrap().fleet["spec"].take();
        assert_eq!((&spec["layout"], &spec["bucket"]["url"]), (&json!("Ordered"), &json!(url)));
    }
}

#[test]
fn only_an_operation_in_the_reservation_is_superseded() {
    let mut found = found();
    found.workload["spec"]["selector"]["matchLabels"]["celld.eric.dev/fleet-uid"] = json!("u");
    for (state, expected) in [
        (r#"{"Version":1,"Operation":{"ID":"7","Kind":"Restart"}}"#, json!("Restart 7")),
        (r#"{"Version":1,"Capacity":{},"Operation":null}"#, Value::Null),
        ("{", json!("unreadable")),
    ] {
        let reservation = json!({
            "metadata": {"annotations": {"celld.eric.dev/current-operation": state}},
            "spec": {"fleetName": "db", "fleetNamespace": "ns"},
        });
        let celld = Celld { reservations: vec![reservation], ..Celld::default() };
        let fleet = draft(&found, &celld, &DraftOptions::default()).unwrap().fleet;
        let noted =
            &fleet["metadata"]["annotations"][fleetwright_api_types::keys::SUPERSEDED_OPERATION];
        assert_eq!(*noted, expected, "{state}");
    }
}
