//! How the demands on one value change.

use serde_json::Value;

use crate::{
    Finding,
    Rule::*,
    Severity::{Breaking, Notice},
    schema::{ListType, MapValues, Schema, Type, same},
};

pub(super) fn compare(old: &Schema, new: &Schema) -> Vec<Finding> {
    let of_type = [value_type, list_type, map_type, embedding, nullable];
    let of_value = [pattern, format, default, description];
    let single = of_type.iter().chain(&of_value).filter_map(|check| check(old, new));
    let several = [choices, bounds, combinations, rules].into_iter().flat_map(|it| it(old, new));
    single.chain(several).collect()
}

fn value_type(old: &Schema, new: &Schema) -> Option<Finding> {
    let (from, to) = (old.value_type(), new.value_type());
    let severity = if to.includes(from) { Notice } else { Breaking };
    (from != to).then(|| {
        let message = format!("Its type was {from}, and is {to}.");
        TypeChanged.finding(severity, message).detailed(format_args!("type: {to}"))
    })
}

fn list_type(old: &Schema, new: &Schema) -> Option<Finding> {
    let words = |schema: &Schema| match schema.list_type {
        ListType::Atomic => "atomic".into(),
        ListType::Set => "a set".into(),
        ListType::Map => format!("a map by {}", schema.list_keys.join(" and ")),
    };
    let both_lists = old.kind == Type::Array && new.kind == Type::Array;
    let (from, to) = (words(old), words(new));
    (both_lists && from != to).then(|| {
        let message = format!(
            "The list was {from}, and is {to}. That changes what counts as a duplicate, and how \
             server-side apply merges."
        );
        ListTypeChanged.breaking(message).detailed(to)
    })
}

fn map_type(old: &Schema, new: &Schema) -> Option<Finding> {
    let [from, to] = [old, new].map(|schema| schema.map_type.as_deref().unwrap_or("granular"));
    // Only an atomic value makes an apply remove what others wrote.
    let severity = if to == "atomic" { Breaking } else { Notice };
    let message = || format!("Server-side apply treated it as {from}, and treats it as {to}.");
    (from != to && old.kind == new.kind)
        .then(|| MapTypeChanged.finding(severity, message()).detailed(to))
}

fn embedding(old: &Schema, new: &Schema) -> Option<Finding> {
    let (severity, message) = match (old.is_resource, new.is_resource) {
        (false, true) => (Breaking, "It now needs an apiVersion and a kind, and valid metadata."),
        (true, false) if new.preserves_unknown => (Notice, "It need no longer be a resource."),
        (true, false) => {
            (Breaking, "It keeps only as much of its type and metadata as it declares.")
        }
        _ => return None,
    };
    Some(EmbeddedResourceChanged.finding(severity, message))
}

fn nullable(old: &Schema, new: &Schema) -> Option<Finding> {
    match (old.nullable, new.nullable) {
        (true, false) => Some(NullableRemoved.breaking("It may no longer be null.")),
        (false, true) => Some(Loosened.notice("It may now be null.")),
        _ => None,
    }
}

fn pattern(old: &Schema, new: &Schema) -> Option<Finding> {
    let message = match (&old.pattern, &new.pattern) {
        (from, to) if from == to => return None,
        (_, None) => return Some(Loosened.notice("It no longer has a pattern.")),
        (None, Some(to)) => format!("It must now match `{to}`."),
        (Some(from), Some(to)) => format!("It had to match `{from}`, and must match `{to}`."),
    };
    Some(PatternChanged.breaking(message).detailed(new.pattern.as_ref()?))
}

fn format(old: &Schema, new: &Schema) -> Option<Finding> {
    match (old.format.as_str(), new.format.as_str()) {
        (from, to) if from == to => None,
        (from, "") => Some(Loosened.notice(format!("It no longer has the format {from}."))),
        ("" | "int32", to @ "int64") | ("" | "float", to @ "double") => {
            Some(FormatChanged.notice(format!("Its format is now {to}.")))
        }
        (_, to) => Some(FormatChanged.breaking(format!("Its format is now {to}.")).detailed(to)),
    }
}

fn default(old: &Schema, new: &Schema) -> Option<Finding> {
    let (rule, message) = match (&old.default, &new.default) {
        (None, Some(to)) => (DefaultAdded, format!("It now defaults to {to}.")),
        (Some(from), None) => return Some(default_removed(from)),
        (Some(from), Some(to)) if !same(from, to) => {
            (DefaultChanged, format!("Its default was {from}, and is {to}."))
        }
        _ => return None,
    };
    Some(rule.breaking(message).detailed(format_args!("default: {}", new.default.as_ref()?)))
}

pub(super) fn default_removed(default: &Value) -> Finding {
    DefaultRemoved.breaking(format!("It no longer defaults to {default}."))
}

fn description(old: &Schema, new: &Schema) -> Option<Finding> {
    let reworded = old.description != new.description
        && !old.description.split_whitespace().eq(new.description.split_whitespace());
    reworded.then(|| DescriptionChanged.notice("Its description changes."))
}

