//! What a definition needs next. No I/O.

use std::sync::Arc;

use fleetwright_api_types::APPLICATION_GROUP;

use super::{Definition, crd::Wanted};
use crate::{
    served::{Served, VERSION},
    summary::{State, StatusSummary},
};

pub(super) const KIND_CONFLICT: &str = "KindConflict";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Report(StatusSummary),
    /// Write the CRD, if the Applications that exist would lose nothing.
    Install,
}

/// `kinds` holds the CRDs that we made, and any other that has the wanted name.
pub(super) fn decide(
    definition: &Definition,
    wanted: &Wanted,
    definitions: &[Arc<Definition>],
    kinds: &[Arc<Served>],
) -> Step {
    // The one that serves comes first, so that a newcomer never displaces it.
    let rank = |it: &Definition| {
        (!kinds.iter().any(|kind| it.holds(kind)), it.created, it.meta.name.clone())
    };
    let mut ahead = definitions.iter().filter(|it| it.meta.name != definition.meta.name);
    let rivalry = ahead.find_map(|it| clash(wanted, it).filter(|_| rank(it) < rank(definition)));
    if let Some(summary) = rivalry.or_else(|| kinds.iter().find_map(|it| obstacle(wanted, it))) {
        return Step::Report(summary);
    }
    let Some(crd) = kinds.iter().find(|it| it.meta.name == wanted.name) else {
        return Step::Install;
    };
    let name = &wanted.name;
    let is_current =
        definition.holds(crd) && !crd.drifted && crd.settings.as_ref() == Some(&wanted.settings);
    Step::Report(match &crd.refusal {
        _ if crd.meta.terminating => State::Reconciling.because(
            "CrdTerminating",
            format!("The CRD {name} is being deleted. It is made again once it is gone."),
        ),
        _ if !is_current => return Step::Install,
        Some(refusal) => State::Stalled.because(
            KIND_CONFLICT,
            format!("The API server refuses a name of {name}: {refusal}. Choose another."),
        ),
        None if !crd.established => State::Reconciling
            .because("Progressing", format!("The API server does not serve {name} yet.")),
        None => served(wanted),
    })
}

fn clash(wanted: &Wanted, rival: &Definition) -> Option<StatusSummary> {
    let (spec, name) = (rival.spec.as_ref().ok()?, &rival.meta.name);
    let (reason, claim) = if spec.names.kind.eq_ignore_ascii_case(&wanted.kind) {
        (KIND_CONFLICT, format!("the kind {}", spec.names.kind))
    } else if super::crd_name(spec) == wanted.name {
        (KIND_CONFLICT, format!("the plural {}", spec.names.plural))
    } else if spec.release.prefix == wanted.settings.release.prefix {
        ("PrefixConflict", format!("the release prefix {:?}", spec.release.prefix))
    } else {
        return None;
    };
    let message = format!(
        "ApplicationDefinition {name} already claims {claim}. Delete this definition, and create \
         it again with another."
    );
    Some(State::Stalled.because(reason, message))
}

fn obstacle(wanted: &Wanted, crd: &Served) -> Option<StatusSummary> {
    let (name, kind) = (&crd.meta.name, &crd.resource.kind);
    let why = match (*name == wanted.name, *kind == wanted.kind, &crd.definition) {
        (true, _, None) => "was not made by Fleetwright".into(),
        (true, false, Some(_)) | (false, true, Some(_)) => format!("still serves the kind {kind}"),
        _ => return None,
    };
    let message = format!(
        "The CRD {name} exists and {why}. Choose other names, or delete that CRD, which deletes \
         its objects."
    );
    Some(State::Stalled.because(KIND_CONFLICT, message))
}

fn served(wanted: &Wanted) -> StatusSummary {
    let free_form = match wanted.free_form.len() {
        0 => String::new(),
        1 => " 1 field is free-form; see status.freeForm.".into(),
        count => format!(" {count} fields are free-form; see status.freeForm."),
    };
    let (kind, release) = (&wanted.kind, &wanted.settings.release);
    let account = match (&release.service_account_name, release.use_flux_service_account) {
        (None, false) => {
            " With no release.serviceAccountName, new releases are installed as the account default."
        }
        _ => "",
    };
    let message = format!("{kind} is served in {APPLICATION_GROUP}/{VERSION}.{free_form}{account}");
    State::Ready.because("Served", message)
}
