//! Single plans, as tables.

use std::collections::BTreeMap;

use fleetwright_api_types::{Fleet, FleetSpec};
use fleetwright_fleet_lifecycle::render::Companion;
use fleetwright_ownership::{ObjectKey, Owner};
use fleetwright_routes::{Facts, Found, Kind, Name, Plan, Seen, needs, plan};
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Value, from_value, json};

/// `live` gives each object that is needed, or `null` if it does not exist.
fn made(entry: Value, recorded: &[&str], has_written: bool, live: impl Fn(&Name) -> Value) -> Plan {
    let fleet = &Owner { target: ObjectKey::of::<Fleet>("shop", "db"), uid: "1".into() };
    let ports = json!([{"name": "web", "port": 80}, {"name": "sql", "port": 5432}]);
    let spec = json!({"profile": "Bucket", "template": {}, "ports": ports, "services": [entry]});
    let spec: &FleetSpec = &from_value(spec).unwrap();
    let recorded = &Vec::from_iter(recorded.iter().map(ToString::to_string));
    let find = |name: Name| {
        let kind = GroupVersionKind::gvk(name.kind.group(), "v1", &name.kind.to_string());
        let found = match live(&name) {
            Value::String(_) => Found::NoCrd,
            live => Found::Served(
                ApiResource::from_gvk(&kind),
                from_value(live).ok().map(|it| Seen::of(&it).into()),
            ),
        };
        (name, found)
    };
    let found = &BTreeMap::from_iter(needs(fleet, spec, recorded).into_iter().map(find));
    plan(&Facts { fleet, spec, recorded, found, has_written })
}

fn written(plan: &Plan) -> Vec<Value> {
    let body = |(write, _): &(Companion, _)| match write {
        Companion::Wanted(manifest) => manifest.body(),
        Companion::Unwanted(target) => json!(format!("delete {target}")),
    };
    plan.writes.iter().map(body).collect()
}

fn route() -> Value {
    json!({"name": "rw", "ports": ["sql", "web"], "route": {"gateway": {"name": "edge", "sectionName": ""}}})
}

#[test]
fn an_object_is_on_record_from_before_it_is_made_until_it_is_gone() {
    let (own, bare) = (["HTTPRoute/db-rw"], || json!({"name": "rw"}));
    for (entry, recorded, has_written, writes, next) in [
        (route(), &[][..], false, 0, &own[..]),
        (route(), &own, false, 1, &own),
        (bare(), &own, false, 1, &own),
        (bare(), &own, true, 0, &[]),
        (bare(), &["Secret/db-rw", "HTTPRoute/../x"], false, 0, &[]),
    ] {
        let plan = made(entry, recorded, has_written, |_| Value::Null);
        assert_eq!(
            (plan.writes.len(), plan.recorded),
            (writes, Vec::from_iter(next.iter().map(ToString::to_string)))
        );
    }
    assert!(made(bare(), &own, false, |_| json!("no CRD")).recorded.is_empty());
}

#[test]
fn routed_follows_what_the_named_gateway_says_of_the_present_spec() {
    let [mut stored] =
        written(&made(route(), &["HTTPRoute/db-rw"], false, |_| Value::Null)).try_into().unwrap();
    assert_eq!(
        stored["spec"],
        json!({"parentRefs": [{"name": "edge"}], "rules": [{"backendRefs": [{"name": "db-rw", "port": 5432}]}]})
    );
    let metadata = json!({"f:labels": {"f:fleetwright.dev/fleet": {}}, "f:annotations": {"f:fleetwright.dev/applied": {}}, "f:ownerReferences": {}});
    let fields = json!({"f:metadata": metadata, "f:spec": {"f:parentRefs": {}, "f:rules": {}}});
    stored["metadata"]["managedFields"] =
        json!([{"manager": "fleetwright", "operation": "Apply", "fieldsV1": fields}]);
    stored["metadata"]["generation"] = json!(2);
    for (parent, generation, accepted, resolved, expected) in [
        (json!({"name": "edge"}), 2, "True", "True", "Routed"),
        (json!({"name": "edge", "namespace": "shop"}), 2, "True", "Unknown", "Routed"),
        (json!({"name": "edge", "namespace": "infra"}), 2, "True", "True", "Pending"),
        (json!({"name": "edge"}), 1, "True", "True", "Pending"),
        (json!({"name": "edge"}), 2, "Unknown", "True", "Pending"),
        (json!({"name": "edge"}), 2, "False", "True", "NotAccepted"),
        (json!({"name": "edge"}), 2, "True", "False", "NotAccepted"),
    ] {
        let condition = |type_, status| json!({"type": type_, "status": status, "observedGeneration": generation});
        let conditions = [condition("Accepted", accepted), condition("ResolvedRefs", resolved)];
        stored["status"] = json!({"parents": [{"parentRef": parent, "conditions": conditions}]});
        let plan = made(route(), &["HTTPRoute/db-rw"], false, |_| stored.clone());
        let said = plan.routed.unwrap().map_or_else(|it| it.reason, |()| "Routed");
        assert_eq!((said, plan.writes.len()), (expected, 0), "{}", stored["status"]);
    }
}

#[test]
fn a_name_points_at_the_addresses_that_are_known_and_is_left_alone_without_any() {
    let balancer = |ingress: Value| json!({"spec": {"type": "LoadBalancer", "clusterIPs": ["10.0.0.1"]}, "status": {"loadBalancer": {"ingress": ingress}}});
    for (mut target, expected) in [
        (json!({"spec": {"type": "ClusterIP", "clusterIPs": ["10.0.0.1"]}}), r#"A ["10.0.0.1"]"#),
        (
            balancer(json!([{"ip": "2001:db8::1"}, {"ip": "192.0.2.1", "hostname": "lb.example"}])),
            r#"A ["192.0.2.1"], AAAA ["2001:db8::1"]"#,
        ),
        (
            balancer(json!([{"hostname": "b.example"}, {"hostname": "a.example"}])),
            r#"CNAME ["a.example"]"#,
        ),
        (balancer(json!([])), "no write"),
    ] {
        target["metadata"] = json!({});
        let entry = json!({"name": "rw", "dns": {"names": ["db.example.com"]}});
        let live = |it: &Name| if it.kind == Kind::Service { target.clone() } else { Value::Null };
        let said = written(&made(entry, &["DNSEndpoint/db-rw"], false, live)).pop().map(|it| {
            let records = it["spec"]["endpoints"].as_array().unwrap().iter();
            Vec::from_iter(
                records
                    .map(|it| format!("{} {}", it["recordType"].as_str().unwrap(), it["targets"])),
            )
            .join(", ")
        });
        assert_eq!(said.as_deref().unwrap_or("no write"), expected);
    }
}
