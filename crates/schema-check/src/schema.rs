//! A structural schema, as a CRD writes it.

use std::{collections::BTreeMap, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

use crate::{cel::CelRule, pattern::Pattern};

/// The fields that every resource has, whatever its schema says.
pub(crate) const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
pub(crate) const COMBINATIONS: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Schema {
    #[serde(rename = "type")]
    pub(crate) kind: Type,
    #[serde(deserialize_with = "or_empty")]
    pub(crate) description: String,
    pub(crate) nullable: bool,
    pub(crate) default: Option<Value>,

    #[serde(deserialize_with = "or_empty")]
    pub(crate) properties: BTreeMap<String, Schema>,
    pub(crate) additional_properties: Option<MapValues>,
    pub(crate) items: Option<Box<Schema>>,

    #[serde(deserialize_with = "or_empty")]
    pub(crate) required: Vec<String>,
    #[serde(rename = "enum", deserialize_with = "or_empty")]
    pub(crate) choices: Vec<Value>,
    pub(crate) format: String,
    pub(crate) pattern: Option<Pattern>,
    pub(crate) minimum: Option<f64>,
    pub(crate) maximum: Option<f64>,
    pub(crate) exclusive_minimum: bool,
    pub(crate) exclusive_maximum: bool,
    pub(crate) multiple_of: Option<f64>,
    pub(crate) min_length: Option<f64>,
    pub(crate) max_length: Option<f64>,
    pub(crate) min_items: Option<f64>,
    pub(crate) max_items: Option<f64>,
    pub(crate) min_properties: Option<f64>,
    pub(crate) max_properties: Option<f64>,

    pub(crate) all_of: Vec<Schema>,
    pub(crate) any_of: Vec<Schema>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) not: Option<Box<Schema>>,
    /// Those four as the CRD writes them.
    #[serde(skip)]
    pub(crate) written: BTreeMap<&'static str, String>,

    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub(crate) preserves_unknown: bool,
    #[serde(rename = "x-kubernetes-embedded-resource")]
    pub(crate) is_resource: bool,
    #[serde(rename = "x-kubernetes-int-or-string")]
    pub(crate) int_or_string: bool,
    #[serde(rename = "x-kubernetes-list-type")]
    pub(crate) list_type: ListType,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub(crate) list_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-map-type")]
    pub(crate) map_type: Option<String>,
    #[serde(rename = "x-kubernetes-validations", deserialize_with = "or_empty")]
    pub(crate) rules: Vec<CelRule>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Type {
    #[default]
    #[serde(rename(deserialize = ""))]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    #[serde(skip_deserializing)]
    IntOrString,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ListType {
    #[default]
    Atomic,
    Set,
    Map,
}

/// `additionalProperties`.
#[derive(Debug, PartialEq)]
pub(crate) enum MapValues {
    Allowed(bool),
    Schema(Box<Schema>),
}

impl Schema {
    /// Adds what serde cannot know. `keeps_all` is the CRD's `spec.preserveUnknownFields`.
    pub(crate) fn complete(&mut self, source: &Value, keeps_all: bool) {
        self.preserves_unknown |=
            keeps_all && matches!(self.value_type(), Type::Any | Type::Object | Type::Array);
        for keyword in COMBINATIONS {
            self.written.extend(source.get(keyword).map(|it| (keyword, it.to_string())));
        }
        for (name, property) in &mut self.properties {
            property.complete(&source["properties"][name], keeps_all);
        }
        if let Some(items) = &mut self.items {
            items.complete(&source["items"], keeps_all);
        }
        if let Some(MapValues::Schema(values)) = &mut self.additional_properties {
            values.complete(&source["additionalProperties"], keeps_all);
        }
    }

    pub(crate) fn value_type(&self) -> Type {
        if self.int_or_string { Type::IntOrString } else { self.kind }
    }

    pub(crate) fn map_values(&self) -> Option<&Schema> {
        match &self.additional_properties {
            Some(MapValues::Schema(schema)) => Some(schema),
            _ => None,
        }
    }

    /// The schema of a property, or of a map's entry.
    pub(crate) fn field(&self, name: &str) -> Option<&Schema> {
        self.properties.get(name).or_else(|| self.map_values())
    }

    /// The schema at a path such as `.spec.labels['a.b']`.
    pub(crate) fn at_json_path(&self, path: &str) -> Option<&Schema> {
        let (name, rest) = match path.strip_prefix("['") {
            _ if path.is_empty() => return Some(self),
            Some(quoted) => quoted.split_once("']")?,
            None => {
                let path = path.strip_prefix('.')?;
                path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
            }
        };
        self.field(name)?.at_json_path(rest)
    }

    /// Whether a field is kept because this is a resource.
    pub(crate) fn is_resource_field(&self, name: &str) -> bool {
        self.is_resource && RESOURCE_FIELDS.contains(&name)
    }

    pub(crate) fn keeps(&self, name: &str) -> bool {
        self.is_open() || self.properties.contains_key(name)
    }

    /// Whether fields that are not properties are kept.
    pub(crate) fn is_open(&self) -> bool {
        self.preserves_unknown || self.additional_properties.is_some()
    }
}

impl Type {
    pub(crate) fn admits(self, value: &Value) -> bool {
        let is_integer = || {
            let whole = |number: f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
            value.is_i64() || value.as_f64().is_some_and(whole)
        };
        match self {
            Type::Any => true,
            Type::Object => value.is_object(),
            Type::Array => value.is_array(),
            Type::String => value.is_string(),
            Type::Integer => is_integer(),
            Type::Number => value.is_number(),
            Type::Boolean => value.is_boolean(),
            Type::IntOrString => value.is_string() || is_integer(),
        }
    }

    pub(crate) fn includes(self, other: Type) -> bool {
        use Type::{Any, IntOrString, Integer, Number, String};
        self == other
            || matches!(
                (self, other),
                (Any, _) | (Number, Integer) | (IntOrString, Integer | String)
            )
    }
}

/// Equality in which 1 and 1.0 are the same number.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => a == b,
    }
}

/// `properties:` with nothing after it is null, which the API server takes for empty.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

// An untagged enum would copy each subtree once for every map above it, and lose the error's path.
impl<'de> Deserialize<'de> for MapValues {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = MapValues;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a schema or a boolean")
            }

            fn visit_bool<E>(self, allowed: bool) -> Result<MapValues, E> {
                Ok(MapValues::Allowed(allowed))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<MapValues, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(map)).map(MapValues::Schema)
            }
        }

        input.deserialize_any(Either)
    }
}
