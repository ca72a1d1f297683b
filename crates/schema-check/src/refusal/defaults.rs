//! The demand that a default fits its own schema.

use super::Refusal;
use crate::{
    Path,
    path::join,
    schema::Schema,
    server::{self, Before},
};

pub(super) fn refusals(root: &Schema) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    walk(root, "", &mut refusals);
    refusals
}

/// The API server does not look at the defaults of a map's values.
fn walk(schema: &Schema, path: &str, out: &mut Vec<Refusal>) {
    if let Some(default) = &schema.default {
        let has_value = |at: &Path| at.find(default).is_some_and(|it| !it.is_null());
        for unknown in server::pruned(schema, default).into_iter().filter(has_value) {
            out.push(Refusal::new(path, format!("its default has the undeclared field {unknown}")));
        }
        let violations = server::validate(schema, default, Before::Nothing).into_iter();
        out.extend(violations.filter(|it| !it.unknown).map(|it| match it.path.steps() {
            [] => Refusal::new(path, format!("its default {}", it.reason)),
            _ => Refusal::new(path, format!("in its default, {} {}", it.path, it.reason)),
        }));
    }
    for (name, property) in schema.properties.iter().filter(|it| !schema.is_resource_field(it.0)) {
        walk(property, &join(path, name), out);
    }
    if let Some(items) = &schema.items {
        walk(items, &format!("{path}[]"), out);
    }
}
