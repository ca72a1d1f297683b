//! The demand that a default fits its own schema.

use super::refusals::Refusals;
use crate::{
    Path,
    schema::Schema,
    server::{self, OldValue},
};

/// The API server does not look at the defaults of a map's values.
pub(super) fn check(schema: &Schema, out: &mut Refusals) {
    if let Some(default) = &schema.default {
        let has_value = |at: &Path| at.find(default).is_some_and(|it| !it.is_null());
        for unknown in server::pruned(schema, default).into_iter().filter(has_value) {
            out.add(&format!("its default has the undeclared field {unknown}"));
        }
        for it in server::validate(schema, default, OldValue::Nothing) {
            match it.path.steps() {
                _ if it.unknown => {}
                [] => out.add(&format!("its default {}", it.reason)),
                _ => out.add(&format!("in its default, {} {}", it.path, it.reason)),
            }
        }
    }
    for (name, property) in schema.properties.iter().filter(|it| !schema.is_resource_field(it.0)) {
        check(property, &mut out.field(name));
    }
    if let Some(items) = &schema.items {
        check(items, &mut out.below("[]"));
    }
}
