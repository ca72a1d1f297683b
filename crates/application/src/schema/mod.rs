//! Converts a chart's values schema into a structural schema. No I/O.
//!
//! An Application holds only what overrides the chart's own values, and Helm checks the merged
//! result against the whole schema. So leaving a check out is safe, and three are left out on
//! purpose: no default is copied, every field may be null, and outside of lists none is required.

mod change;
mod leaf;
mod parts;

use std::collections::BTreeSet;

use fleetwright_api_types::FreeForm;
use serde_json::{Value, json};

pub(crate) use self::change::{unlisted, widen};
use self::{
    leaf::{INT_OR_STRING, Type},
    parts::{Part, Parts},
};

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// Each level is two in the CRD's JSON, which is read to a depth of 128.
const DEEPEST: usize = 40;

/// A few references can unfold into billions of fields.
const MOST_PARTS: usize = 50_000;

/// What a values schema becomes.
#[derive(Debug, Default)]
pub(crate) struct Structural {
    /// The schema of an Application's `spec`.
    pub(crate) spec: Value,
    /// The paths of the required values, outside of lists and maps.
    pub(crate) required: Vec<Vec<String>>,
    pub(crate) free_form: Vec<FreeForm>,
}

/// The error completes "spec.schema".
pub(crate) fn convert(schema: &Value) -> Result<Structural, String> {
    let mut converter = Converter { root: schema, budget: MOST_PARTS, out: Structural::default() };
    let top = Place { shown: "spec".into(), keys: Some(Vec::new()), in_list: false, depth: 0 };
    let mut spec = converter.node(vec![Part::root(schema)], &top);
    if converter.budget == 0 {
        return Err(format!(
            "unfolds into over {MOST_PARTS} parts; replace a large $ref with {{}}"
        ));
    }
    if spec["type"] != "object" && spec[PRESERVE] != true {
        return Err("must describe an object, as a chart's values are one".into());
    }
    (spec["type"], spec["nullable"]) = (json!("object"), json!(false));
    Ok(Structural { spec, ..converter.out })
}

/// Where a value is.
struct Place {
    shown: String,
    /// The way to it, unless that passes a list or a map.
    keys: Option<Vec<String>>,
    in_list: bool,
    depth: usize,
}

impl Place {
    fn field(&self, name: &str) -> Self {
        let keys = self.keys.as_ref().map(|keys| [keys.as_slice(), &[name.into()]].concat());
        Self { keys, ..self.each(&format!(".{name}")) }
    }

    fn each(&self, step: &str) -> Self {
        let (shown, in_list) = (format!("{}{step}", self.shown), self.in_list || step == "[]");
        Self { shown, keys: None, in_list, depth: self.depth + 1 }
    }
}

struct Converter<'a> {
    root: &'a Value,
    budget: usize,
    out: Structural,
}

impl<'a> Converter<'a> {
    fn node(&mut self, parts: Vec<Part<'a>>, at: &Place) -> Value {
        let mut node = json!({"nullable": true});
        let texts = parts.iter().flat_map(|it| ["description", "title"].map(|key| &it.schema[key]));
        let own_text = texts.filter_map(Value::as_str).next();
        let parts = Parts::unfold(parts, self.root, &mut self.budget);
        let text =
            own_text.or_else(|| parts.as_ref().ok()?.certain("description").next()?.as_str());
        let mut sentences = Vec::from_iter(text.map(String::from));
        let gap = parts.and_then(|parts| self.fill(&mut node, &parts, at)).unwrap_or_else(|why| {
            node[PRESERVE] = json!(true);
            Some(why)
        });
        // `kubectl explain` does not look into an allOf.
        sentences.extend(node["allOf"][0].get("enum").map(|choices| format!("One of {choices}.")));
        if let Some(reason) = gap {
            sentences.push(format!("Free-form, because {reason}. Helm checks it."));
            self.out.free_form.push(FreeForm { path: at.shown.clone(), reason });
        }
        if !sentences.is_empty() {
            node["description"] = json!(sentences.join("\n\n"));
        }
        node
    }

    /// Returns why a part of the value is free-form. The error says why all of it is.
    fn fill(
        &mut self,
        node: &mut Value,
        parts: &Parts<'a>,
        at: &Place,
    ) -> Result<Option<String>, String> {
        if at.depth > DEEPEST {
            return Err(format!("it is over {DEEPEST} levels deep"));
        }
        let type_ = match leaf::type_of(parts)? {
            Type::Named(type_) => type_,
            open => {
                node[if matches!(open, Type::Any) { PRESERVE } else { INT_OR_STRING }] =
                    json!(true);
                self.note_required(parts, at);
                return Ok(None);
            }
        };
        node["type"] = json!(type_);
        let gap = leaf::bound(node, type_, parts);
        Ok(match type_ {
            "object" => self.object(node, parts, at),
            "array" => self.list(node, parts, at),
            _ => gap,
        })
    }

    fn list(&mut self, node: &mut Value, parts: &Parts<'a>, at: &Place) -> Option<String> {
        let is_tuple =
            parts.possible("items").chain(parts.possible("prefixItems")).any(Value::is_array);
        let items = if is_tuple { Vec::new() } else { parts.inside(|it| &it["items"]) };
        node["items"] = self.node(items, &at.each("[]"));
        is_tuple.then(|| "its items differ by position".into())
    }

    fn object(&mut self, node: &mut Value, parts: &Parts<'a>, at: &Place) -> Option<String> {
        let required = self.note_required(parts, at);
        let names = parts.possible("properties").filter_map(Value::as_object);
        let names: BTreeSet<_> = names.flat_map(|fields| fields.keys()).collect();
        for &name in &names {
            let field = parts.inside(|it| &it["properties"][name]);
            node["properties"][name] = self.node(field, &at.field(name));
        }
        // Helm merges no default into a list's items, so there the Application must say it all.
        let required: Vec<_> = names.iter().filter(|it| required.contains(it.as_str())).collect();
        if at.in_list && !required.is_empty() {
            node["required"] = json!(required);
        }
        self.other_keys(node, parts, !names.is_empty(), at)
    }

    /// A CRD prunes the keys that it does not list, and JSON Schema allows them unless it says not.
    fn other_keys(
        &mut self,
        node: &mut Value,
        parts: &Parts<'a>,
        has_fields: bool,
        at: &Place,
    ) -> Option<String> {
        let is_typed = |it: &Value| it.as_object().is_some_and(|it| !it.is_empty());
        let gap = match (parts.possible("additionalProperties").any(is_typed), has_fields) {
            _ if parts.possible("patternProperties").any(is_typed) => "its keys follow patterns",
            (true, true) => "it has both named fields and keys of the user's choice",
            (true, false) => {
                let values = parts.inside(|it| &it["additionalProperties"]);
                node["additionalProperties"] = self.node(values, &at.each("{}"));
                return None;
            }
            (false, _) => {
                if !parts.forbid_other_keys() || parts.possible(PRESERVE).any(|it| it == true) {
                    node[PRESERVE] = json!(true);
                }
                return None;
            }
        };
        node[PRESERVE] = json!(true);
        Some(gap.into())
    }

    fn note_required(&mut self, parts: &Parts<'a>, at: &Place) -> BTreeSet<&'a str> {
        let lists = parts.certain("required").filter_map(Value::as_array);
        let names: BTreeSet<_> = lists.flatten().filter_map(Value::as_str).collect();
        self.out.required.extend(names.iter().filter_map(|name| at.field(name).keys));
        names
    }
}

#[cfg(test)]
mod tests;