fn choices(old: &Schema, new: &Schema) -> Vec<Finding> {
    let only_in = |these: &Schema, those: &Schema| {
        let is_missing = |choice: &&Value| !those.choices.iter().any(|it| same(it, choice));
        let missing: Vec<_> =
            these.choices.iter().filter(is_missing).map(Value::to_string).collect();
        (!missing.is_empty()).then(|| missing.join(", "))
    };
    let narrowed =
        |message: String, detail: String| EnumNarrowed.breaking(message).detailed(detail);
    match (only_in(old, new), only_in(new, old)) {
        (Some(_), _) if new.choices.is_empty() => vec![Loosened.notice("It is no longer an enum.")],
        (_, Some(all)) if old.choices.is_empty() => {
            vec![narrowed(format!("It must now be one of {all}."), format!("only {all}"))]
        }
        (gone, added) => {
            let gone =
                gone.map(|it| narrowed(format!("It may no longer be {it}."), format!("not {it}")));
            let added = added.map(|it| Loosened.notice(format!("It may now also be {it}.")));
            gone.into_iter().chain(added).collect()
        }
    }
}

/// A limit, and whether it is exclusive.
type Bound = Option<(f64, bool)>;

/// Each bound with its name, and the direction in which it gets tighter.
fn bounds_of(schema: &Schema) -> [(&'static str, f64, Bound); 8] {
    let most = |limit: Option<f64>| limit.map(|limit| (limit, false));
    let least = |limit: Option<f64>| most(limit.filter(|limit| *limit > 0.0));
    [
        ("minimum", 1.0, schema.minimum.map(|limit| (limit, schema.exclusive_minimum))),
        ("maximum", -1.0, schema.maximum.map(|limit| (limit, schema.exclusive_maximum))),
        ("minLength", 1.0, least(schema.min_length)),
        ("maxLength", -1.0, most(schema.max_length)),
        ("minItems", 1.0, least(schema.min_items)),
        ("maxItems", -1.0, most(schema.max_items)),
        ("minProperties", 1.0, least(schema.min_properties)),
        ("maxProperties", -1.0, most(schema.max_properties)),
    ]
}

fn bounds(old: &Schema, new: &Schema) -> Vec<Finding> {
    let note = |name: &str, narrowed: bool, from: Bound, to: Bound| {
        let [from, to] = [from, to].map(|bound| match bound {
            None => "unset".into(),
            Some((limit, false)) => limit.to_string(),
            Some((limit, true)) => format!("{limit} (exclusive)"),
        });
        let message = format!("Its {name} was {from}, and is {to}.");
        match narrowed {
            true => BoundNarrowed.breaking(message).detailed(format_args!("{name}: {to}")),
            false => Loosened.notice(message),
        }
    };
    let mut findings = Vec::new();
    for ((name, sign, from), (.., to)) in bounds_of(old).into_iter().zip(bounds_of(new)) {
        let tightness = |bound: Bound| bound.map(|(limit, exclusive)| (limit * sign, exclusive));
        if from != to {
            findings.push(note(name, tightness(to) > tightness(from), from, to));
        }
    }
    let (from, to) = (old.multiple_of, new.multiple_of);
    if from != to {
        let narrowed = to.is_some_and(|to| from.is_none_or(|from| from % to != 0.0));
        findings.push(note("multipleOf", narrowed, from.zip(Some(false)), to.zip(Some(false))));
    }
    let forbids = |schema: &Schema| schema.additional_properties == Some(MapValues::Allowed(false));
    if forbids(new) && !forbids(old) {
        let message = "Further fields are now forbidden.";
        findings.push(BoundNarrowed.breaking(message).detailed("additionalProperties: false"));
    }
    findings
}

fn combinations_of(schema: &Schema) -> [(&'static str, &[Schema]); 4] {
    // Generators add this `anyOf` to int-or-string, where it says nothing new.
    let is_redundant = schema.int_or_string && schema.any_of.iter().all(|it| it.kind != Type::Any);
    [
        ("allOf", &schema.all_of),
        ("anyOf", if is_redundant { &[] } else { &schema.any_of }),
        ("oneOf", &schema.one_of),
        ("not", schema.not.as_deref().map_or(&[], std::slice::from_ref)),
    ]
}

fn combinations(old: &Schema, new: &Schema) -> Vec<Finding> {
    let within = |these: &[Schema], those: &[Schema]| these.iter().all(|it| those.contains(it));
    let mut findings = Vec::new();
    for ((name, from), (_, to)) in combinations_of(old).into_iter().zip(combinations_of(new)) {
        if within(from, to) && within(to, from) {
            continue;
        }
        let looser = to.is_empty()
            || (name == "allOf" && within(to, from))
            || (name == "anyOf" && !from.is_empty() && within(from, to));
        let detail = format!("{name}: {}", new.written.get(name).map_or("", String::as_str));
        findings.push(match looser {
            true => Loosened.notice(format!("Its `{name}` demands less.")),
            false => CombinationChanged
                .breaking(format!("Its `{name}` is new or changed."))
                .detailed(detail),
        });
    }
    findings
}

fn rules(old: &Schema, new: &Schema) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in new.rules.iter().filter(|rule| !old.rules.contains(rule)) {
        let message = format!("The rule `{}` is new or changed.", rule.text());
        findings.push(CelRuleAdded.breaking(message).detailed(rule.text()));
    }
    for rule in old.rules.iter().filter(|rule| !new.rules.contains(rule)) {
        findings.push(Loosened.notice(format!("The rule `{}` is gone.", rule.text())));
    }
    findings
}
