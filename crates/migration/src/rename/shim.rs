//! The old Kind as a deprecated CRD with the new Kind's schema. No I/O.
//!
//! Where the two schemas part, the old one holds: a stored source must read as it did, and an old
//! manifest must still apply.

use fleetwright_api_types::{KindRef, MigrationSpec};
use fleetwright_schema_check::Crd;
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::{Map, Value, json};

use super::validate;
use crate::{
    Error,
    crd::{self, PRESERVE},
    object::retain,
    rules::path::{Path, Segment},
};

/// The API server's limit.
const LONGEST_WARNING: usize = 256;

/// The CRD to install for the old Kind, in place of `old` if there is one.
pub fn shim(spec: &MigrationSpec, old: Option<&Crd>, new: &Crd) -> Result<Value, Error> {
    let (rules, _) = validate::parse(spec)?;
    let touched: Vec<_> = rules.paths().cloned().collect();
    let new_version = version(new.manifest(), &spec.to)?;
    let mut crd = match old {
        Some(old) => old.manifest().clone(),
        None if touched.is_empty() => from_nothing(&spec.from, new, new_version),
        None => {
            return Err(Error::Input(format!(
                "the field rules change the shape of {}, and its CRD is not installed. Pass that \
                 CRD with -f too",
                spec.from
            )));
        }
    };
    version(&crd, &spec.from)?;
    let old_schema = crd::schema_of(&crd["spec"], spec.from.version());
    let new_schema = crd::schema_of(&new.manifest()["spec"], spec.to.version());
    let schema = graft(new_schema, old_schema, &Path::default(), &touched);
    let warning =
        format!("{} is deprecated; use {} in {}", spec.from, spec.to.kind, spec.to.api_version);
    for version in crd["spec"]["versions"].as_array_mut().into_iter().flatten() {
        version["deprecated"] = json!(true);
        version["deprecationWarning"] =
            json!(warning[..warning.floor_char_boundary(LONGEST_WARNING)]);
        if version["name"] == spec.from.version() {
            version["schema"] = json!({"openAPIV3Schema": schema});
        }
    }
    let meta = &crd["metadata"];
    let mut shim = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": meta["name"], "labels": meta["labels"], "annotations": meta["annotations"]},
        "spec": crd["spec"],
    });
    retain(&mut shim, "labels", |_, _| true);
    retain(&mut shim, "annotations", |key, _| !key.starts_with("kubectl.kubernetes.io/"));
    Ok(shim)
}

fn version<'a>(crd: &'a Value, kind: &KindRef) -> Result<&'a Value, Error> {
    let name = kind.version();
    let why = || format!("the CRD of {kind} has no version {name}; correct the Migration");
    crd::version(&crd["spec"], name).ok_or_else(|| Error::Input(why()))
}

fn from_nothing(from: &KindRef, new: &Crd, new_version: &Value) -> Value {
    let guess =
        ApiResource::from_gvk(&GroupVersionKind::gvk(from.group(), from.version(), &from.kind));
    let plural = if from.kind == new.kind() { new.plural() } else { &guess.plural };
    let mut version = new_version.clone();
    (version["name"], version["served"], version["storage"]) =
        (json!(from.version()), json!(true), json!(true));
    json!({
        "metadata": {"name": format!("{plural}.{}", from.group())},
        "spec": {
            "group": from.group(),
            "scope": new.manifest()["spec"]["scope"],
            "names": {"kind": from.kind, "plural": plural},
            "versions": [version],
        },
    })
}

/// `new`, with room for all that `old` had room for.
fn graft(new: &Value, old: &Value, at: &Path, touched: &[Path]) -> Value {
    let same = |key: &str| new[key] == old[key];
    let is_map = |node: &Value| node.get("additionalProperties").is_some();
    let is_alike = same("type") && same(PRESERVE) && is_map(new) == is_map(old);
    if !is_alike
        || !new.is_object()
        || !old.is_object()
        || touched.iter().any(|path| path.contains(at))
    {
        return old.clone();
    }
    let mut below = Map::new();
    for (key, segment) in [("items", Segment::Items), ("additionalProperties", Segment::Values)] {
        if old.get(key).is_some() {
            below.insert(key.into(), graft(&new[key], &old[key], &at.with(segment), touched));
        }
    }
    if old.get("properties").or(new.get("properties")).is_some() {
        below.insert("properties".into(), graft_fields(new, old, at, touched).into());
    }
    let required = |node: &Value| node["required"].as_array().cloned().unwrap_or_default();
    let fits = below.iter().all(|(key, it)| new[key] == *it)
        && (same("default") && same("nullable"))
        && required(new).iter().all(|name| required(old).contains(name));
    let mut node = if fits { new } else { old }.clone();
    below.into_iter().for_each(|(key, it)| node[key] = it);
    node
}

fn graft_fields(new: &Value, old: &Value, at: &Path, touched: &[Path]) -> Map<String, Value> {
    let fields = |node: &Value| node["properties"].as_object().cloned().unwrap_or_default();
    // Naming a field would prune inside it what the old schema keeps whole.
    let mut all = if old[PRESERVE] == true { Map::new() } else { fields(new) };
    // A new default would appear in every stored source.
    all.values_mut().filter_map(Value::as_object_mut).for_each(|it| drop(it.remove("default")));
    for (name, field) in fields(old) {
        let at = at.with(Segment::Key(name.clone()));
        all.insert(name.clone(), graft(&new["properties"][name], &field, &at, touched));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(properties: Value) -> Value {
        json!({"type": "object", "properties": properties})
    }

    #[test]
    fn the_new_schema_holds_wherever_old_objects_fit_it() {
        let text = json!({"type": "string"});
        let described = json!({"type": "string", "description": "New."});
        let defaulted = json!({"type": "string", "default": "x"});
        let list = json!({"type": "array", "items": text});
        let mut strict = object(json!({"a": text}));
        strict["required"] = json!(["a"]);
        let field = |it: &Value| object(json!({"a": it}));
        for (new, old, shim) in [
            (field(&described), field(&text), field(&described)),
            (field(&text), object(json!({"b": text})), object(json!({"a": text, "b": text}))),
            (field(&defaulted), object(json!({})), field(&text)),
            (field(&text), field(&defaulted), field(&defaulted)),
            (field(&list), field(&text), field(&text)),
            (strict, field(&text), field(&text)),
        ] {
            assert_eq!(graft(&new, &old, &Path::default(), &[]), shim);
        }
    }
}
