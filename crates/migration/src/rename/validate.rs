//! What is wrong with a Migration whatever the cluster holds. No I/O.

use fleetwright_api_types::{MigrationMode, MigrationSpec, text::is_plain_name};
use kube::core::Selector;

use crate::{Error, FieldRules};

pub(super) fn parse(spec: &MigrationSpec) -> Result<(FieldRules, Selector), Error> {
    let MigrationSpec { from, to, .. } = spec;
    if from.is_same_kind(to) {
        return Err(Error::Input(format!(
            "`from` and `to` are both {from}, which is a circle. To change a Kind's version or \
             fields, use `fleetwright upgrade`"
        )));
    }
    let held = spec.hold_controllers().iter().flat_map(|it| [&it.namespace, &it.name]);
    let names = (spec.namespaces().iter().map(|it| ("namespaces", it)))
        .chain(held.map(|it| ("holdControllers", it)))
        .chain(spec.service_account_name.iter().map(|it| ("serviceAccountName", it)));
    if let Some((field, name)) = names.into_iter().find(|(_, name)| !is_plain_name(name)) {
        return Err(Error::Input(format!(
            "spec.{field}: {name:?} is not a name; use lower-case letters, digits, hyphens and dots"
        )));
    }
    let rules = FieldRules::new(&from.api_version, &from.kind, spec.fields())
        .map_err(|error| Error::Input(error.to_string()))?;
    let selector = Selector::try_from(spec.selector.clone().unwrap_or_default())
        .map_err(|error| Error::Input(format!("spec.selector: {error}")))?;
    Ok((rules, selector))
}

/// Refuses a Migration that is malformed, or that makes a circle with the `others`, given by name.
pub fn check_runnable(own: &MigrationSpec, others: &[(&str, &MigrationSpec)]) -> Result<(), Error> {
    parse(own)?;
    check_circle(own, others)
}

/// Refuses a Migration whose targets the `others` would bring back to its sources' Kind.
fn check_circle(own: &MigrationSpec, others: &[(&str, &MigrationSpec)]) -> Result<(), Error> {
    let mut left: Vec<_> =
        others.iter().filter(|(_, it)| it.mode() != MigrationMode::DryRun).collect();
    left.retain(|(_, it)| it.shares_a_namespace_with(own));
    let mut trails = vec![(&own.to, Vec::new())];
    while let Some((kind, trail)) = trails.pop() {
        if kind.is_same_kind(&own.from) && !trail.is_empty() {
            return Err(Error::Input(format!(
                "with the Migration {} this makes a circle, from {} to {} and back. Delete one of \
                 them; to go back, use `mode: Revert` or --revert",
                trail.join(" and "),
                own.from,
                own.to
            )));
        }
        for (name, next) in left.extract_if(.., |(_, it)| it.from.is_same_kind(kind)) {
            trails.push((&next.to, [&trail[..], &[*name]].concat()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(from: char, to: char, more: Value) -> MigrationSpec {
        let mut spec = more;
        spec["from"] = json!({"apiVersion": "g/v1", "kind": from});
        spec["to"] = json!({"apiVersion": "g/v2", "kind": to});
        serde_json::from_value(spec).unwrap()
    }

    #[test]
    fn a_circle_of_any_length_is_found() {
        let plain = |from, to| spec(from, to, json!({}));
        let own = spec('A', 'B', json!({"namespaces": ["shop"]}));
        for (others, is_circle) in [
            (vec![plain('B', 'C'), plain('D', 'A')], false),
            (vec![plain('B', 'A')], true),
            (vec![plain('C', 'A'), plain('B', 'D'), plain('B', 'C')], true),
            (vec![plain('B', 'C'), plain('C', 'B')], false),
            (vec![spec('B', 'A', json!({"mode": "DryRun"}))], false),
            (vec![spec('B', 'A', json!({"namespaces": ["lab"]}))], false),
        ] {
            let named: Vec<_> = others.iter().map(|it| ("other", it)).collect();
            assert_eq!(check_circle(&own, &named).is_err(), is_circle, "{others:?}");
        }
    }

    #[test]
    fn bad_input_names_its_field() {
        let odd = json!({"matchExpressions": [{"key": "a", "operator": "Near"}]});
        for (spec, cause) in [
            (spec('A', 'A', json!({})), "circle"),
            (spec('A', 'B', json!({"namespaces": ["../x"]})), "spec.namespaces"),
            (spec('A', 'B', json!({"fields": [{"drop": {"path": "a..b"}}]})), "spec.fields[0]"),
            (spec('A', 'B', json!({"selector": odd})), "spec.selector"),
        ] {
            let error = parse(&spec).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
