//! Finds the values that the API server did not keep. No I/O.

use jiff::SignedDuration;
use serde_json::Value;

use crate::rules::path::{Path, Segment};

/// The values of `sent` that `stored` lacks or has changed. Admission and defaults may add others.
pub(crate) fn lost(sent: &Value, stored: &Value, at: &Path) -> Vec<Path> {
    match (sent, stored) {
        (Value::Null, _) => Vec::new(),
        (Value::Object(fields), _) if stored.is_object() || !fields.is_empty() => (fields.iter())
            .flat_map(|(key, it)| lost(it, &stored[key], &at.with(Segment::Key(key.clone()))))
            .collect(),
        (Value::Array(items), Value::Array(stored)) => lost_items(items, stored, at),
        _ if is_same(sent, stored) => Vec::new(),
        _ => vec![at.clone()],
    }
}

/// Items must keep their order, and admission may put its own between them.
fn lost_items(items: &[Value], mut stored: &[Value], at: &Path) -> Vec<Path> {
    for (index, item) in items.iter().enumerate() {
        let at = at.with(Segment::Index(index));
        match stored.iter().position(|it| lost(item, it, &at).is_empty()) {
            Some(found) => stored = &stored[found + 1..],
            None => return lost(item, stored.first().unwrap_or(&Value::Null), &at),
        }
    }
    Vec::new()
}

/// A webhook that is written in Go spells quantities and durations its own way.
fn is_same(sent: &Value, stored: &Value) -> bool {
    let duration = |it: &Value| it.as_str()?.parse::<SignedDuration>().ok();
    let has_unit = |it: &Value| it.as_str().is_some_and(|it| it.ends_with(char::is_alphabetic));
    // Without a unit, "1.10" and "1.1" may be two versions.
    let are_amounts = has_unit(sent) || has_unit(stored) || sent.is_number();
    sent == stored
        || (are_amounts && millis(sent).is_some_and(|it| millis(stored) == Some(it)))
        || duration(sent).is_some_and(|it| duration(stored) == Some(it))
}

/// A quantity in thousandths, if that is exact.
fn millis(value: &Value) -> Option<i128> {
    let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |unit: &str, units: [&str; 6]| {
        (1..).zip(units).find_map(|(power, it)| (it == unit).then_some(power))
    };
    let factor = match &text[number.len()..] {
        "m" => 1,
        "" => 1000,
        unit if unit.ends_with('i') => {
            1000 * 1024_i128.pow(power(unit, ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])?)
        }
        unit => 1000 * 1000_i128.pow(power(unit, ["k", "M", "G", "T", "P", "E"])?),
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let scaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(factor)?;
    let divisor = 10_i128.checked_pow(fraction.len().try_into().ok()?)?;
    (scaled % divisor == 0).then(|| scaled / divisor)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_lost_if_it_is_removed_or_changed_and_not_if_it_is_spelt_anew() {
        for (sent, stored, paths) in [
            (json!({"b": false, "c": null, "d": {}}), json!({}), "a.b, a.d"),
            (json!({"b": 1}), json!({"b": 1, "c": 2}), ""),
            (json!(3), json!(1), "a"),
            (json!(9007199254740993_i64), json!(9007199254740992_i64), "a"),
            (json!("gold"), json!("tin"), "a"),
            (json!("1.10"), json!("1.1"), "a"),
            (json!("1Gi"), json!("1G"), "a"),
            (json!("1000m"), json!("1"), ""),
            (json!(0.5), json!("500m"), ""),
            (json!("1.5Gi"), json!("1536Mi"), ""),
            (json!("90s"), json!("1m30s"), ""),
            (json!([1, 2]), json!([0, 1, 5, 2]), ""),
            (json!([1, 2]), json!([2, 1]), "a[1]"),
            (json!([{"b": 1, "c": 2}]), json!([{"b": 1}]), "a[0].c"),
            (json!([]), json!({}), "a"),
        ] {
            let found = lost(&json!({"a": sent}), &json!({"a": stored}), &Path::default());
            let found: Vec<_> = found.iter().map(Path::to_string).collect();
            assert_eq!(found.join(", "), paths, "{sent} as {stored}");
        }
    }
}
