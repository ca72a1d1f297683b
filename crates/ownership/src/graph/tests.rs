use fleetwright_api_types::{
    flux,
    keys::{FLEET_LABEL, SUSPENDED_RELEASE},
};
use json_patch::merge;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::*;

/// Each with its group, and whether it is namespaced.
const KINDS: [(&str, &str, bool); 9] = [
    ("Thing", "", true),
    ("Global", "", false),
    ("Namespace", "", false),
    ("Pod", "", true),
    ("Secret", "", true),
    ("PersistentVolumeClaim", "", true),
    ("PersistentVolume", "", false),
    ("Fleet", FLEET.0, true),
    ("HelmRelease", flux::GROUP, true),
];

/// `words` are its kind and name, and then its owners as `KIND/NAME`. A name is also a UID.
fn object(words: &str, more: Value) -> Value {
    let words: Vec<_> = words.split(' ').collect();
    let owner = |text: &&str| {
        let (kind, name) = text.split_once('/').unwrap();
        let (kind, version) = kind.split_once('@').unwrap_or((kind, "v1"));
        json!({"apiVersion": version, "kind": kind, "name": name, "uid": name})
    };
    let owners = Value::from_iter(words[2..].iter().map(owner));
    let namespace = KINDS.iter().any(|it| it.0 == words[0] && it.2).then_some("ns");
    let mut object = json!({
        "kind": words[0], "name": words[1], "uid": words[1], "namespace": namespace, "ownerReferences": owners,
    });
    merge(&mut object, &more);
    object
}

fn plain(all: &[&str]) -> Vec<Value> {
    all.iter().map(|words| object(words, json!({}))).collect()
}

fn installed(words: &str, policy: &str) -> Value {
    let labels = json!({flux::ORIGIN_NAME: "hr", flux::ORIGIN_NAMESPACE: "ns"});
    let notes = json!({helm::RELEASE_NAME: "db", helm::RELEASE_NAMESPACE: "ns", helm::RESOURCE_POLICY: policy});
    object(words, json!({"labels": labels, "annotations": notes}))
}

fn storage() -> Value {
    record("v1", &[listed("PersistentVolumeClaim data", None), listed("Thing kept", Some("keep"))])
}

fn record(revision: &str, documents: &[String]) -> Value {
    let manifest: String = documents.iter().map(|it| format!("---\n# Source: a\n{it}\n")).collect();
    let labels = json!({"owner": "helm", "name": "db"});
    object(&format!("Secret {revision}"), json!({"labels": labels, "manifest": manifest}))
}

/// An object as a manifest has it.
fn listed(words: &str, policy: Option<&str>) -> String {
    let (kind, name) = words.split_once(' ').unwrap();
    let annotations = policy.map(|it| json!({helm::RESOURCE_POLICY: it}));
    let metadata = json!({"name": name, "annotations": annotations});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}).to_string()
}

fn ask<T>(objects: &[Value], unseen: &[&str], question: impl Fn(&Graph) -> T) -> T {
    let catalog = Catalog::of(&KINDS);
    let mut graph = Graph::new(&catalog, None, &[]);
    let kind = |name: &str| catalog.kinds().iter().find(|it| it.resource.kind == name).unwrap();
    for object in objects {
        graph.add(
            kind(object["kind"].as_str().unwrap()),
            serde_json::from_value(object.clone()).unwrap(),
        );
        graph.nodes.last_mut().unwrap().spec = object["spec"].clone();
    }
    for (index, object) in objects.iter().enumerate() {
        if let Some(manifest) = object["manifest"].as_str() {
            let found = release_record::entries(manifest, "ns").map(|it| graph.find(&it));
            graph.manifests.insert(index, found.ok_or("it is unreadable".into()));
        }
    }
    for &name in unseen {
        let (group, error) = (kind(name).resource.group.clone(), crate::catalog::group_is_down(""));
        graph.gaps.push(Gap { group, kind: Some(name.into()), error });
    }
    question(&graph)
}

/// The tree of the first object: a dot for each level, `+` after what survives, and `?` for doubt.
fn tree(objects: &[Value], unseen: &[&str]) -> String {
    let tree =
        ask(objects, unseen, |it| it.tree(it.nodes[0].kind, Some("ns"), &it.nodes[0].meta.name));
    let show = |it: &Branch| {
        let mark = if it.fate == Fate::Survives {
            "+"
        } else if it.uncertain {
            "?"
        } else {
            ""
        };
        format!("{}{}{mark}", ".".repeat(it.depth), it.object.name)
    };
    tree.iter().map(show).collect::<Vec<_>>().join(" ")
}

