//! The checks of one value that do not look into its parts.

use serde_json::Value;

use super::format;
use crate::schema::{Schema, same};

/// A violation that has no place yet.
pub(super) struct Fault {
    pub(super) reason: String,
    pub(super) unknown: bool,
}

impl Fault {
    pub(super) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), unknown: false }
    }

    /// `passes` is `None` where only the API server can tell.
    fn unless(passes: Option<bool>, reason: impl FnOnce() -> String) -> Option<Self> {
        (passes != Some(true)).then(|| Self { reason: reason(), unknown: passes.is_none() })
    }
}

pub(super) fn faults(schema: &Schema, value: &Value) -> impl Iterator<Item = Fault> {
    let kind = schema.value_type();
    let fits = kind.admits(value) || (value.is_null() && schema.nullable);
    let listed = schema.choices.is_empty() || schema.choices.iter().any(|it| same(it, value));
    let general = [
        Fault::unless(Some(fits), || format!("must be of type {kind}")),
        Fault::unless(Some(listed), || {
            format!("must be one of {}", Value::from(&schema.choices[..]))
        }),
    ];
    let specific = match value {
        Value::String(text) => string_faults(schema, text),
        Value::Number(number) => number_faults(schema, number.as_f64().unwrap_or_default()),
        Value::Array(items) => {
            [size_fault(items.len(), schema.min_items, schema.max_items, "items"), None, None]
        }
        Value::Object(fields) => {
            let (least, most) = (schema.min_properties, schema.max_properties);
            [size_fault(fields.len(), least, most, "fields"), None, None]
        }
        _ => [None, None, None],
    };
    general.into_iter().chain(specific).flatten()
}

fn size_fault(size: usize, least: Option<f64>, most: Option<f64>, unit: &str) -> Option<Fault> {
    let size = size as f64;
    let too_few = least.filter(|least| size < *least).map(|least| ("least", least));
    let (end, limit) = too_few.or(most.filter(|most| size > *most).map(|most| ("most", most)))?;
    Some(Fault::new(format!("must have at {end} {limit} {unit}")))
}

fn string_faults(schema: &Schema, text: &str) -> [Option<Fault>; 3] {
    let Schema { pattern, format, min_length, max_length, .. } = schema;
    [
        size_fault(text.chars().count(), *min_length, *max_length, "characters"),
        pattern
            .as_ref()
            .and_then(|it| Fault::unless(it.matches(text), || format!("must match `{it}`"))),
        Fault::unless(format::admits(format, text), || format!("must have the format {format}")),
    ]
}

fn number_faults(schema: &Schema, number: f64) -> [Option<Fault>; 3] {
    let bound = |limit: Option<f64>, exclusive: bool, sign: f64, words: [&str; 2]| {
        let limit = limit?;
        let passes = (number - limit) * sign > 0.0 || (number == limit && !exclusive);
        Fault::unless(Some(passes), || format!("must be {} {limit}", words[usize::from(exclusive)]))
    };
    let multiple = schema.multiple_of.and_then(|factor| {
        let quotient = number / factor;
        let passes = (quotient - quotient.round()).abs() <= 1e-9 * quotient.abs().min(1e3);
        Fault::unless(Some(passes), || format!("must be a multiple of {factor}"))
    });
    [
        bound(schema.minimum, schema.exclusive_minimum, 1.0, ["at least", "more than"]),
        bound(schema.maximum, schema.exclusive_maximum, -1.0, ["at most", "less than"]),
        multiple,
    ]
}
