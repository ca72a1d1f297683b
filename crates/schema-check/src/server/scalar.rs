//! The checks of one value that do not look into its parts.

use serde_json::Value;

use super::{Violation, format};
use crate::{
    pattern::Pattern,
    schema::{Schema, same},
};

pub(super) fn violations(schema: &Schema, value: &Value) -> impl Iterator<Item = Violation> {
    let kind = schema.value_type();
    let fits = kind.admits(value) || (value.is_null() && schema.nullable);
    let listed = schema.choices.is_empty() || schema.choices.iter().any(|it| same(it, value));
    let choices = || format!("must be one of {}", Value::from(&schema.choices[..]));
    let general = [
        Violation::unless(Some(fits), || format!("must be of type {kind}")),
        Violation::unless(Some(listed), choices),
    ];
    let Schema { min_items, max_items, min_properties, max_properties, .. } = *schema;
    let specific = match value {
        Value::String(text) => of_string(schema, text),
        Value::Number(number) => of_number(schema, number.as_f64().unwrap_or_default()),
        Value::Array(items) => [of_size(items.len(), min_items, max_items, "items"), None, None],
        Value::Object(fields) => {
            [of_size(fields.len(), min_properties, max_properties, "fields"), None, None]
        }
        _ => [None, None, None],
    };
    general.into_iter().chain(specific).flatten()
}

fn of_size(size: usize, least: Option<f64>, most: Option<f64>, unit: &str) -> Option<Violation> {
    let size = size as f64;
    let too_few = least.filter(|least| size < *least).map(|least| ("least", least));
    let (end, limit) = too_few.or(most.filter(|most| size > *most).map(|most| ("most", most)))?;
    Some(Violation::new(format!("must have at {end} {limit} {unit}")))
}

fn of_string(schema: &Schema, text: &str) -> [Option<Violation>; 3] {
    let Schema { pattern, format, min_length, max_length, .. } = schema;
    let mismatch =
        |it: &Pattern| Violation::unless(it.matches(text), || format!("must match `{it}`"));
    [
        of_size(text.chars().count(), *min_length, *max_length, "characters"),
        pattern.as_ref().and_then(mismatch),
        Violation::unless(format::admits(format, text), || {
            format!("must have the format {format}")
        }),
    ]
}

fn of_number(schema: &Schema, number: f64) -> [Option<Violation>; 3] {
    let bound = |limit: Option<f64>, exclusive: bool, sign: f64, words: [&str; 2]| {
        let limit = limit?;
        let passes = (number - limit) * sign > 0.0 || (number == limit && !exclusive);
        (!passes).then(|| Violation::new(format!("must be {} {limit}", words[exclusive as usize])))
    };
    let multiple = schema.multiple_of.and_then(|factor| {
        let quotient = number / factor;
        let passes = (quotient - quotient.round()).abs() <= 1e-9 * quotient.abs().min(1e3);
        (!passes).then(|| Violation::new(format!("must be a multiple of {factor}")))
    });
    [
        bound(schema.minimum, schema.exclusive_minimum, 1.0, ["at least", "more than"]),
        bound(schema.maximum, schema.exclusive_maximum, -1.0, ["at most", "less than"]),
        multiple,
    ]
}
