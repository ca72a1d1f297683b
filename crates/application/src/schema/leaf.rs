//! What a CRD can say of a value by itself: its type, and the bounds on it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::parts::Parts;

pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub(super) enum Type<'a> {
    Named(&'a str),
    IntOrString,
    /// The schema leaves it open.
    Any,
}

/// The error says why no one type will do.
pub(super) fn type_of<'a>(parts: &Parts<'a>) -> Result<Type<'a>, String> {
    if parts.certain(INT_OR_STRING).any(|it| it == true) {
        return Ok(Type::IntOrString);
    }
    let mut types: BTreeSet<_> = match parts.certain("type").next() {
        Some(Value::Array(types)) => types.iter().filter_map(Value::as_str).collect(),
        Some(one) => one.as_str().into_iter().collect(),
        None => return implied_type(parts),
    };
    types.remove("null");
    match Vec::from_iter(types)[..] {
        [] => Ok(Type::Any),
        [one @ ("object" | "array" | "string" | "integer" | "number" | "boolean")] => {
            Ok(Type::Named(one))
        }
        ["integer", "number"] => Ok(Type::Named("number")),
        ["integer", "string"] => Ok(Type::IntOrString),
        ref several => Err(format!("its type is {}", several.join(" or "))),
    }
}

fn implied_type<'a>(parts: &Parts<'a>) -> Result<Type<'a>, String> {
    let has = |keyword| parts.certain(keyword).next().is_some();
    if has("properties") || has("additionalProperties") || has("patternProperties") {
        Ok(Type::Named("object"))
    } else if has("items") {
        Ok(Type::Named("array"))
    } else if choices(parts).is_some_and(|all| all.iter().all(|it| it.is_string())) {
        Ok(Type::Named("string"))
    } else if !parts.has_alternatives() {
        Ok(Type::Any)
    } else if parts.alternative_types() == Some(["integer", "string"].into()) {
        Ok(Type::IntOrString)
    } else {
        Err("it depends on anyOf, oneOf or a condition".into())
    }
}

/// Adds the bounds that suit `type_`. Returns why a pattern was left out, if one was.
pub(super) fn bound(node: &mut Value, type_: &str, parts: &Parts) -> Option<String> {
    let first =
        |keyword: &str, fits: fn(&Value) -> bool| parts.certain(keyword).find(|it| fits(it));
    let counts: &[_] = match type_ {
        "string" => &["minLength", "maxLength"],
        "array" => &["minItems", "maxItems"],
        _ => &[],
    };
    for keyword in counts {
        if let Some(count) = first(keyword, Value::is_i64) {
            node[keyword] = count.clone();
        }
    }
    let limits = [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")];
    for (inclusive, exclusive) in
        limits.into_iter().filter(|_| ["integer", "number"].contains(&type_))
    {
        // Draft 4 has a flag, as CRDs do. Later drafts have a number in its place.
        if let Some(limit) = first(exclusive, Value::is_number) {
            (node[inclusive], node[exclusive]) = (limit.clone(), json!(true));
        } else if let Some(limit) = first(inclusive, Value::is_number) {
            node[inclusive] = limit.clone();
            if first(exclusive, |it| it == true).is_some() {
                node[exclusive] = json!(true);
            }
        }
    }
    if let Some(choices) = choices(parts).filter(|_| !["object", "array"].contains(&type_)) {
        // The API server holds a null to a field's own enum, but not to one in an allOf.
        node["allOf"] = json!([{"enum": choices}]);
    }
    let pattern = first("pattern", Value::is_string).filter(|_| type_ == "string")?.as_str()?;
    if !fleetwright_schema_check::is_pattern(pattern) {
        return Some("its pattern is not RE2".into());
    }
    node["pattern"] = json!(pattern);
    None
}

/// The values that it may have, but for null.
pub(super) fn choices<'a>(parts: &Parts<'a>) -> Option<Vec<&'a Value>> {
    let all = match parts.certain("const").next() {
        Some(only) => std::slice::from_ref(only),
        None => parts.certain("enum").next()?.as_array()?,
    };
    Some(Vec::from_iter(all.iter().filter(|it| !it.is_null()))).filter(|all| !all.is_empty())
}
