//! A CRD with room for the fields of two others. No I/O.
//!
//! What is the same in both, and out of the rules' reach, keeps its validation and defaults.
//! The rest keeps only its structure: a default there would bring a moved field back. Structure
//! includes how lists are keyed, because a write under an atomic list makes the API server forget
//! who owns each item.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use crate::{
    crd::{self, PRESERVE},
    object::{fields, items},
    rules::path::{Path, Segment},
};

/// The name of a printer column whose description tells which bridge the API server is serving.
const PROBE: &str = "Upgrade";
const SCHEMA: &str = "/schema/openAPIV3Schema";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

/// Which writes a bridge takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Those in either shape.
    Open,
    /// Only those that the final CRD would not prune. Stored values can all still be read.
    Sealed,
}

/// The `spec` of the bridge from the CRD spec `from` to `to`. `touched` are the rules' paths.
pub(crate) fn spec(from: &Value, to: &Value, touched: &[Path], stage: Stage, probe: &str) -> Value {
    let from = &preserving_by_schema(from);
    let only_in_from =
        items(&from["versions"]).filter(|it| crd::version(to, name_of(it)).is_none());
    let bridge = |own: &Value| {
        let (before, after) = (crd::version(from, name_of(own)), crd::version(to, name_of(own)));
        let mut schema =
            unite(&schemas([before, storage(from), after, storage(to)]), &Path::default(), touched);
        if stage == Stage::Sealed {
            seal(&mut schema, &unite(&schemas([after, storage(to)]), &Path::default(), &[]));
        }
        let mut version = own.clone();
        version["schema"] = json!({"openAPIV3Schema": schema});
        version["served"] = json!([before, after].iter().flatten().any(|it| it["served"] == true));
        version["storage"] = json!(after.is_some_and(|it| it["storage"] == true));
        version["additionalPrinterColumns"] = columns(own, probe);
        version
    };
    let mut spec = to.clone();
    spec["versions"] = items(&to["versions"]).chain(only_in_from).map(bridge).collect();
    spec
}

/// A CRD spec that keeps the same values without `preserveUnknownFields`. The API server lets no
/// CRD take that setting again, and none that has it may have defaults.
pub(crate) fn preserving_by_schema(spec: &Value) -> Value {
    fn mark(schema: &mut Value) {
        let Some(node) = schema.as_object_mut() else { return };
        if node.get("type").is_some_and(|it| it == "object")
            && !node.contains_key("additionalProperties")
        {
            node.insert(PRESERVE.into(), true.into());
        }
        for (key, below) in node {
            match (key.as_str(), below) {
                ("properties", Value::Object(fields)) => fields.values_mut().for_each(mark),
                ("items" | "additionalProperties", below) => mark(below),
                _ => {}
            }
        }
    }
    let mut spec = spec.clone();
    if spec["preserveUnknownFields"] != true {
        return spec;
    }
    spec["preserveUnknownFields"] = false.into();
    for version in spec["versions"].as_array_mut().into_iter().flatten() {
        let root = &mut version["schema"]["openAPIV3Schema"];
        root["type"] = "object".into();
        // The API server keeps the metadata by its own schema, and allows no mark there.
        root.get_mut("properties").and_then(Value::as_object_mut).map(|it| it.remove("metadata"));
        mark(root);
    }
    spec
}

/// Whether `bridge` lacks a default that the schema `old` has.
pub(crate) fn drops_default(old: &Value, bridge: &Value) -> bool {
    let fields =
        fields(&old["properties"]).map(|(name, field)| (field, &bridge["properties"][name]));
    let elements = ["items", "additionalProperties"].into_iter();
    let elements = elements.filter_map(|key| Some((old.get(key)?, &bridge[key])));
    old.get("default").is_some_and(|default| *default != bridge["default"])
        || fields.chain(elements).any(|(old, bridge)| drops_default(old, bridge))
}

fn name_of(version: &Value) -> &str {
    version["name"].as_str().unwrap_or_default()
}

fn storage(spec: &Value) -> Option<&Value> {
    items(&spec["versions"]).find(|version| version["storage"] == true)
}

fn schemas<const N: usize>(versions: [Option<&Value>; N]) -> Vec<Option<&Value>> {
    versions.into_iter().flatten().map(|version| version.pointer(SCHEMA)).collect()
}

fn columns(version: &Value, probe: &str) -> Value {
    let own = items(&version["additionalPrinterColumns"]);
    let column = json!(
        {"name": PROBE, "type": "string", "priority": 1, "jsonPath": ".none", "description": probe}
    );
    let own = own.filter(|it| it["name"] != PROBE || it["jsonPath"] != ".none");
    own.cloned().chain([column]).collect()
}

