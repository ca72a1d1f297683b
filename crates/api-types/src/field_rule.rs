//! The field rules of a Migration, as they are written.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One change to the shape of an object. In a path, `[]` stands for every list item, `{}` for
/// every map value, and `["a.b/c"]` for a key that has dots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum FieldRule {
    /// Moves a value to another field.
    Move {
        /// The old field.
        from: String,
        /// The new field.
        to: String,
        /// Make the value the one item of a list, unless it is a list.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        as_list: bool,
    },
    /// Sets a field.
    Set {
        /// The field.
        path: String,
        /// Its new value.
        #[schemars(schema_with = "any_value")]
        value: Value,
        /// Leave a value that is there.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        if_absent: bool,
    },
    /// Puts a credential into a Secret, and a reference with `name` and `key` in its place.
    ToSecret {
        /// The field that holds the credential.
        from: String,
        /// The field that gets the reference.
        to: String,
    },
    /// Gives a value up. No other value may be lost.
    Drop {
        /// The field.
        path: String,
    },
}

pub(crate) fn any_value(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-preserve-unknown-fields": true})
}
