//! What an Application needs next, and what its status should say. No I/O.

use fleetwright_api_types::{json::condition, text::some_of};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Release, Seen,
    project::{self, Change},
    release::awaiting_flux,
    suspension,
};
use crate::{
    served::{LONGEST_RELEASE_NAME, ReleaseSettings},
    summary::{State, StatusSummary},
};

pub(super) enum Write {
    Create(Value),
    Patch(Vec<Change>),
}

pub(super) struct Plan {
    pub(super) write: Option<Write>,
    /// How it stands while that write is not made.
    pub(super) summary: StatusSummary,
}

/// Whose the release with the Application's name is.
enum Holder {
    /// Also one that we made for an Application of this kind and name, and that has no controller.
    Ours,
    /// An earlier Application of this name, which is taking it along.
    Predecessor,
    /// The text completes "it exists and".
    Other(String),
}

pub(super) fn decide(seen: &Seen) -> Plan {
    let settings = match permit(seen) {
        Ok(settings) => settings,
        Err(summary) => return Plan { write: None, summary },
    };
    let project = |live| project::project(&seen.application, &seen.owner(), settings, live);
    let Some(live) = &seen.release else {
        let write = Some(Write::Create(project(&Release::default())));
        return Plan { write, summary: awaiting_flux(&seen.release_name()) };
    };
    let changes = project::changes(&project(live), live);
    if !changes.is_empty() && project::lacks_account(settings, live) {
        return Plan { write: None, summary: account_missing(seen) };
    }
    Plan { write: (!changes.is_empty()).then_some(Write::Patch(changes)), summary: live.summary() }
}

/// The settings to write the release by. The error says why it must not be written.
fn permit(seen: &Seen) -> Result<&ReleaseSettings, StatusSummary> {
    let name = seen.release_name();
    if seen.application.meta.terminating {
        return Err(suspension::blocked_deletion(seen).unwrap_or_else(|| deleting(seen)));
    }
    let Some(settings) = seen.kind.settings.as_ref().filter(|_| seen.defined) else {
        let definition = seen.kind.definition.as_deref().unwrap_or_default();
        let message = format!(
            "ApplicationDefinition {definition} is gone. The release keeps running, and follows no \
             change until that is created again."
        );
        return Err(State::Stalled.because("DefinitionMissing", message));
    };
    if name.len() > LONGEST_RELEASE_NAME {
        let message = format!(
            "The release's name {name} is over Helm's limit of {LONGEST_RELEASE_NAME} characters. \
             Create it again with a shorter name."
        );
        return Err(State::Stalled.because("NameTooLong", message));
    }
    let Some(release) = &seen.release else { return Ok(settings) };
    match holder(seen, release) {
        Holder::Ours if !release.meta.terminating => Ok(settings),
        Holder::Other(whose) => Err(State::Stalled.because(
            "ReleaseConflict",
            format!(
                "HelmRelease {name} exists and {whose}, so it is left alone. Choose another name."
            ),
        )),
        _ => Err(State::Reconciling.because(
            "ReleaseTerminating",
            format!("HelmRelease {name} is being deleted. A new one is made once it is gone."),
        )),
    }
}

fn holder(seen: &Seen, release: &Release) -> Holder {
    let owner = seen.owner();
    match (release.controller(), release.record.application.as_str()) {
        (Some(it), _) if it.uid == owner.uid => Holder::Ours,
        (Some(it), _) if owner.succeeds(it) => Holder::Predecessor,
        (Some(it), _) => Holder::Other(format!("belongs to {} {}", it.kind, it.name)),
        (None, "") => Holder::Other("was not made by Fleetwright".into()),
        (None, made_for) if made_for == owner.target.to_string() => Holder::Ours,
        (None, made_for) => Holder::Other(format!("was made for {made_for}")),
    }
}

fn own_release(seen: &Seen) -> Option<&Release> {
    seen.release.as_deref().filter(|it| matches!(holder(seen, it), Holder::Ours))
}

fn account_missing(seen: &Seen) -> StatusSummary {
    let (name, definition) = (seen.release_name(), seen.kind.definition.as_deref());
    let message = format!(
        "HelmRelease {name} names no service account, so Flux would apply this change with its own \
         rights. The release keeps running as it is, until ApplicationDefinition {} sets \
         release.serviceAccountName or release.useFluxServiceAccount.",
        definition.unwrap_or_default()
    );
    State::Stalled.because("ServiceAccountMissing", message)
}

fn deleting(seen: &Seen) -> StatusSummary {
    let message = match own_release(seen).filter(|it| it.meta.terminating) {
        Some(release) => format!("HelmRelease {} is being uninstalled.", release.meta.name),
        None => "It is being deleted.".into(),
    };
    State::Reconciling.because("Deleting", message)
}

pub(super) fn status(seen: &Seen, summary: &StatusSummary, now: Timestamp) -> Value {
    let application = &seen.application;
    let mut status = summary.status(&application.status, application.meta.generation, now);
    let release = own_release(seen);
    let unset =
        seen.kind.settings.as_ref().map(|settings| project::values(application, settings).1);
    for (field, value) in [
        ("release", json!(release.map(|it| &it.meta.name))),
        ("chartVersion", json!(release.and_then(|it| it.chart_version.as_ref()))),
        ("unsetFields", json!(unset)),
        ("skippedKeys", json!(project::skipped_keys(application))),
    ] {
        if !value.is_null() && value != json!([]) {
            status[field] = value;
        }
    }
    status
}

/// The warnings, by reason and text, that a change of status calls for.
pub(super) fn warnings(old: &Value, new: &Value, summary: &StatusSummary) -> Vec<(String, String)> {
    let added = |field: &str, reason: &str, sentence: &str| {
        let items: Vec<String> = serde_json::from_value(new[field].clone()).ok()?;
        let note = format!("{sentence}: {}.", some_of(&items));
        (old[field] != new[field]).then(|| (reason.into(), note))
    };
    let StatusSummary { state, reason, message } = summary;
    let stalls = *state == State::Stalled && condition(old, "Stalled")["message"] != **message;
    let unset = "Required and written with no value, so the chart's default applies";
    let skipped = "Too long behind the prefix, so not copied to the release";
    let warnings = [
        added("unsetFields", "FieldUnset", unset),
        added("skippedKeys", "KeySkipped", skipped),
        stalls.then(|| (reason.clone(), message.clone())),
    ];
    warnings.into_iter().flatten().collect()
}