/// A schema for whatever fits any of `nodes`. `None` is a schema that lacks this field.
fn unite(nodes: &[Option<&Value>], path: &Path, touched: &[Path]) -> Value {
    let present: Vec<_> = nodes.iter().copied().flatten().collect();
    let Some(&last) = present.last() else { return json!({PRESERVE: true}) };
    let in_reach = touched.iter().any(|it| it.overlaps(path));
    if !in_reach && nodes.iter().all(|node| *node == Some(last)) {
        return last.clone();
    }
    let shared = |key: &str| present.iter().all(|node| node[key] == last[key]);
    let mut schema = Map::new();
    for key in ["nullable", PRESERVE, "x-kubernetes-embedded-resource"] {
        if present.iter().any(|node| node[key] == true) {
            schema.insert(key.into(), true.into());
        }
    }
    if !shared("type") || last["type"].is_null() {
        schema.remove("x-kubernetes-embedded-resource");
        schema.insert(PRESERVE.into(), true.into());
        return schema.into();
    }
    schema.insert("type".into(), last["type"].clone());
    if last["type"] == "array" {
        let items: Vec<_> = nodes.iter().map(|node| node.and_then(|it| it.get("items"))).collect();
        let mut items = unite(&items, &path.with(Segment::Items), touched);
        if shared(LIST_TYPE) && shared(LIST_KEYS) {
            let kept = [LIST_TYPE, LIST_KEYS].into_iter();
            schema.extend(kept.filter_map(|key| Some((key.into(), last.get(key)?.clone()))));
            keep_keys_present(&mut items, last);
        }
        schema.insert("items".into(), items);
    } else if last["type"] == "object" {
        if present.iter().any(|node| node[MAP_TYPE] == "atomic") {
            schema.insert(MAP_TYPE.into(), "atomic".into());
        }
        unite_fields(&mut schema, nodes, path, touched);
    }
    schema.into()
}

/// The API server wants each key of a list to be required, or to have a default.
fn keep_keys_present(item: &mut Value, list: &Value) {
    if *item == list["items"] {
        return;
    }
    let mut required = Vec::new();
    for name in items(&list[LIST_KEYS]).filter_map(Value::as_str) {
        match list["items"]["properties"][name].get("default") {
            Some(default) => item["properties"][name]["default"] = default.clone(),
            None => required.push(name),
        }
    }
    if !required.is_empty() {
        item["required"] = json!(required);
    }
}

fn unite_fields(
    schema: &mut Map<String, Value>,
    nodes: &[Option<&Value>],
    path: &Path,
    touched: &[Path],
) {
    let present = || nodes.iter().copied().flatten();
    let names: BTreeSet<_> =
        present().filter_map(|it| it["properties"].as_object()).flat_map(Map::keys).collect();
    let values: Vec<_> =
        nodes.iter().map(|node| node.and_then(|it| it.get("additionalProperties"))).collect();
    let is_map = values.iter().flatten().next().is_some();
    if is_map
        && (!names.is_empty()
            || schema.contains_key(PRESERVE)
            || values.iter().flatten().any(|it| !it.is_object()))
    {
        schema.insert(PRESERVE.into(), true.into());
    } else if is_map {
        schema.insert(
            "additionalProperties".into(),
            unite(&values, &path.with(Segment::Values), touched),
        );
    } else {
        // Naming a field would prune inside it what one side keeps whole.
        let kept_whole = |name: &String| {
            present().any(|it| it[PRESERVE] == true && it["properties"].get(name).is_none())
        };
        let field = |name: &String| {
            let nodes: Vec<_> =
                nodes.iter().map(|node| node.and_then(|it| it["properties"].get(name))).collect();
            (name.clone(), unite(&nodes, &path.with(Segment::Key(name.clone())), touched))
        };
        let fields: Map<_, _> =
            names.into_iter().filter(|name| !kept_whole(name)).map(field).collect();
        schema.insert("properties".into(), fields.into());
    }
}

