//! Walking two schemas side by side, to find the fields that come and go.

use super::{
    constraints,
    renames::{self, Field},
};
use crate::{
    Finding,
    Rule::{FieldAdded, FieldRemoved, Loosened, RequiredAdded, UnknownFieldsPruned},
    path::join,
    schema::{RESOURCE_FIELDS, Schema, Type},
};

pub(super) fn compare(old: &Schema, new: &Schema) -> Vec<Finding> {
    let mut walk = Walk::default();
    walk.node(old, new, "", (false, false));
    for (index, removed) in &walk.removed {
        if let Some(successor) = renames::suggest(removed, &walk.added) {
            walk.findings[*index].message += &format!(" Perhaps it is now `{successor}`.");
        }
    }
    walk.findings
}

#[derive(Default)]
struct Walk<'a> {
    findings: Vec<Finding>,
    /// The topmost pruned fields, each with the index of its finding.
    removed: Vec<(usize, Field<'a>)>,
    added: Vec<Field<'a>>,
}

/// Whether the old and the new schema keep unknown fields unasked: as metadata, or as the items
/// of a list that preserves them.
type Inherited = (bool, bool);

impl<'a> Walk<'a> {
    fn node(&mut self, old: &'a Schema, new: &'a Schema, path: &str, inherited: Inherited) {
        self.findings.extend(constraints::compare(old, new).into_iter().map(|it| it.at(path)));
        let preserved =
            (inherited.0 || old.preserves_unknown, inherited.1 || new.preserves_unknown);
        self.findings.extend(unknown_fields(old, new, preserved).map(|it| it.at(path)));
        self.required(old, new, path);
        self.old_properties(old, new, path, preserved.1);
        self.new_properties(old, new, path, preserved.0);
        match (old.items.as_deref(), new.items.as_deref()) {
            (Some(old), Some(new)) => self.node(old, new, &format!("{path}[]"), preserved),
            (Some(old), None) => self.gone_below(old, &format!("{path}[]"), preserved.1),
            _ => {}
        }
        match (old.map_values(), new.map_values()) {
            (Some(old), Some(new)) => self.node(old, new, &format!("{path}{{}}"), (false, false)),
            (Some(old), None) => self.gone_below(old, &format!("{path}{{}}"), preserved.1),
            _ => {}
        }
    }

    fn required(&mut self, old: &Schema, new: &Schema, path: &str) {
        for name in new.required.iter().filter(|name| !old.required.contains(name)) {
            let has_default = new.field(name).is_some_and(|field| field.default.is_some());
            let always_there = path.is_empty() && RESOURCE_FIELDS.contains(&name.as_str());
            let finding = match has_default || always_there {
                true => RequiredAdded.notice("It is now required, and is filled in when left out."),
                false => RequiredAdded.breaking("It is now required, and has no default."),
            };
            self.findings.push(finding.at(join(path, name)));
        }
        let optional = |name: &&String| !new.required.contains(name) && new.field(name).is_some();
        for name in old.required.iter().filter(optional) {
            self.findings.push(Loosened.notice("It is no longer required.").at(join(path, name)));
        }
    }

    fn old_properties(&mut self, old: &'a Schema, new: &'a Schema, parent: &str, preserved: bool) {
        for (name, property) in &old.properties {
            let path = join(parent, name);
            if let Some(successor) = new.properties.get(name) {
                let always_kept = (old.is_resource_field(name), new.is_resource_field(name));
                self.node(property, successor, &path, always_kept);
            } else if let Some(values) = new.map_values() {
                let message = "It leaves the schema, and becomes an entry of a map.";
                self.findings.push(FieldRemoved.notice(message).at(&path));
                self.node(property, values, &path, (false, false));
            } else if preserved || new.is_resource_field(name) {
                self.gone(property, &path, true);
            } else {
                let field = Field { parent: parent.into(), name, schema: property };
                self.removed.push((self.findings.len(), field));
                self.gone(property, &path, false);
            }
        }
    }

    fn gone(&mut self, old: &Schema, path: &str, kept: bool) {
        let finding = match kept {
            true => FieldRemoved.notice("It leaves the schema, but its values are kept."),
            false => FieldRemoved.breaking("It leaves the schema, so its values are pruned."),
        };
        self.findings.push(finding.at(path));
        if let Some(default) = old.default.as_ref().filter(|_| kept) {
            self.findings.push(constraints::default_removed(default).at(path));
        }
        self.gone_below(old, path, kept);
    }

    fn gone_below(&mut self, old: &Schema, path: &str, kept: bool) {
        for (name, property) in &old.properties {
            self.gone(property, &join(path, name), kept);
        }
        for (child, mark) in [(old.items.as_deref(), "[]"), (old.map_values(), "{}")] {
            if let Some(child) = child {
                self.gone_below(child, &format!("{path}{mark}"), kept);
            }
        }
    }

    fn new_properties(&mut self, old: &'a Schema, new: &'a Schema, parent: &str, preserved: bool) {
        let added = new.properties.iter().filter(|(name, _)| !old.properties.contains_key(*name));
        for (name, property) in added {
            let path = join(parent, name);
            let admits_all = property.preserves_unknown && property.value_type() == Type::Any;
            if let Some(values) = old.map_values() {
                self.node(values, property, &path, (false, false));
            } else if preserved && !admits_all && !old.is_resource_field(name) {
                let message = "It could hold anything, and is now pruned and validated.";
                self.findings.push(FieldAdded.breaking(message).at(&path));
            } else {
                let default =
                    property.default.as_ref().map(|it| format!(", with the default {it}"));
                let message = format!("It is new{}.", default.unwrap_or_default());
                self.findings.push(FieldAdded.notice(message).at(&path));
            }
            let field = Field { parent: parent.into(), name, schema: property };
            renames::collect(field, &mut self.added);
        }
    }
}

/// How the fate of the fields that the schema does not name changes.
fn unknown_fields(old: &Schema, new: &Schema, preserved: Inherited) -> Option<Finding> {
    let has_fields = |schema: &Schema| matches!(schema.value_type(), Type::Any | Type::Object);
    if !has_fields(old) || !has_fields(new) {
        let now_typed = preserved == (true, false) && new.items.is_some() && old.items.is_none();
        return now_typed.then(|| UnknownFieldsPruned.breaking("Its items now have a schema."));
    }
    let (was_open, is_open) = (preserved.0 || old.is_open(), preserved.1 || new.is_open());
    let kept_anything = preserved.0 && old.additional_properties.is_none();
    let now_typed = new.map_values().is_some() && old.map_values().is_none();
    let message = if was_open && !is_open {
        "Fields that the schema does not name are no longer kept."
    } else if was_open && now_typed || kept_anything && new.additional_properties.is_some() {
        "It becomes a map, whose values are pruned and validated."
    } else if old.map_values().is_some() && new.map_values().is_none() && !preserved.1 {
        "The map's values lose their schema, so the fields in them are pruned."
    } else {
        let opens = is_open && !was_open;
        return opens.then(|| Loosened.notice("Fields that the schema does not name are kept."));
    };
    Some(UnknownFieldsPruned.breaking(message))
}
