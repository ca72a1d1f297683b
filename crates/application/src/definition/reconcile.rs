//! One reconcile of a definition: decide, write its CRD if need be, and report.

use std::{sync::Arc, time::Duration};

use fleetwright_api_types::{ApplicationDefinition, keys::DEFINITION_LABEL, text::some_of};
use fleetwright_ownership::{Error, Failure, ObjectKey};
use fleetwright_runtime::Outcome;
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::DynamicObject;
use serde_json::json;

use super::{
    Definition, check,
    crd::{self, Wanted},
    plan::{self, Step},
};
use crate::{
    context::Context,
    served::Served,
    summary::{State, StatusSummary},
};

/// What stands in a CRD's way may be beyond our watches: in another namespace, or not ours.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
const MOST_FREE_FORM: usize = 100;

/// What the cache holds.
pub(crate) struct Seen {
    pub(crate) definition: Arc<Definition>,
    pub(crate) definitions: Vec<Arc<Definition>>,
    pub(crate) kinds: Vec<Arc<Served>>,
}

pub(crate) async fn reconcile(context: &Context, seen: Seen) -> Result<Outcome, Error> {
    let Seen { definition, definitions, kinds } = &seen;
    let wanted = match crd::render(definition) {
        Ok(wanted) => wanted,
        Err(why) => {
            let summary = State::Stalled.because("InvalidConfiguration", format!("{why}."));
            return report(context, definition, None, &summary).await.map(|()| Outcome::Done(None));
        }
    };
    let (summary, next) = match plan::decide(definition, &wanted, definitions, kinds) {
        Step::Report(summary) => (Some(summary), Ok(Outcome::Done(None))),
        Step::Install => match install(context, &seen, &wanted).await {
            Ok(None) => (None, Ok(Outcome::Done(None))),
            Ok(summary) => (summary, Ok(Outcome::Done(Some(LOOK_AGAIN)))),
            Err(error) => {
                let Definition { meta, status, .. } = &**definition;
                (StatusSummary::of_failure(&error, status, meta.generation), Err(error))
            }
        },
    };
    if let Some(summary) = summary {
        report(context, definition, Some(&wanted), &summary).await?;
    }
    next
}

/// Decides again on uncached reads. Returns nothing if a watch is about to bring the next reconcile.
async fn install(
    context: &Context,
    seen: &Seen,
    wanted: &Wanted,
) -> Result<Option<StatusSummary>, Error> {
    let (_alone, client) = (context.installing.lock().await, &context.client);
    let meta = &seen.definition.meta;
    let live: Option<DynamicObject> = client.get(&target_of(&seen.definition)).await?;
    let live = live.map(|live| Definition::of(&live).meta);
    if !live.is_some_and(|live| live.uid == meta.uid && live.generation == meta.generation) {
        return Ok(None);
    }
    let target = ObjectKey::global::<CustomResourceDefinition>(&wanted.name);
    let installed: Option<DynamicObject> = client.get(&target).await?;
    let served = installed.as_ref().map(|crd| Arc::new(Served::of(crd)));
    let mut kinds = Vec::from_iter(served.clone());
    // One that serves already has won against its rivals.
    if !served.as_ref().is_some_and(|it| seen.definition.holds(it)) {
        let all: Vec<DynamicObject> = client.list(&target, DEFINITION_LABEL).await?;
        kinds.extend(all.iter().map(|crd| Arc::new(Served::of(crd))));
    }
    if let Step::Report(summary) = plan::decide(&seen.definition, wanted, &seen.definitions, &kinds)
    {
        return Ok(Some(summary));
    }
    let (installed, mut invalid) = (json!(installed), Vec::new());
    if let Some(served) = served.as_ref().filter(|it| it.established) {
        let applications = client.list_all(&served.target(None, "")).await?;
        match check::judge(served, &installed, wanted, &applications) {
            Ok(places) => invalid = places,
            Err(held) => return Ok(Some(held)),
        }
    }
    let precondition = served.as_ref().map(|it| it.meta.precondition());
    client.apply_unowned(&target, precondition, wanted.replacing(&installed)).await?;
    tracing::info!("applied {target}");
    if !invalid.is_empty() {
        let places = some_of(&invalid);
        tracing::warn!("these values are kept, but no longer fit the schema: {places}");
    }
    Ok(None)
}

async fn report(
    context: &Context,
    definition: &Definition,
    wanted: Option<&Wanted>,
    summary: &StatusSummary,
) -> Result<(), Error> {
    let Definition { meta, status: old, .. } = definition;
    context.metrics.set_definition(&meta.name, Some(summary.readiness()));
    let mut status = summary.status(old, meta.generation, Timestamp::now());
    if let Some(Wanted { free_form, .. }) = wanted.filter(|it| !it.free_form.is_empty()) {
        status["freeForm"] = json!(free_form[..free_form.len().min(MOST_FREE_FORM)]);
    }
    if status == *old {
        return Ok(());
    }
    let (target, fields) = (target_of(definition), [("/status", Some(status))]);
    match context.client.set_fields(&target, Some("status"), meta.precondition(), &fields).await {
        // The watch brings what has changed.
        Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => {}
        Err(error) => return Err(error),
        Ok(_) if summary.state == State::Stalled => {
            tracing::warn!(reason = summary.reason, "{}", summary.message);
        }
        Ok(_) => {}
    }
    Ok(())
}

fn target_of(definition: &Definition) -> ObjectKey {
    ObjectKey::global::<ApplicationDefinition>(&definition.meta.name)
}
