//! Whether the Applications that exist would survive a new CRD. No I/O.

use std::collections::BTreeSet;

use fleetwright_api_types::{json::text, text::some_of};
use fleetwright_schema_check::{Change, Crd, Finding, Severity};
use serde_json::Value;

use super::{
    HELD,
    crd::{Wanted, values_schema},
};
use crate::{
    schema,
    served::Served,
    summary::{State, StatusSummary},
};

/// Returns the values that would become invalid and be kept. The error holds the change.
pub(super) fn judge(
    served: &Served,
    installed: &Value,
    wanted: &Wanted,
    applications: &[Value],
) -> Result<Vec<String>, StatusSummary> {
    let hold = |why: String| {
        let message = format!("The earlier definition stays in force, because {why}.");
        State::Stalled.because(HELD, message)
    };
    let renames = served.prefix().filter(|old| *old != wanted.settings.release.prefix);
    if let Some(old) = renames.filter(|_| !applications.is_empty()) {
        return Err(hold(format!(
            "its Applications have releases with the prefix {old:?}, and Helm cannot rename a \
             release. Create this definition again with that prefix"
        )));
    }
    let parse = |crd| Crd::parse(crd).map_err(|error| hold(error.to_string()));
    let change = Change::new(parse(installed)?, parse(&wanted.manifest)?);
    let findings: Vec<_> = applications.iter().flat_map(|it| change.object_findings(it)).collect();
    let places = |severity| {
        let found = findings.iter().filter(|it| it.severity == severity);
        found.map(place).collect::<Vec<_>>()
    };
    let mut lost = BTreeSet::from_iter(places(Severity::Loss));
    lost.extend(applications.iter().flat_map(|it| unlisted(installed, &wanted.manifest, it)));
    if lost.is_empty() {
        return Ok(places(Severity::Breaking));
    }
    Err(hold(format!(
        "Applications would lose values: {}. Remove those values, or put their fields back into \
         spec.schema",
        some_of(lost)
    )))
}

fn unlisted(old: &Value, new: &Value, application: &Value) -> impl Iterator<Item = String> {
    let paths =
        schema::unlisted(values_schema(old), values_schema(new), &application["spec"], "spec");
    let [namespace, name] = ["namespace", "name"].map(|key| text(&application["metadata"][key]));
    paths.into_iter().map(move |path| format!("{path} of {namespace}/{name}"))
}

fn place(Finding { object, path, .. }: &Finding) -> String {
    format!("{} of {}", path.as_deref().unwrap_or("all"), object.as_deref().unwrap_or_default())
}
