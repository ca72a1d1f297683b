//! Flux lets a suspended HelmRelease go without uninstalling it. What we do about that. No I/O.
//!
//! We never resume a release: whoever suspended it may be guarding its data.

use fleetwright_api_types::{APPLICATION_GROUP, keys::SUSPENDED_RELEASE};
use fleetwright_ownership::{ObjectKey, Owner};
use kube::api::{ApiResource, GroupVersionKind};

use super::{Release, Seen};
use crate::{
    served::VERSION,
    summary::{State, StatusSummary},
};

/// The suspended release that the garbage collector would delete with the Application.
fn suspended(seen: &Seen) -> Option<&Release> {
    let uid = &seen.application.meta.uid;
    let is_ours = |it: &Release| it.controller().is_some_and(|it| it.uid == *uid);
    seen.release.as_deref().filter(|it| it.is_suspended() && !it.meta.terminating && is_ours(it))
}

fn is_held(seen: &Seen) -> bool {
    seen.application.finalizers.iter().any(|it| it == SUSPENDED_RELEASE)
}

/// The Application's finalizers, if ours is to be added or removed.
pub(super) fn finalizers(seen: &Seen) -> Option<Vec<String>> {
    let mut all = seen.application.finalizers.clone();
    match (is_held(seen), suspended(seen)) {
        (true, None) => all.retain(|it| it != SUSPENDED_RELEASE),
        // The API server allows no new finalizer on an object that is being deleted.
        (false, Some(_)) if !seen.application.meta.terminating => {
            all.push(SUSPENDED_RELEASE.into())
        }
        _ => return None,
    }
    Some(all)
}

/// Why the Application's deletion waits, if our finalizer is the cause.
pub(super) fn blocked_deletion(seen: &Seen) -> Option<StatusSummary> {
    let meta = &suspended(seen).filter(|_| is_held(seen))?.meta;
    let (name, namespace) = (&meta.name, &meta.namespace);
    let message = format!(
        "The deletion waits, because HelmRelease {name} is suspended and Flux would leave its \
         workload running. To uninstall it, run `flux resume helmrelease {name} -n {namespace}`. \
         To keep it, delete this Application again with --cascade=orphan."
    );
    Some(State::Stalled.because("DeletionBlocked", message))
}

/// A HelmRelease of ours that was deleted while it was suspended, in spite of the finalizer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LeftInstalled {
    pub(crate) namespace: String,
    pub(crate) release: String,
    pub(super) release_uid: String,
    /// The kind, name and UID of its Application, which may be gone too.
    application: [String; 3],
}

impl LeftInstalled {
    /// `deleted` is the last state of a HelmRelease that is gone.
    pub(crate) fn of(deleted: &Release) -> Option<Self> {
        let owner =
            deleted.controller().filter(|it| it.api_version.starts_with(APPLICATION_GROUP))?;
        (deleted.is_suspended() && deleted.chart_version.is_some()).then(|| Self {
            namespace: deleted.meta.namespace.clone(),
            release: deleted.meta.name.clone(),
            release_uid: deleted.meta.uid.clone(),
            application: [&owner.kind, &owner.name, &owner.uid].map(String::clone),
        })
    }

    pub(super) fn application(&self) -> Owner {
        let [kind, name, uid] = self.application.clone();
        let resource =
            ApiResource::from_gvk(&GroupVersionKind::gvk(APPLICATION_GROUP, VERSION, &kind));
        Owner { target: ObjectKey { resource, namespace: Some(self.namespace.clone()), name }, uid }
    }

    pub(super) fn note(&self) -> String {
        let Self { namespace, release, application: [kind, name, _], .. } = self;
        format!(
            "HelmRelease {release} was deleted while it was suspended, so Flux left its workload \
             running. A {kind} named {name} takes it over. If you want none, run `helm uninstall \
             {release} -n {namespace}`."
        )
    }
}
