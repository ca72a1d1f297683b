//! Building a JSON value from either syntax, within the limits.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::{error::Problem, limits::DEPTH, meter::Meter};

/// Reads one value at some depth of an object.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    meter: &'a Meter,
    depth: usize,
}

impl<'a> Node<'a> {
    pub(crate) fn root(meter: &'a Meter) -> Self {
        Self { meter, depth: 0 }
    }

    pub(crate) fn child<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == DEPTH {
            return Err(self.meter.refuse(Problem::TooDeep));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// Like kubectl, this turns the keys `80` and `yes` into "80" and "true".
    pub(crate) fn key<'de, A: MapAccess<'de>>(
        self,
        map: &mut A,
    ) -> Result<Option<String>, A::Error> {
        match map.next_key_seed(self)? {
            None => Ok(None),
            Some(Value::String(key)) => Ok(Some(key)),
            Some(key @ (Value::Bool(_) | Value::Number(_))) => Ok(Some(key.to_string())),
            // `{{ .Values.name }}` is valid YAML: a mapping whose key is a mapping.
            Some(Value::Object(_)) => Err(self.meter.refuse(Problem::Template)),
            Some(_) => Err(self.meter.refuse(Problem::Key)),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        self.meter.charge(1, 0)?;
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or(Value::from(value as f64), Value::from))
    }

    /// kubectl sends 1.0 as 1.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.to_string().parse::<i64>().map_or(Value::from(value), Value::from))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.meter.charge(0, value.len())?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let (child, mut items) = (self.child()?, Vec::new());
        while let Some(item) = input.next_element_seed(child)? {
            items.push(item);
        }
        Ok(items.into())
    }

    /// Of two equal keys the last one counts, as for kubectl.
    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let (child, mut fields) = (self.child()?, Map::new());
        while let Some(key) = child.key(&mut input)? {
            fields.insert(key, input.next_value_seed(child)?);
        }
        Ok(fields.into())
    }
}
