//! One reconcile of an Application: decide, write its release if need be, and report.

use std::{sync::Arc, time::Duration};

use fleetwright_client::EventSpec;
use fleetwright_ownership::{Error, Failure, ObjectKey};
use fleetwright_runtime::Outcome;
use jiff::Timestamp;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::{
    Application, LeftInstalled, Release, Seen,
    plan::{self, Plan, Write},
    suspension,
};
use crate::{
    context::Context,
    summary::{State, StatusSummary},
};

/// Admission learns of a new kind within 30 seconds, and no watch tells when.
const NEW_KIND: Duration = Duration::from_secs(2);

pub(crate) async fn reconcile(context: &Context, cached: Seen) -> Result<Outcome, Error> {
    let Plan { write, summary } = plan::decide(&cached);
    if write.is_none()
        && suspension::finalizers(&cached).is_none()
        && plan::status(&cached, &summary, Timestamp::now()) == cached.application.status
    {
        export(context, &cached, &summary);
        return Ok(Outcome::Done(None));
    }
    // The release is read first. If the garbage collector has orphaned it, the later read is then
    // sure to find the Application on its way out, and we do not take the release back.
    let release = context.client.get(&release_of(&cached)).await?;
    let Some(application) = context.client.get(&cached.owner().target).await? else {
        return Ok(Outcome::Done(None));
    };
    let application = Application::of(&application).into();
    let release = release.map(|it| Release::of(&it).into());
    settle(context, Seen { application, release, ..cached }).await
}

async fn settle(context: &Context, mut seen: Seen) -> Result<Outcome, Error> {
    let finalized = set_finalizers(context, &mut seen).await;
    let Plan { write, mut summary } = plan::decide(&seen);
    let mut next = Ok(Outcome::Done(None));
    if let Some(write) = write {
        match act(context, &seen, write).await {
            Ok(release) => {
                summary = release.summary();
                seen.release = Some(Arc::new(release));
            }
            Err(error) => (summary, next) = explain(&seen, error)?,
        }
    }
    if let Err(error) = finalized {
        let Application { meta, status, .. } = &*seen.application;
        summary =
            StatusSummary::of_failure(&error, status, meta.generation).ok_or(error.clone())?;
        next = Err(error);
    }
    report(context, &seen, &summary).await?;
    next
}

async fn set_finalizers(context: &Context, seen: &mut Seen) -> Result<(), Error> {
    let Some(finalizers) = suspension::finalizers(seen) else { return Ok(()) };
    let (target, meta) = (seen.owner().target, &seen.application.meta);
    let fields = [("/metadata/finalizers", Some(json!(finalizers)))];
    let answer = match context.client.set_fields(&target, None, meta.precondition(), &fields).await
    {
        Err(Error { failure: Failure::Missing, .. }) => return Ok(()),
        answer => answer?,
    };
    seen.application = Arc::new(Application::of(&parse(&target, answer)?));
    Ok(())
}

async fn act(context: &Context, seen: &Seen, write: Write) -> Result<Release, Error> {
    let (client, target) = (&context.client, release_of(seen));
    let (done, answer) = match write {
        Write::Create(release) => ("created", client.create(&target, release).await?),
        Write::Patch(fields) => {
            let meta = seen.release.as_ref().map(|it| it.meta.clone()).unwrap_or_default();
            ("updated", client.set_fields(&target, None, meta.precondition(), &fields).await?)
        }
    };
    tracing::info!("{done} {target}");
    Ok(Release::of(&parse(&target, answer)?))
}

/// An answer that cannot be read is made up for by reading again.
fn parse(target: &ObjectKey, answer: Value) -> Result<DynamicObject, Error> {
    let stale = |_| Error::new("get", target, Failure::Stale);
    serde_json::from_value(answer).map_err(stale)
}

/// What to report of a failed write, and how to go on. The error is one that is not reported.
fn explain(seen: &Seen, error: Error) -> Result<(StatusSummary, Result<Outcome, Error>), Error> {
    let Application { meta, status, .. } = &*seen.application;
    match &error.failure {
        Failure::Missing if seen.release.is_some() => {
            Err(Error { failure: Failure::Stale, ..error })
        }
        Failure::Missing => {
            let message = "The cluster does not serve HelmRelease in helm.toolkit.fluxcd.io/v2. \
                           Install Flux 2.3 or later.";
            Ok((State::Stalled.because("FluxMissing", message), Err(error)))
        }
        Failure::Refused(why) | Failure::Denied(why) if why.contains("cannot find RESTMapping") => {
            let message = "The kind is new, and the API server does not accept it as an owner yet.";
            let retry = Outcome::Done(Some(NEW_KIND));
            Ok((State::Reconciling.because("Progressing", message), Ok(retry)))
        }
        _ => match StatusSummary::of_failure(&error, status, meta.generation) {
            Some(summary) => Ok((summary, Err(error))),
            None => Err(error),
        },
    }
}

async fn report(context: &Context, seen: &Seen, summary: &StatusSummary) -> Result<(), Error> {
    export(context, seen, summary);
    let client = &context.client;
    let (Application { meta, status: old, .. }, owner) = (&*seen.application, seen.owner());
    let status = plan::status(seen, summary, Timestamp::now());
    if status == *old {
        return Ok(());
    }
    // Events come first: the status is what says that they have been written.
    for (reason, note) in &plan::warnings(old, &status, summary) {
        let occasion = &format!("{}/{note}", meta.generation);
        client.event(&owner, EventSpec { warning: true, reason, note, occasion }).await?;
    }
    let fields = [("/status", Some(status))];
    match client.set_fields(&owner.target, Some("status"), meta.precondition(), &fields).await {
        Err(Error { failure: Failure::Missing, .. }) => Ok(()),
        written => written.map(drop),
    }
}

pub(crate) async fn report_left_installed(
    context: &Context,
    left: &LeftInstalled,
) -> Result<(), Error> {
    let (reason, note, occasion) = ("ReleaseLeftInstalled", &left.note(), &left.release_uid);
    let what = EventSpec { warning: true, reason, note, occasion };
    context.client.event(&left.application(), what).await
}

fn export(context: &Context, seen: &Seen, summary: &StatusSummary) {
    let (meta, kind) = (&seen.application.meta, &seen.kind.resource.kind);
    context.metrics.set_application(&meta.namespace, kind, &meta.name, Some(summary.readiness()));
}

fn release_of(seen: &Seen) -> ObjectKey {
    let namespace = Some(seen.application.meta.namespace.clone());
    ObjectKey { resource: Release::resource(), namespace, name: seen.release_name() }
}
