//! Guessing which new field takes the place of a removed one.

use crate::{path::join, schema::Schema};

/// The least share of letters that two names must have in common.
const SIMILAR: f64 = 0.6;

pub(super) struct Field<'a> {
    pub(super) parent: String,
    pub(super) name: &'a str,
    pub(super) schema: &'a Schema,
}

/// Adds a field, and the fields of the objects in it.
pub(super) fn collect<'a>(field: Field<'a>, out: &mut Vec<Field<'a>>) {
    for (name, schema) in &field.schema.properties {
        collect(Field { parent: join(&field.parent, field.name), name, schema }, out);
    }
    out.push(field);
}

/// The one best candidate. A tie gives none, because a wrong hint is worse than no hint.
pub(super) fn suggest(removed: &Field, added: &[Field]) -> Option<String> {
    let scored = added.iter().map(|candidate| (likeness(removed, candidate), candidate));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score >= SIMILAR).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (best, field) = scored.first()?;
    scored.get(1).is_none_or(|(next, _)| next < best).then(|| join(&field.parent, field.name))
}

fn likeness(old: &Field, new: &Field) -> f64 {
    let (from, to) = (old.schema, new.schema);
    let same_type = from.value_type() == to.value_type();
    let same_words = !from.description.is_empty() && from.description == to.description;
    let same_fields =
        !from.properties.is_empty() && from.properties.keys().eq(to.properties.keys());
    let is_near = new.parent.starts_with(&old.parent) || old.parent.starts_with(&new.parent);
    let by_name = match old.parent == new.parent {
        true => name_likeness(old.name, new.name),
        false if old.name == new.name && same_type && (is_near || same_words) => SIMILAR,
        false => 0.0,
    };
    let by_content = same_type && old.parent == new.parent && (same_words || same_fields);
    by_name + f64::from(u8::from(by_content))
}

fn name_likeness(old: &str, new: &str) -> f64 {
    let (old, new) = (old.to_lowercase(), new.to_lowercase());
    let contained = old.len().min(new.len()) > 3 && (old.contains(&new) || new.contains(&old));
    strsim::normalized_damerau_levenshtein(&old, &new).max(if contained { SIMILAR } else { 0.0 })
}