fn rules(objects: &[Value], unseen: &[&str]) -> Vec<Rule> {
    let findings = ask(objects, unseen, |it| it.audit(Timestamp::from_second(60).unwrap()));
    findings.iter().map(|it| it.rule).collect()
}

#[test]
fn a_child_goes_when_its_last_owner_does() {
    for (objects, expected) in [
        (&["Thing a", "Thing b Thing/a", "Pod c Thing/b", "Thing x"][..], "a .b ..c"),
        (&["Thing a", "Thing x", "Thing b Thing/a Thing/x", "Pod c Thing/b"], "a .b+"),
        (&["Thing a", "Thing b Thing/a Thing/gone"], "a .b"),
        (&["Thing a", "Thing b Thing/a Thing/c", "Thing c Thing/a"], "a .b .c"),
        (&["Thing a Thing/b", "Thing b Thing/a"], "a .b"),
        (&["Thing a", "Thing b Thing@v0/a"], "a .b+"),
        (&["Thing a", "Thing b Thing/a Removed/x"], "a .b+"),
        (&["Thing a", "Thing b Thing/a Secret/unseen"], "a .b+"),
        (&["Thing a", "Global b Thing/a"], "a"),
        (&["Namespace ns", "Pod a Thing/b", "Thing b", "Global c"], "ns .b ..a"),
    ] {
        assert_eq!(tree(&plain(objects), &["Secret"]), expected, "{objects:?}");
    }
}

#[test]
fn a_helm_release_takes_along_what_flux_uninstalls_and_a_claim_its_volume() {
    let guarded = json!({"finalizers": [flux::FINALIZER]});
    let suspended = json!({"finalizers": [flux::FINALIZER], "spec": {"suspend": true}});
    for (release, policy, expected) in [
        (&guarded, "Delete", "hr .data ..pv .v1 .kept+"),
        (&guarded, "Retain", "hr .data ..pv+ .v1 .kept+"),
        (&suspended, "Delete", "hr .data+ .v1+ .kept+"),
        (&json!({}), "Delete", "hr .data+ .v1+ .kept+"),
    ] {
        let bound = json!({"claimRef": {"uid": "data"}, "persistentVolumeReclaimPolicy": policy});
        let objects = [
            object("HelmRelease hr", release.clone()),
            installed("PersistentVolumeClaim data", ""),
            installed("Thing kept", "keep"),
            object("PersistentVolume pv", json!({"spec": bound})),
            storage(),
        ];
        assert_eq!(tree(&objects, &[]), expected, "{release}");
    }
}

