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
    verdict::{State, Verdict},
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
            let verdict = State::Stalled.because("InvalidConfiguration", format!("{why}."));
            return report(context, definition, None, &verdict).await.map(|()| Outcome::Done(None));
        }
    };
    let (verdict, next) = match plan::decide(definition, &wanted, definitions, kinds) {
        Step::Report(verdict) => (Some(verdict), Ok(Outcome::Done(None))),
        Step::Install => match install(context, &seen, &wanted).await {
            Ok(None) => (None, Ok(Outcome::Done(None))),
            Ok(verdict) => (verdict, Ok(Outcome::Done(Some(LOOK_AGAIN)))),
            Err(error) => {
                let Definition { head, status, .. } = &**definition;
                (Verdict::of_failure(&error, status, head.generation), Err(error))
            }
        },
    };
    if let Some(verdict) = verdict {
        report(context, definition, Some(&wanted), &verdict).await?;
    }
    next
}

/// Decides again on uncached reads. Returns nothing if a watch is about to bring the next reconcile.
async fn install(
    context: &Context,
    seen: &Seen,
    wanted: &Wanted,
) -> Result<Option<Verdict>, Error> {
    let (_alone, writer) = (context.installing.lock().await, &context.writer);
    let head = &seen.definition.head;
    let live: Option<DynamicObject> = writer.get(&target_of(&seen.definition)).await?;
    let live = live.map(|live| Definition::of(&live).head);
    if !live.is_some_and(|live| live.uid == head.uid && live.generation == head.generation) {
        return Ok(None);
    }
    let target = ObjectKey::global::<CustomResourceDefinition>(&wanted.name);
    let installed: Option<DynamicObject> = writer.get(&target).await?;
    let served = installed.as_ref().map(|crd| Arc::new(Served::of(crd)));
    let mut kinds = Vec::from_iter(served.clone());
    // One that serves already has won against its rivals.
    if !served.as_ref().is_some_and(|it| seen.definition.holds(it)) {
        let all: Vec<DynamicObject> = writer.list(&target, DEFINITION_LABEL).await?;
        kinds.extend(all.iter().map(|crd| Arc::new(Served::of(crd))));
    }
    if let Step::Report(verdict) = plan::decide(&seen.definition, wanted, &seen.definitions, &kinds)
    {
        return Ok(Some(verdict));
    }
    let (installed, mut invalid) = (json!(installed), Vec::new());
    if let Some(served) = served.as_ref().filter(|it| it.established) {
        let applications = writer.list_all(&served.target(None, "")).await?;
        match check::judge(served, &installed, wanted, &applications) {
            Ok(places) => invalid = places,
            Err(held) => return Ok(Some(held)),
        }
    }
    let guard = served.as_ref().map(|it| it.head.guard());
    writer.apply_unowned(&target, guard, wanted.replacing(&installed)).await?;
    tracing::info!("applied {target}");
    if !invalid.is_empty() {
        tracing::warn!(
            "these values are kept, but no longer fit the schema: {}",
            some_of(&invalid)
        );
    }
    Ok(None)
}

async fn report(
    context: &Context,
    definition: &Definition,
    wanted: Option<&Wanted>,
    verdict: &Verdict,
) -> Result<(), Error> {
    let Definition { head, status: old, .. } = definition;
    context.metrics.set_definition(&head.name, Some(verdict.readiness()));
    let mut status = verdict.status(old, head.generation, Timestamp::now());
    if let Some(Wanted { free_form, .. }) = wanted.filter(|it| !it.free_form.is_empty()) {
        status["freeForm"] = json!(free_form[..free_form.len().min(MOST_FREE_FORM)]);
    }
    if status == *old {
        return Ok(());
    }
    let (target, fields) = (target_of(definition), [("/status", Some(status))]);
    match context.writer.set_fields(&target, Some("status"), head.guard(), &fields).await {
        // The watch brings what has changed.
        Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => {}
        Err(error) => return Err(error),
        Ok(_) if verdict.state == State::Stalled => {
            tracing::warn!(reason = verdict.reason, "{}", verdict.message);
        }
        Ok(_) => {}
    }
    Ok(())
}

fn target_of(definition: &Definition) -> ObjectKey {
    ObjectKey::global::<ApplicationDefinition>(&definition.head.name)
}
