//! What one manager owns, as paths in one object. Unlike a field set, these follow a moved value,
//! and do not depend on how a schema keys its lists.

use std::{collections::BTreeMap, sync::LazyLock};

use serde_json::{Map, Value, json};

use super::field_set::{FieldSet, ITSELF};
use crate::rules::{
    Move,
    path::{Path, Segment},
};

/// The API server has its own schema for `metadata`, whatever a CRD says.
static METADATA: LazyLock<Value> = LazyLock::new(|| {
    json!({"properties": {
        "finalizers": {"x-kubernetes-list-type": "set"},
        "ownerReferences": {
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": ["uid"],
            "items": {"x-kubernetes-map-type": "atomic"},
        },
    }})
});

/// An object, or a value in one, with its OpenAPI schema.
#[derive(Clone, Copy)]
pub(crate) struct Typed<'a> {
    pub(crate) value: &'a Value,
    pub(crate) schema: &'a Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Only that the map, the list or the item exists.
    Node,
    /// The value, and all that is in it.
    Whole,
}

#[derive(Default)]
pub(super) struct OwnedPaths(BTreeMap<Path, Extent>);

impl OwnedPaths {
    /// Leaves out the fields that `object` does not have.
    pub(super) fn read(fields: &FieldSet, object: Typed) -> Self {
        let mut paths = Self::default();
        paths.read_below(fields, object, &Path::default());
        paths
    }

    fn read_below(&mut self, fields: &FieldSet, parent: Typed, at: &Path) {
        for (key, below) in &fields.0 {
            if key == ITSELF {
                self.0.insert(at.clone(), Extent::Node);
            } else if let Some(segment) = find(key, parent.value) {
                let (child, path) = (parent.child(at, &segment), at.with(segment));
                if below.is_leaf() {
                    let is_whole = child.is_atomic() || key.starts_with("v:");
                    self.0.insert(path, if is_whole { Extent::Whole } else { Extent::Node });
                } else {
                    self.read_below(below, child, &path);
                }
            }
        }
    }

    pub(super) fn follow(&mut self, Move { from, to }: &Move) {
        let is_in_whole =
            self.0.iter().any(|(path, extent)| *extent == Extent::Whole && path.contains(from));
        let moved: Vec<_> = self.0.extract_if(.., |path, _| from.contains(path)).collect();
        if is_in_whole {
            self.0.insert(to.clone(), Extent::Whole);
        } else if !moved.is_empty() && matches!(to.0.last(), Some(Segment::Index(_))) {
            self.0.insert(to.clone(), Extent::Node);
        }
        for (path, extent) in moved {
            let below = &path.0[from.0.len()..];
            self.0.entry(Path([&to.0, below].concat())).or_insert(extent);
        }
    }

    pub(super) fn write(&self, object: Typed) -> FieldSet {
        self.write_at(object, &Path::default(), false).unwrap_or_default()
    }

    /// `None` if nothing at or below `at` is owned.
    fn write_at(&self, node: Typed, at: &Path, is_in_whole: bool) -> Option<FieldSet> {
        let extent = self.0.get(at).copied();
        let is_whole = is_in_whole || extent == Some(Extent::Whole);
        if !is_whole && !self.0.range(at..).next().is_some_and(|(next, _)| at.contains(next)) {
            return None;
        }
        if node.is_atomic() {
            return Some(FieldSet::default());
        }
        let child = |(key, segment): (String, Segment)| {
            let below = self.write_at(node.child(at, &segment), &at.with(segment), is_whole)?;
            Some((key.clone(), if key.starts_with("v:") { FieldSet::default() } else { below }))
        };
        let mut children: BTreeMap<_, _> = node.keys().into_iter().filter_map(child).collect();
        if children.is_empty() {
            return (is_whole || extent.is_some()).then(FieldSet::default);
        }
        let is_item = matches!(at.0.last(), Some(Segment::Index(_)));
        if extent == Some(Extent::Node) || (is_whole && is_item) {
            children.insert(ITSELF.into(), FieldSet::default());
        }
        Some(children.into())
    }
}

/// The field or the item of `parent` that a key of a field set names.
fn find(key: &str, parent: &Value) -> Option<Segment> {
    let (kind, text) = key.split_once(':')?;
    if kind == "f" {
        return parent.get(text).map(|_| Segment::Key(text.into()));
    }
    let wanted: Value = serde_json::from_str(text).ok()?;
    let is_named = |item: &Value| match (kind, wanted.as_object()) {
        ("k", Some(keys)) => keys.iter().all(|(name, value)| item[name] == *value),
        _ => *item == wanted,
    };
    parent.as_array()?.iter().position(is_named).map(Segment::Index)
}

impl Typed<'_> {
    /// Whether server-side apply replaces this value as a whole.
    fn is_atomic(self) -> bool {
        match self.value {
            Value::Object(_) => self.schema["x-kubernetes-map-type"] == "atomic",
            Value::Array(_) => {
                !matches!(self.schema["x-kubernetes-list-type"].as_str(), Some("map" | "set"))
            }
            _ => true,
        }
    }

    /// `at` is the path of this value.
    fn child(self, at: &Path, segment: &Segment) -> Self {
        let is_resource = at.0.is_empty() || self.schema["x-kubernetes-embedded-resource"] == true;
        let (value, schema) = match segment {
            Segment::Key(name) if is_resource && name == "metadata" => {
                (&self.value[name], &*METADATA)
            }
            Segment::Key(name) => {
                let declared = self.schema["properties"].get(name);
                (&self.value[name], declared.unwrap_or(&self.schema["additionalProperties"]))
            }
            Segment::Index(index) => (&self.value[index], &self.schema["items"]),
            Segment::Items | Segment::Values => (&Value::Null, &Value::Null),
        };
        Self { value, schema }
    }

    /// Each field or item, with the key that a field set has for it.
    fn keys(self) -> Vec<(String, Segment)> {
        let field = |name: &String| (format!("f:{name}"), Segment::Key(name.clone()));
        let item = |(index, item)| (self.key_of_item(item), Segment::Index(index));
        match self.value {
            Value::Object(fields) => fields.keys().map(field).collect(),
            Value::Array(items) => items.iter().enumerate().map(item).collect(),
            _ => Vec::new(),
        }
    }

    fn key_of_item(self, item: &Value) -> String {
        let Some(names) = self.schema["x-kubernetes-list-map-keys"].as_array() else {
            return format!("v:{item}");
        };
        let key = |name: &str| {
            let default = &self.schema["items"]["properties"][name]["default"];
            (name.to_owned(), item.get(name).unwrap_or(default).clone())
        };
        let keys: Map<_, _> = names.iter().filter_map(Value::as_str).map(key).collect();
        format!("k:{}", Value::Object(keys))
    }
}