/// Makes `bridge` refuse a write of anything that `last` would prune.
fn seal(bridge: &mut Value, last: &Value) {
    if bridge == last {
        return;
    }
    if bridge["type"].is_null() {
        // Each of these binds only a value of its own type.
        match last["type"].as_str() {
            Some("object") => bridge["maxItems"] = json!(0),
            Some("array") => bridge["maxProperties"] = json!(0),
            Some(_) => (bridge["maxItems"], bridge["maxProperties"]) = (json!(0), json!(0)),
            None => {}
        }
    }
    for key in ["items", "additionalProperties"] {
        if let (Some(bridge), Some(last)) =
            (bridge.get_mut(key).filter(|it| it.is_object()), last.get(key))
        {
            seal(bridge, last);
        }
    }
    let fields = bridge.get_mut("properties").and_then(Value::as_object_mut);
    for (name, field) in fields.into_iter().flatten() {
        match last["properties"].get(name) {
            Some(last) => seal(field, last),
            None if last[PRESERVE] == true
                || ["apiVersion", "kind", "metadata"].contains(&&**name) => {}
            None => field["not"] = json!({}),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(properties: Value) -> Value {
        json!({"type": "object", "properties": properties})
    }

    /// The bridge's schema of the field `a`, which is `null` where a side lacks it.
    fn bridged(old: &Value, new: &Value, touched: &[&str], stage: Stage) -> Value {
        let crd = |field: &Value| {
            let root = object(if field.is_null() { json!({}) } else { json!({"a": field}) });
            json!({"versions": [{"name": "v1", "storage": true, "schema": {"openAPIV3Schema": root}}]})
        };
        let touched: Vec<_> = touched.iter().map(|it| Path::parse(it).unwrap()).collect();
        let mut spec = spec(&crd(old), &crd(new), &touched, stage, "probe");
        spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["a"].take()
    }

    #[test]
    fn only_what_is_unchanged_and_out_of_reach_keeps_its_default_and_validation() {
        let strict = json!({"type": "string", "default": "x", "enum": ["x"]});
        let bare = json!({"type": "string"});
        assert_eq!(bridged(&strict, &strict, &["b"], Stage::Open), strict);
        assert_eq!(bridged(&strict, &strict, &["a"], Stage::Open), bare);
        assert_eq!(bridged(&strict, &Value::Null, &[], Stage::Open), bare);
        assert_eq!(bridged(&Value::Null, &strict, &[], Stage::Open), bare);
    }

    #[test]
    fn shapes_that_do_not_fit_together_are_kept_whole() {
        let fields = object(json!({"b": object(json!({}))}));
        let list = json!({"type": "array", "items": fields});
        let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
        let free = json!({"type": "object", PRESERVE: true});
        assert_eq!(bridged(&fields, &list, &[], Stage::Open), json!({PRESERVE: true}));
        assert_eq!(bridged(&fields, &map, &[], Stage::Open), free);
        assert_eq!(bridged(&free, &fields, &[], Stage::Open)["properties"], json!({}));
    }

    #[test]
    fn a_list_stays_keyed_where_both_schemas_key_it_alike() {
        let list = |keys: &[&str], more: &str| {
            let text = json!({"type": "string"});
            let protocol = json!({"type": "string", "default": "TCP"});
            let mut items = object(json!({"name": text, "protocol": protocol, more: text}));
            items["required"] = json!(["name", more]);
            json!({"type": "array", LIST_TYPE: "map", LIST_KEYS: keys, "items": items})
        };
        let (both, one) = (["name", "protocol"], ["name"]);

        let alike = bridged(&list(&both, "old"), &list(&both, "new"), &["a"], Stage::Open);
        let unlike = bridged(&list(&both, "old"), &list(&one, "new"), &["a"], Stage::Open);

        assert_eq!((&alike[LIST_KEYS], &alike["items"]["required"]), (&json!(both), &json!(one)));
        assert_eq!(alike["items"]["properties"]["protocol"]["default"], "TCP");
        assert!(unlike[LIST_TYPE].is_null() && unlike["items"]["required"].is_null());
    }

    #[test]
    fn a_default_that_the_bridge_lacks_is_found_at_any_depth() {
        let deep = |field| object(json!({"list": {"items": {"additionalProperties": field}}}));
        let (with, without) = (deep(json!({"default": 1})), deep(json!({})));
        assert!(drops_default(&with, &without) && drops_default(&with, &json!({PRESERVE: true})));
        assert!(!drops_default(&with, &with) && !drops_default(&without, &with));
    }

    #[test]
    fn a_sealed_bridge_refuses_what_the_new_schema_would_prune() {
        let text = json!({"type": "string"});
        let (old, new) = (object(json!({"gone": text})), object(json!({"come": text})));
        let sealed = object(json!({"gone": {"type": "string", "not": {}}, "come": text}));
        assert_eq!(bridged(&old, &new, &[], Stage::Sealed), sealed);
        let list = json!({"type": "array", "items": old});
        assert_eq!(bridged(&old, &list, &[], Stage::Sealed)["maxProperties"], 0);
    }
}
