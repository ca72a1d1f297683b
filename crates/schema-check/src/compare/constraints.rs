//! How the demands on one value change.

use serde_json::Value;

use super::Difference;
use crate::{
    Rule,
    Severity::{Breaking, Notice},
    schema::{ListType, MapValues, Schema, Type, same},
};

pub(super) fn compare(old: &Schema, new: &Schema) -> Vec<Difference> {
    let single = [
        value_type,
        list_type,
        map_type,
        embedding,
        nullable,
        pattern,
        format,
        default,
        description,
    ];
    let mut notes: Vec<_> = single.iter().filter_map(|check| check(old, new)).collect();
    for check in [choices, bounds, combinations, rules] {
        notes.extend(check(old, new));
    }
    notes
}

fn loosened(message: impl Into<String>) -> Difference {
    Difference::new(Rule::Loosened, Notice, message)
}

fn breaking(rule: Rule, detail: impl ToString, message: impl Into<String>) -> Difference {
    Difference::new(rule, Breaking, message).detailed(detail)
}

fn value_type(old: &Schema, new: &Schema) -> Option<Difference> {
    let (from, to) = (old.value_type(), new.value_type());
    let severity = if to.includes(from) { Notice } else { Breaking };
    (from != to).then(|| {
        let message = format!("Its type was {from}, and is {to}.");
        Difference::new(Rule::TypeChanged, severity, message).detailed(format_args!("type: {to}"))
    })
}

fn list_type(old: &Schema, new: &Schema) -> Option<Difference> {
    let words = |schema: &Schema| match schema.list_type {
        ListType::Atomic => "atomic".into(),
        ListType::Set => "a set".into(),
        ListType::Map => format!("a map by {}", schema.list_keys.join(" and ")),
    };
    let both_lists = old.kind == Type::Array && new.kind == Type::Array;
    (both_lists && words(old) != words(new)).then(|| {
        let message = format!(
            "The list was {}, and is {}. That changes what counts as a duplicate, and how \
             server-side apply merges.",
            words(old),
            words(new)
        );
        breaking(Rule::ListTypeChanged, words(new), message)
    })
}

fn map_type(old: &Schema, new: &Schema) -> Option<Difference> {
    let [from, to] = [old, new].map(|schema| schema.map_type.as_deref().unwrap_or("granular"));
    // Only an atomic value makes an apply remove what others wrote.
    let severity = if to == "atomic" { Breaking } else { Notice };
    let message = || format!("Server-side apply treated it as {from}, and treats it as {to}.");
    (from != to && old.kind == new.kind)
        .then(|| Difference::new(Rule::MapTypeChanged, severity, message()).detailed(to))
}

fn embedding(old: &Schema, new: &Schema) -> Option<Difference> {
    let (severity, message) = match (old.is_resource, new.is_resource) {
        (false, true) => (Breaking, "It now needs an apiVersion and a kind, and valid metadata."),
        (true, false) if new.preserves_unknown => (Notice, "It need no longer be a resource."),
        (true, false) => {
            (Breaking, "It keeps only as much of its type and metadata as it declares.")
        }
        _ => return None,
    };
    Some(Difference::new(Rule::EmbeddedResourceChanged, severity, message))
}

fn nullable(old: &Schema, new: &Schema) -> Option<Difference> {
    match (old.nullable, new.nullable) {
        (true, false) => {
            Some(Difference::new(Rule::NullableRemoved, Breaking, "It may no longer be null."))
        }
        (false, true) => Some(loosened("It may now be null.")),
        _ => None,
    }
}

fn pattern(old: &Schema, new: &Schema) -> Option<Difference> {
    let message = match (&old.pattern, &new.pattern) {
        (from, to) if from == to => return None,
        (_, None) => return Some(loosened("It no longer has a pattern.")),
        (None, Some(to)) => format!("It must now match `{to}`."),
        (Some(from), Some(to)) => format!("It had to match `{from}`, and must match `{to}`."),
    };
    Some(breaking(Rule::PatternChanged, new.pattern.as_ref()?, message))
}

fn format(old: &Schema, new: &Schema) -> Option<Difference> {
    match (old.format.as_str(), new.format.as_str()) {
        (from, to) if from == to => None,
        (from, "") => Some(loosened(format!("It no longer has the format {from}."))),
        ("" | "int32", to @ "int64") | ("" | "float", to @ "double") => {
            Some(Difference::new(Rule::FormatChanged, Notice, format!("Its format is now {to}.")))
        }
        (_, to) => Some(breaking(Rule::FormatChanged, to, format!("Its format is now {to}."))),
    }
}

fn default(old: &Schema, new: &Schema) -> Option<Difference> {
    let (rule, message) = match (&old.default, &new.default) {
        (None, Some(to)) => (Rule::DefaultAdded, format!("It now defaults to {to}.")),
        (Some(from), None) => return Some(default_removed(from)),
        (Some(from), Some(to)) if !same(from, to) => {
            (Rule::DefaultChanged, format!("Its default was {from}, and is {to}."))
        }
        _ => return None,
    };
    Some(breaking(rule, format_args!("default: {}", new.default.as_ref()?), message))
}