#[test]
fn only_the_latest_manifest_says_what_helm_keeps() {
    let (plain, kept) = (listed("Thing a", None), listed("Thing a", Some("keep")));
    let elsewhere = kept.replace(r#""name""#, r#""namespace":"other","name""#);
    let in_a_list = format!("apiVersion: v1\nkind: List\nitems:\n- {kept}");
    for (live, documents, expected) in [
        ("keep", vec![plain.clone()], ".a"),
        ("", vec![kept.clone()], ".a+"),
        ("", vec![], ".a+"),
        ("", vec![kept.clone(), plain.clone()], ".a"),
        ("", vec![plain.clone(), elsewhere, listed("Pod a", Some("keep"))], ".a"),
        ("keep", vec![in_a_list], ".a"),
        ("", vec![plain.clone(), listed("Thing unlabelled", None)], ".a .unlabelled"),
        ("keep", vec!["a: [".into()], ".a?"),
    ] {
        let objects = [
            object("HelmRelease hr", json!({"finalizers": [flux::FINALIZER]})),
            installed("Thing a", live),
            object("Thing unlabelled", json!({})),
            record("v10", &documents),
            record("v9", std::slice::from_ref(&kept)),
        ];
        assert_eq!(tree(&objects, &[]), format!("hr .v10 .v9 {expected}"), "{documents:?}");
    }
}

#[test]
fn a_record_counts_only_where_the_helm_release_stores_it() {
    let spec = json!({"storageNamespace": "other"});
    let release = object("HelmRelease hr", json!({"finalizers": [flux::FINALIZER], "spec": spec}));
    assert_eq!(tree(&[release, installed("Thing kept", "keep"), storage()], &[]), "hr .kept?");
}

#[test]
fn a_suspended_release_is_uninstalled_in_the_end_if_its_application_waits() {
    let suspended = json!({"finalizers": [flux::FINALIZER], "spec": {"suspend": true}});
    let mut objects = [
        object("Thing app", json!({"finalizers": [SUSPENDED_RELEASE]})),
        object("HelmRelease hr Thing/app", suspended),
        installed("PersistentVolumeClaim data", ""),
        storage(),
    ];
    assert_eq!(tree(&objects, &[]), "app .hr ..data ..v1");
    objects.swap(0, 1);
    assert_eq!(tree(&objects, &[]), "hr .data+ .v1+");
}

#[test]
fn a_release_is_orphaned_if_an_uninstall_would_delete_something() {
    let manifest = |policy| Some(listed("Thing a", policy));
    for (live, document, is_orphaned) in [
        ("keep", manifest(None), true),
        ("", manifest(None), true),
        ("", manifest(Some("keep")), false),
        ("", manifest(Some("other")), false),
        ("keep", Some("a: [".into()), true),
        // An uninstall has removed the record, so only the object says why it is still there.
        ("keep", None, false),
        ("", None, true),
    ] {
        let mut objects = vec![installed("Thing a", live)];
        objects.extend(document.map(|it| record("v1", &[it])));
        let expected = Vec::from_iter(is_orphaned.then_some(Rule::ReleaseOrphaned));
        assert_eq!(rules(&objects, &[]), expected, "{objects:?}");
    }
}

#[test]
fn damage_is_found_only_on_evidence() {
    use Rule::*;
    let one = |words, more| vec![object(words, more)];
    let deleted = |second| json!({"deletionTimestamp": Timestamp::from_second(second).unwrap()});
    let claim = || object("PersistentVolumeClaim data-q-2", json!({"labels": {FLEET_LABEL: "q"}}));
    let fleet = |replicas| object("Fleet q", json!({"spec": {"replicas": replicas}}));
    let abroad = object("Thing b Thing/a", json!({"namespace": "other"}));
    let mut left_over = installed("Thing b", "");
    left_over["labels"][flux::ORIGIN_NAME] = json!("earlier");
    let release = || object("HelmRelease hr", json!({"finalizers": [flux::FINALIZER]}));
    for (objects, unseen, expected) in [
        (plain(&["Global a", "Thing b Global/a", "Pod c Thing/b"]), &[][..], None),
        (plain(&["Thing b Thing/a"]), &[], Some(OwnerGone)),
        (plain(&["Pod b Thing/a"]), &["Thing"], None),
        (plain(&["Thing b Removed/a"]), &[], Some(OwnerGone)),
        (plain(&["Thing a", "Thing b Thing@v0/a"]), &[], Some(OwnerVersionGone)),
        (plain(&["Thing a", "Global b Thing/a"]), &[], Some(OwnerInOtherNamespace)),
        (vec![object("Thing a", json!({})), abroad], &[], Some(OwnerInOtherNamespace)),
        (one("Thing b Thing/a", deleted(61)), &[], None),
        (one("Thing b", deleted(59)), &[], Some(StuckDeleting)),
        (plain(&["HelmRelease hr"]), &[], Some(FluxFinalizerMissing)),
        (vec![release(), installed("Thing a", ""), storage()], &[], None),
        (vec![installed("Thing a", ""), storage()], &[], Some(ReleaseOrphaned)),
        (vec![installed("Thing a", "")], &["Secret"], Some(ReleaseOrphaned)),
        (vec![installed("Thing a", ""), storage()], &["HelmRelease"], None),
        (vec![installed("Thing a", "keep")], &[], None),
        (vec![installed("Thing a", "keep"), storage()], &[], None),
        (vec![storage()], &[], None),
        (vec![release(), installed("Thing a", ""), left_over], &[], None),
        (vec![claim()], &[], Some(ClaimUnused)),
        (vec![claim()], &["Fleet"], None),
        (vec![claim(), object("Pod q-2", json!({}))], &[], None),
        (vec![claim(), fleet(2)], &[], Some(ClaimUnused)),
        (vec![claim(), fleet(3)], &[], None),
    ] {
        assert_eq!(rules(&objects, unseen), Vec::from_iter(expected), "{objects:?}");
    }
}
