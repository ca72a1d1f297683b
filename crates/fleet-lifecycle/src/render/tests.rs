use serde_json::json;

use super::*;

fn fleet(change: Value) -> Fleet {
    let mut spec = json!({
        "profile": "Persistent",
        "replicated": true,
        "template": {"spec": {"containers": [{"name": "main", "image": "queue:1"}]}},
        "ports": [{"name": "client", "port": 4222}, {"name": "cluster", "port": 6222, "peer": true}],
        "disks": [{"name": "data", "mountPath": "/data", "size": "10Gi"}],
    });
    for (key, value) in change.as_object().unwrap() {
        spec[key] = value.clone();
    }
    let metadata = json!({"name": "queue", "namespace": "shop", "uid": "1"});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

fn template(change: Value, live: &RestartMarks) -> Value {
    Renderer::new(&fleet(change)).workload(live).body()["spec"]["template"].take()
}

fn plain(change: Value) -> Value {
    template(change, &RestartMarks::default())
}

fn policy_rules(change: Value) -> Option<Value> {
    match Renderer::new(&fleet(change)).companions("operators").remove(0) {
        Companion::Wanted(policy) => Some(policy.body()["spec"]["ingress"].take()),
        Companion::Unwanted(_) => None,
    }
}

/// If this fails, the change would restart every fleet when the operator is upgraded. Make it
/// something that a Fleet must ask for; do not update the snapshots.
#[test]
fn the_pod_template_is_the_same_in_every_release() {
    insta::assert_json_snapshot!("plain", plain(json!({})));
    let everything = json!({
        "bucket": {"url": "s3://b/p", "endpoint": "http://s3", "region": "r", "credentialsSecret": "keys"},
        "placement": {"zones": ["a", "b"], "mode": "Strict"},
        "maintenance": {"restartToken": "t"},
        "selector": {"matchLabels": {"app": "queue"}},
        "peerServiceName": "headless",
        "template": {
            "metadata": {"labels": {"team": "x"}, "annotations": {"note": "y"}},
            "spec": {
                "initContainers": [{"name": "init", "image": "init:1"}],
                "containers": [{"name": "main", "image": "queue:1", "env": [{"name": "A", "value": "1"}]}],
            },
        },
    });
    insta::assert_json_snapshot!("everything", plain(everything));
}

/// An object whose digest changes is written again in every fleet when the operator is upgraded.
#[test]
fn every_object_is_the_same_in_every_release() {
    let disk = |mode| json!({"name": "d", "mountPath": "/d", "size": "1Gi", "storageClassName": "", "accessMode": mode});
    let exists = json!([{"key": "app", "operator": "Exists"}]);
    let clients = json!([{"podSelector": {}}, {"ipBlock": {"cidr": "10.0.0.0/8"}}]);
    let mut lines = Vec::new();
    for change in [
        json!({}),
        json!({"isolation": {"clients": clients}, "gate": {"port": 81, "path": "/"}}),
        json!({"isolation": {}, "ports": [], "disks": [disk("ReadWriteMany")]}),
        json!({"peerServiceName": "queue", "disks": [disk("ReadWriteOncePod")]}),
        json!({"selector": {"matchExpressions": exists}, "isolation": {}}),
        json!({"profile": "Bucket", "disks": []}),
        json!({"profile": "Bucket", "disks": [], "layout": "Ordered"}),
        json!({"profile": "Bucket", "disks": [], "rollout": {"strategy": "FullStop"}}),
    ] {
        lines.push(change.to_string());
        let fleet = fleet(change);
        let renderer = Renderer::new(&fleet);
        let workload = Companion::Wanted(renderer.workload(&RestartMarks::default()).into());
        for object in renderer.companions("operators").into_iter().chain([workload]) {
            if let Companion::Wanted(it) = object {
                lines.push(format!("  {} {}", it.target(), it.body()["metadata"]["annotations"]));
            }
        }
        lines.push(format!("  {}", renderer.steered(3, None)));
    }
    insta::assert_snapshot!("digests", lines.join("\n"));
}

#[test]
fn fields_of_the_template_that_we_do_not_know_are_kept() {
    let own = json!({"spec": {"novel": 1, "containers": [{"env": [{"name": "A", "novel": 2}]}]}});
    let pod = &plain(json!({"template": own}))["spec"];
    assert_eq!([&pod["novel"], &pod["containers"][0]["env"][3]["novel"]], [1, 2]);
}

#[test]
fn neither_the_replica_count_nor_a_disks_size_or_place_in_the_list_reaches_the_template() {
    let disk = |name: &str, size: &str| json!({"name": name, "mountPath": format!("/{name}"), "size": size});
    assert_eq!(
        plain(json!({"replicas": 3, "disks": [disk("a", "1Gi"), disk("b", "1Gi")]})),
        plain(json!({"replicas": 5, "disks": [disk("b", "2Gi"), disk("a", "1Gi")]})),
    );
}

#[test]
fn a_disk_goes_to_the_containers_that_it_names_or_else_to_all() {
    let own = json!({"spec": {"containers": [{"name": "main"}, {"name": "side"}]}});
    for (names, expected) in [(Value::Null, [true, true]), (json!(["main"]), [true, false])] {
        let disk =
            json!({"name": "data", "mountPath": "/data", "size": "1Gi", "containers": names});
        let pod = plain(json!({"template": own, "disks": [disk]}));
        let has_disk = |index: usize| pod["spec"]["containers"][index]["volumeMounts"].is_array();
        assert_eq!([0, 1].map(has_disk), expected);
    }
}

#[test]
fn an_adopted_fleets_budget_asks_for_a_label_that_kubernetes_gives_every_member() {
    let labels = json!({"app": "queue"});
    for (profile, key) in
        [("Persistent", "statefulset.kubernetes.io/pod-name"), ("Bucket", "pod-template-hash")]
    {
        let fleet = fleet(json!({"profile": profile, "selector": {"matchLabels": labels}}));
        let Some(Companion::Wanted(budget)) = Renderer::new(&fleet).companions("").pop() else {
            panic!("there is no budget")
        };
        let exists = json!([{"key": key, "operator": "Exists"}]);
        let expected = json!({"matchLabels": labels, "matchExpressions": exists});
        assert_eq!(budget.body()["spec"]["selector"], expected);
    }
}

#[test]
fn clearing_a_restart_token_changes_nothing() {
    let with_token = plain(json!({"maintenance": {"restartToken": "one"}}));
    let live = RestartMarks::of(&with_token);
    assert_eq!(template(json!({}), &live), with_token);
    assert_ne!(template(json!({"maintenance": {"restartToken": "two"}}), &live), with_token);
}

#[test]
fn a_users_text_is_not_expanded() {
    let pod = plain(json!({"bucket": {"url": "s3://b/$(SECRET_KEY)"}}));
    assert_eq!(pod["spec"]["containers"][0]["env"][3]["value"], "s3://b/$$(SECRET_KEY)");
}

#[test]
fn zones_narrow_each_of_the_templates_own_alternatives() {
    let term =
        |pool| json!({"matchExpressions": [{"key": "pool", "operator": "In", "values": [pool]}]});
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let affinity =
        json!({"nodeAffinity": {required: {"nodeSelectorTerms": [term("x"), term("y")]}}});
    let pod =
        plain(json!({"placement": {"zones": ["a"]}, "template": {"spec": {"affinity": affinity}}}));
    let terms = &pod["spec"]["affinity"]["nodeAffinity"][required]["nodeSelectorTerms"];
    for (index, pool) in ["x", "y"].into_iter().enumerate() {
        assert_eq!(terms[index]["matchExpressions"][0]["values"], json!([pool]));
        assert_eq!(terms[index]["matchExpressions"][1]["values"], json!(["a"]));
    }
}

#[test]
fn isolation_never_has_a_rule_that_admits_everyone() {
    assert_eq!(policy_rules(json!({})), None);
    let rules = policy_rules(json!({"isolation": {"clients": []}})).unwrap();
    let members = json!([{"podSelector": {"matchLabels": {FLEET_LABEL: "queue"}}}]);
    assert_eq!((rules.as_array().unwrap().len(), &rules[0]["from"]), (2, &members));
    let operator = &rules[1]["from"][0]["namespaceSelector"]["matchLabels"];
    assert_eq!(operator["kubernetes.io/metadata.name"], "operators");
    let clients = json!({"clients": [{"podSelector": {}}]});
    assert_eq!(policy_rules(json!({"isolation": clients, "ports": []})), Some(Value::Null));
}

#[test]
fn no_member_starts_with_a_role_from_its_template() {
    let labels = json!({"fleetwright.dev/role": "leader", "team": "x"});
    let pod = plain(json!({"template": {"metadata": {"labels": labels}}, "hooks": {}}));
    let label = |key: &str| pod["metadata"]["labels"][key].as_str();
    assert_eq!([label("fleetwright.dev/role"), label("team")], [None, Some("x")]);
}

#[test]
fn a_template_of_any_shape_renders() {
    for junk in
        [json!(null), json!(7), json!("x"), json!([1]), json!({"affinity": 1, "containers": [2]})]
    {
        let own = json!({"metadata": {"labels": junk, "annotations": junk}, "spec": junk});
        let pod = plain(json!({"template": own, "placement": {"zones": ["a"]}}));
        assert_eq!(pod["metadata"]["labels"][FLEET_LABEL], "queue");
    }
}

#[test]
fn hooks_and_services_change_no_member() {
    let hooks = json!({"status": "echo role=leader", "leave": "true"});
    let with_both = json!({"hooks": hooks, "services": [{"name": "rw", "role": "leader"}]});
    assert_eq!(plain(with_both), plain(json!({})));
}

#[test]
fn members_get_the_variables_that_they_ask_for_and_keep_their_own() {
    let using = |text: &str| json!({"template": {"spec": {"containers": [{"name": "main", "args": [text]}]}}});
    let given = |template: &Value| {
        let all = template["spec"]["containers"][0]["env"].as_array().unwrap().iter();
        Vec::from_iter(all.skip(3).filter_map(|it| it["name"].as_str())).join(" ")
    };
    let asking = plain(using("$(FLEET_HOST) $FLEET_STATE"));
    assert_eq!(given(&asking), "FLEET_HOST FLEET_STATE");
    assert_eq!(template(using("$(FLEET_HOST) $FLEET_STATE"), &RestartMarks::of(&asking)), asking);

    let mut running = plain(using("other"));
    running["spec"]["containers"][0]["args"][0] = json!("FLEET_PEERS=a,b");
    let (live, mut spec) = (RestartMarks::of(&running), using("FLEET_PEERS=a,b"));
    assert_eq!(template(spec.clone(), &live), running);
    spec["peers"] = json!({});
    assert_eq!(given(&template(spec, &live)), "FLEET_HOST FLEET_PEERS FLEET_STATE");
}

#[test]
fn a_hooks_pod_is_no_member_and_its_script_stays_text() {
    let fleet = fleet(json!({"hooks": {"prelude": "a=$(b)", "status": "echo $$"}}));
    let Companion::Wanted(observer) = Renderer::new(&fleet).observer(3) else { panic!() };
    let pod = observer.body()["spec"]["template"].take();
    assert_eq!(pod["metadata"]["labels"].get(FLEET_LABEL), None);
    assert_eq!(pod["spec"]["containers"][0]["command"][4], "a=$$(b)\necho $$$$");
    assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
}