pub(super) fn default_removed(default: &Value) -> Difference {
    Difference::new(Rule::DefaultRemoved, Breaking, format!("It no longer defaults to {default}."))
}

fn description(old: &Schema, new: &Schema) -> Option<Difference> {
    let reworded = old.description != new.description
        && !old.description.split_whitespace().eq(new.description.split_whitespace());
    reworded.then(|| Difference::new(Rule::DescriptionChanged, Notice, "Its description changes."))
}

fn choices(old: &Schema, new: &Schema) -> Vec<Difference> {
    let only_in = |these: &Schema, those: &Schema| {
        let is_missing = |choice: &&Value| !those.choices.iter().any(|it| same(it, choice));
        let missing: Vec<_> =
            these.choices.iter().filter(is_missing).map(Value::to_string).collect();
        (!missing.is_empty()).then(|| missing.join(", "))
    };
    let narrowed = |detail: String, message: String| breaking(Rule::EnumNarrowed, detail, message);
    let notes = match (only_in(old, new), only_in(new, old)) {
        (Some(_), _) if new.choices.is_empty() => {
            [Some(loosened("It is no longer an enum.")), None]
        }
        (_, Some(all)) if old.choices.is_empty() => {
            [Some(narrowed(format!("only {all}"), format!("It must now be one of {all}."))), None]
        }
        (gone, added) => [
            gone.map(|gone| {
                narrowed(format!("not {gone}"), format!("It may no longer be {gone}."))
            }),
            added.map(|added| loosened(format!("It may now also be {added}."))),
        ],
    };
    notes.into_iter().flatten().collect()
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

fn bounds(old: &Schema, new: &Schema) -> Vec<Difference> {
    let note = |name: &str, narrowed: bool, from: Bound, to: Bound| {
        let [from, to] = [from, to].map(|bound| match bound {
            None => "unset".into(),
            Some((limit, false)) => limit.to_string(),
            Some((limit, true)) => format!("{limit} (exclusive)"),
        });
        let message = format!("Its {name} was {from}, and is {to}.");
        match narrowed {
            true => breaking(Rule::BoundNarrowed, format_args!("{name}: {to}"), message),
            false => loosened(message),
        }
    };
    let mut notes = Vec::new();
    for ((name, sign, from), (.., to)) in bounds_of(old).into_iter().zip(bounds_of(new)) {
        let tightness = |bound: Bound| bound.map(|(limit, exclusive)| (limit * sign, exclusive));
        if from != to {
            notes.push(note(name, tightness(to) > tightness(from), from, to));
        }
    }
    let (from, to) = (old.multiple_of, new.multiple_of);
    if from != to {
        let narrowed = to.is_some_and(|to| from.is_none_or(|from| from % to != 0.0));
        notes.push(note("multipleOf", narrowed, from.zip(Some(false)), to.zip(Some(false))));
    }
    let forbids = |schema: &Schema| schema.additional_properties == Some(MapValues::Allowed(false));
    if forbids(new) && !forbids(old) {
        let message = "Further fields are now forbidden.";
        notes.push(breaking(Rule::BoundNarrowed, "additionalProperties: false", message));
    }
    notes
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

fn combinations(old: &Schema, new: &Schema) -> Vec<Difference> {
    type Combination<'a> = (&'a str, &'a [Schema]);
    let within = |these: &[Schema], those: &[Schema]| these.iter().all(|it| those.contains(it));
    let pairs = combinations_of(old).into_iter().zip(combinations_of(new));
    let changed = pairs.filter(|((_, from), (_, to))| !(within(from, to) && within(to, from)));
    let note = |((name, from), (_, to)): (Combination, Combination)| {
        let looser = to.is_empty()
            || (name == "allOf" && within(to, from))
            || (name == "anyOf" && !from.is_empty() && within(from, to));
        match looser {
            true => loosened(format!("Its `{name}` demands less.")),
            false => {
                let detail =
                    format!("{name}: {}", new.written.get(name).map_or("", String::as_str));
                breaking(
                    Rule::CombinationChanged,
                    detail,
                    format!("Its `{name}` is new or changed."),
                )
            }
        }
    };
    changed.map(note).collect()
}

fn rules(old: &Schema, new: &Schema) -> Vec<Difference> {
    let added = new.rules.iter().filter(|rule| !old.rules.contains(rule));
    let added = added.map(|rule| {
        breaking(
            Rule::CelRuleAdded,
            rule.text(),
            format!("The rule `{}` is new or changed.", rule.text()),
        )
    });
    let gone = old.rules.iter().filter(|rule| !new.rules.contains(rule));
    added.chain(gone.map(|rule| loosened(format!("The rule `{}` is gone.", rule.text())))).collect()
}
