//! A value as a CEL rule sees it.

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use kube_cel::cel;
use serde_json::{Map, Value};

use crate::schema::{Schema, Type};

const RESERVED: [&str; 21] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "false",
    "for",
    "function",
    "if",
    "import",
    "in",
    "let",
    "loop",
    "namespace",
    "null",
    "package",
    "return",
    "true",
    "var",
    "void",
    "while",
];

pub(super) fn typed(schema: Option<&Schema>, value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => cel::Value::Bool(*value),
        Value::Number(number) => {
            let float = number.as_f64().unwrap_or_default();
            match (schema.map(|schema| schema.kind), number.as_i64()) {
                (Some(Type::Number), _) => cel::Value::Float(float),
                (_, Some(integer)) => cel::Value::Int(integer),
                (Some(Type::Integer), None) => cel::Value::Int(float as i64),
                (_, None) => cel::Value::Float(float),
            }
        }
        Value::String(text) => {
            let formatted = schema.and_then(|schema| formatted(&schema.format, text));
            formatted.unwrap_or_else(|| text.as_str().into())
        }
        Value::Array(items) => {
            let schema = schema.and_then(|schema| schema.items.as_deref());
            items.iter().map(|item| typed(schema, item)).collect::<Vec<_>>().into()
        }
        Value::Object(fields) => object(schema, fields).into(),
    }
}

fn formatted(format: &str, text: &str) -> Option<cel::Value> {
    match format {
        "byte" => BASE64_STANDARD.decode(text).ok().map(Into::into),
        "date" => cel::functions::timestamp(Arc::new(format!("{text}T00:00:00Z"))).ok(),
        "date-time" => cel::functions::timestamp(Arc::new(text.into())).ok(),
        "duration" => cel::functions::duration(Arc::new(text.into())).ok(),
        _ => None,
    }
}

/// A map keeps its keys. An object's names are escaped, and its nulls count as absent.
fn object(schema: Option<&Schema>, fields: &Map<String, Value>) -> HashMap<String, cel::Value> {
    let is_map = schema.is_some_and(|schema| schema.additional_properties.is_some());
    let mut entries = HashMap::new();
    for (name, value) in fields.iter().filter(|(_, value)| is_map || !value.is_null()) {
        let value = typed(schema.and_then(|schema| schema.field(name)), value);
        if !is_map && RESERVED.contains(&name.as_str()) {
            entries.insert(cel_name(name), value.clone());
        }
        entries.insert(if is_map { name.clone() } else { escaped(name) }, value);
    }
    entries
}

/// What a rule calls a property.
pub(crate) fn cel_name(name: &str) -> String {
    if RESERVED.contains(&name) { format!("__{name}__") } else { escaped(name) }
}

fn escaped(name: &str) -> String {
    let escapes =
        [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let needed = escapes.iter().filter(|(mark, _)| name.contains(mark));
    needed.fold(name.into(), |name: String, (mark, word)| name.replace(mark, word))
}
