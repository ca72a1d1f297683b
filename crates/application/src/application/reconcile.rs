//! One reconcile of an Application: decide, write its release if need be, and report.

use std::{sync::Arc, time::Duration};

use fleetwright_client::EventSpec;
use fleetwright_ownership::{Error, Failure, ObjectKey, Owner};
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
    verdict::{State, Verdict},
};

/// How often a reconcile reads and decides again after a conflict, before it backs off.
const ATTEMPTS: usize = 5;
/// Admission learns of a new kind within 30 seconds, and no watch tells when.
const NEW_KIND: Duration = Duration::from_secs(2);

pub(crate) async fn reconcile(context: &Context, cached: Seen) -> Result<Outcome, Error> {
    let Plan { write, verdict } = plan::decide(&cached);
    if write.is_none()
        && suspension::finalizers(&cached).is_none()
        && plan::status(&cached, &verdict, Timestamp::now()) == cached.application.status
    {
        export(context, &cached, &verdict);
        return Ok(Outcome::Done(None));
    }
    let mut attempt = 1;
    loop {
        let Some(seen) = read(context, &cached).await? else { return Ok(Outcome::Done(None)) };
        match settle(context, seen).await {
            Err(Error { failure: Failure::Stale, .. }) if attempt < ATTEMPTS => attempt += 1,
            done => return done,
        }
    }
}

/// The release is read first. If the garbage collector has orphaned it, the later read is then sure
/// to find the Application on its way out, and we do not take the release back.
async fn read(context: &Context, cached: &Seen) -> Result<Option<Seen>, Error> {
    let release: Option<DynamicObject> = context.writer.get(&release_of(cached)).await?;
    let application: Option<DynamicObject> = context.writer.get(&cached.owner().target).await?;
    Ok(application.map(|application| Seen {
        application: Arc::new(Application::of(&application)),
        release: release.map(|release| Arc::new(Release::of(&release))),
        ..cached.clone()
    }))
}

async fn settle(context: &Context, mut seen: Seen) -> Result<Outcome, Error> {
    let guarded = set_finalizers(context, &mut seen).await;
    let Plan { write, mut verdict } = plan::decide(&seen);
    let mut next = Ok(Outcome::Done(None));
    if let Some(write) = write {
        match act(context, &seen, write).await {
            Ok(release) => {
                verdict = release.verdict();
                seen.release = Some(Arc::new(release));
            }
            Err(error) => (verdict, next) = explain(&seen, error)?,
        }
    }
    if let Err(error) = guarded {
        let Application { head, status, .. } = &*seen.application;
        verdict = Verdict::of_failure(&error, status, head.generation).ok_or(error.clone())?;
        next = Err(error);
    }
    report(context, &seen, &verdict).await?;
    next
}

async fn set_finalizers(context: &Context, seen: &mut Seen) -> Result<(), Error> {
    let Some(finalizers) = suspension::finalizers(seen) else { return Ok(()) };
    let (target, head) = (seen.owner().target, &seen.application.head);
    let fields = [("/metadata/finalizers", Some(json!(finalizers)))];
    let answer = match context.writer.set_fields(&target, None, head.guard(), &fields).await {
        Err(Error { failure: Failure::Missing, .. }) => return Ok(()),
        answer => answer?,
    };
    seen.application = Arc::new(Application::of(&parse(&target, answer)?));
    Ok(())
}

async fn act(context: &Context, seen: &Seen, write: Write) -> Result<Release, Error> {
    let (writer, target) = (&context.writer, release_of(seen));
    let head = seen.release.as_ref().map(|it| it.head.clone()).unwrap_or_default();
    let (done, answer) = match write {
        Write::Create(release) => ("created", writer.create(&target, release).await?),
        Write::Patch(fields) => {
            ("updated", writer.set_fields(&target, None, head.guard(), &fields).await?)
        }
    };
    tracing::info!("{done} {target}");
    Ok(Release::of(&parse(&target, answer)?))
}

/// An answer that cannot be read is made up for by reading again.
fn parse(target: &ObjectKey, answer: Value) -> Result<DynamicObject, Error> {
    let stale = |_| Error { verb: "get", object: target.to_string(), failure: Failure::Stale };
    serde_json::from_value(answer).map_err(stale)
}

/// What to report of a failed write, and how to go on. The error is one that is not reported.
fn explain(seen: &Seen, error: Error) -> Result<(Verdict, Result<Outcome, Error>), Error> {
    let Application { head, status, .. } = &*seen.application;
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
            Ok((
                State::Reconciling.because("Progressing", message),
                Ok(Outcome::Done(Some(NEW_KIND))),
            ))
        }
        _ => match Verdict::of_failure(&error, status, head.generation) {
            Some(verdict) => Ok((verdict, Err(error))),
            None => Err(error),
        },
    }
}

async fn report(context: &Context, seen: &Seen, verdict: &Verdict) -> Result<(), Error> {
    export(context, seen, verdict);
    let (Application { head, status: old, .. }, owner) = (&*seen.application, seen.owner());
    let status = plan::status(seen, verdict, Timestamp::now());
    if status == *old {
        return Ok(());
    }
    // Events come first: the status is what says that they have been written.
    for (reason, note) in plan::warnings(old, &status, verdict) {
        warn(context, &owner, &reason, &note, &format!("{}/{note}", head.generation)).await?;
    }
    let fields = [("/status", Some(status))];
    match context.writer.set_fields(&owner.target, Some("status"), head.guard(), &fields).await {
        Err(Error { failure: Failure::Missing, .. }) => Ok(()),
        written => written.map(drop),
    }
}

pub(crate) async fn report_left_installed(
    context: &Context,
    left: &LeftInstalled,
) -> Result<(), Error> {
    let (application, note) = (left.application(), left.note());
    warn(context, &application, "ReleaseLeftInstalled", &note, &left.release_uid).await
}

/// Writes an Event on an Application, and logs it.
async fn warn(
    context: &Context,
    on: &Owner,
    reason: &str,
    note: &str,
    occasion: &str,
) -> Result<(), Error> {
    let what = EventSpec { warning: true, reason, note, occasion };
    match context.writer.event(&on.target, &on.uid, what).await {
        Ok(true) => tracing::warn!(reason, "{note}"),
        Ok(false) => {}
        Err(error @ Error { failure: Failure::Unavailable(_), .. }) => return Err(error),
        Err(error) => tracing::warn!(reason, "{note} ({error})"),
    }
    Ok(())
}

fn export(context: &Context, seen: &Seen, verdict: &Verdict) {
    let (head, kind) = (&seen.application.head, &seen.kind.resource.kind);
    context.metrics.set_application(&head.namespace, kind, &head.name, Some(verdict.readiness()));
}

fn release_of(seen: &Seen) -> ObjectKey {
    let namespace = Some(seen.application.head.namespace.clone());
    ObjectKey { resource: Release::resource(), namespace, name: seen.release_name() }
}
