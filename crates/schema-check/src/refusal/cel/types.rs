//! The types that a rule sees in a schema, and how large the API server reckons their values.

use std::{fmt, ptr, sync::LazyLock};

use serde_json::{Value, json};

use crate::{
    schema::{self, RESOURCE_FIELDS, Schema},
    server::cel_name,
};

/// The largest request, less the two quotes or brackets around a value.
const ROOM: u64 = (3 << 20) - 2;

/// What a rule can read of any resource.
static RESOURCE: LazyLock<Schema> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let metadata = json!({"type": "object", "properties": {"name": text, "generateName": text}});
    let fields = json!({"apiVersion": text, "kind": text, "metadata": metadata});
    serde_json::from_value(json!({"properties": fields})).unwrap_or_default()
});

#[derive(Clone)]
pub(super) enum Type<'a> {
    /// Checked only when the rule runs.
    Dyn,
    /// Of the items of `[]`: whatever they are used as.
    Open,
    Named(&'static str),
    List(Box<Type<'a>>),
    Map(Box<Type<'a>>, Box<Type<'a>>),
    Optional(Box<Type<'a>>),
    Object(&'a Schema),
}

impl<'a> Type<'a> {
    pub(super) const BOOL: Self = Self::Named("bool");
    pub(super) const INT: Self = Self::Named("int");
    pub(super) const STRING: Self = Self::Named("string");

    /// `None` for a value without a type, which rules cannot read.
    pub(super) fn of(schema: &'a Schema) -> Option<Self> {
        Some(match (schema.value_type(), schema.map_values()) {
            (schema::Type::Any, _) => return None,
            (schema::Type::IntOrString, _) => Self::Dyn,
            (schema::Type::Array, _) => Self::List(Self::of(schema.items.as_ref()?)?.into()),
            (schema::Type::Object, Some(values)) => {
                Self::Map(Self::STRING.into(), Self::of(values)?.into())
            }
            (schema::Type::Object, None) => Self::Object(schema),
            (schema::Type::Boolean, _) => Self::BOOL,
            (schema::Type::Integer, _) => Self::INT,
            (schema::Type::Number, _) => Self::Named("double"),
            (schema::Type::String, _) => Self::Named(match schema.format.as_str() {
                "byte" => "bytes",
                "duration" => "duration",
                "date" | "date-time" => "timestamp",
                _ => "string",
            }),
        })
    }

    /// The type of a value that has either, if CEL lets them mix.
    pub(super) fn join(&self, other: &Self) -> Option<Self> {
        use Type::{Dyn, List, Map, Named, Object, Open, Optional};
        Some(match (self, other) {
            (Open, it) | (it, Open) => it.clone(),
            (Dyn, _) | (_, Dyn) => Dyn,
            (Named(a), Named(b)) if a == b => self.clone(),
            (Named("null"), it) | (it, Named("null")) if it.is_nullable() => it.clone(),
            (List(a), List(b)) => List(a.join(b)?.into()),
            (Optional(a), Optional(b)) => Optional(a.join(b)?.into()),
            (Map(a, x), Map(b, y)) => Map(a.join(b)?.into(), x.join(y)?.into()),
            (Object(a), Object(b)) if ptr::eq(*a, *b) => self.clone(),
            _ => return None,
        })
    }

    fn is_nullable(&self) -> bool {
        let plain = ["bool", "int", "uint", "double", "string", "bytes", "type"];
        match self {
            Self::Named(name) => !plain.contains(name),
            other => matches!(other, Self::Object(_) | Self::Optional(_)),
        }
    }

    pub(super) fn is(&self, name: &str) -> bool {
        matches!(self, Self::Named(own) if *own == name)
    }

    pub(super) fn has_fixed_size(&self) -> bool {
        match self {
            Self::Optional(inner) => inner.has_fixed_size(),
            _ => ["bool", "int", "uint", "double", "duration", "timestamp"]
                .iter()
                .any(|it| self.is(it)),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dyn | Self::Open => f.write_str("dyn"),
            Self::Named(name) => f.write_str(name),
            Self::List(item) => write!(f, "list({item})"),
            Self::Map(key, value) => write!(f, "map({key}, {value})"),
            Self::Optional(inner) => write!(f, "optional({inner})"),
            Self::Object(_) => f.write_str("object"),
        }
    }
}

/// The property that a rule calls `name`.
pub(super) fn field<'a>(object: &'a Schema, name: &str) -> Option<&'a Schema> {
    let declares = |path| object.at_json_path(path).is_some();
    let declares_all = || {
        [".apiVersion", ".kind", ".metadata.name", ".metadata.generateName"]
            .into_iter()
            .all(declares)
    };
    if object.is_resource && RESOURCE_FIELDS.contains(&name) && !declares_all() {
        return RESOURCE.properties.get(name);
    }
    object.properties.iter().find(|(own, _)| cel_name(own) == name).map(|(_, property)| property)
}

/// The most bytes, items or entries of a value. It is 0 for numbers, booleans and objects.
pub(super) fn size(schema: &Schema) -> u64 {
    let limit = |most: Option<f64>| most.map(|most| most as u64);
    let text = || limit(schema.max_length).map(|characters| characters.saturating_mul(4));
    let longest =
        || schema.choices.iter().filter_map(Value::as_str).map(|it| it.len() as u64).max();
    match (schema.value_type(), schema.format.as_str(), &schema.items, schema.map_values()) {
        (schema::Type::Array, _, Some(items), _) => {
            limit(schema.max_items).unwrap_or_else(|| ROOM / (least_bytes(items) + 1))
        }
        (schema::Type::Object, _, _, Some(values)) => {
            limit(schema.max_properties).unwrap_or_else(|| ROOM / (least_bytes(values) + 6))
        }
        (schema::Type::String, "byte", ..) => limit(schema.max_length).unwrap_or(ROOM),
        (schema::Type::String, "date", ..) => 12,
        (schema::Type::String, "duration" | "date-time", ..) => 32,
        (schema::Type::String, ..) => text().or_else(longest).unwrap_or(ROOM),
        (schema::Type::IntOrString, ..) => text().unwrap_or(ROOM),
        _ => 0,
    }
}

/// How many values of this schema fit into the largest request.
pub(super) fn most_in_a_request(schema: &Schema) -> u64 {
    (ROOM + 2) / (least_bytes(schema) + 1)
}

/// The length of the shortest value in JSON.
fn least_bytes(schema: &Schema) -> u64 {
    match (schema.value_type(), schema.format.as_str()) {
        (schema::Type::Integer | schema::Type::Number | schema::Type::IntOrString, _) => 1,
        (schema::Type::Boolean, _) => 4,
        (schema::Type::String, "duration") => 3,
        (schema::Type::String, "date") => 12,
        (schema::Type::String, "date-time") => 21,
        _ => {
            let needed = schema.properties.iter().filter(|(name, property)| {
                schema.required.contains(name)
                    && property.default.is_none()
                    && Type::of(property).is_some()
            });
            2 + needed.map(|(name, it)| name.len() as u64 + least_bytes(it) + 4).sum::<u64>()
        }
    }
}
