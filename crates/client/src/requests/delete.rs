//! Deletes and evictions, each bound to the UID that was judged.

use fleetwright_ownership::{Error, ObjectKey, Owner, Precondition};
use k8s_openapi::{
    api::policy::v1::Eviction,
    apimachinery::pkg::apis::meta::v1::{self as meta, DeleteOptions},
};
use kube::api::{DeleteParams, Preconditions, PropagationPolicy};
use serde_json::{Value, json};

use super::guarded_client::GuardedClient;

/// How an object is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// With its grace period, and with its dependents.
    Graceful,
    /// The same, for a kind that would otherwise leave its dependents, as a Job does.
    Background,
    /// With no grace period: the object goes whether or not its process has ended.
    Forced,
    /// Leaving its dependents in place.
    Orphan,
}

impl GuardedClient {
    /// Deletes an object. [`Failure::Missing`](fleetwright_ownership::Failure::Missing) if it is already gone.
    pub async fn delete(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
        removal: Removal,
    ) -> Result<(), Error> {
        let params = DeleteParams {
            dry_run: self.dry_run,
            grace_period_seconds: (removal == Removal::Forced).then_some(0),
            propagation_policy: match removal {
                Removal::Orphan => Some(PropagationPolicy::Orphan),
                Removal::Background => Some(PropagationPolicy::Background),
                Removal::Graceful | Removal::Forced => None,
            },
            preconditions: Some(Preconditions {
                uid: Some(guard.uid.into()),
                resource_version: guard.version.map(Into::into),
            }),
        };
        let request = target.requests().delete(&target.name, &params);
        self.send::<Value>("delete", target, request).await.map(drop)
    }

    /// Deletes an object that we no longer want, if `owner` controls it.
    pub async fn retire(&self, target: &ObjectKey, owner: &Owner) -> Result<(), Error> {
        match self.footprint(target).await? {
            Some(live) if live.is_controlled_by(owner) => {
                self.delete(target, live.precondition(), Removal::Graceful).await
            }
            _ => Ok(()),
        }
    }

    /// Deletes a Pod if its disruption budget allows that now.
    pub async fn evict(&self, pod: &ObjectKey, uid: &str) -> Result<(), Error> {
        let preconditions =
            Some(meta::Preconditions { uid: Some(uid.into()), resource_version: None });
        let delete_options = Some(DeleteOptions { preconditions, ..Default::default() });
        let (name, namespace) = (Some(pod.name.clone()), pod.namespace.clone());
        let metadata = meta::ObjectMeta { name, namespace, ..Default::default() };
        let body = json!(Eviction { metadata, delete_options }).to_string().into_bytes();
        let params = self.post_params();
        let request = pod.requests().create_subresource("eviction", &pod.name, &params, body);
        self.send::<Value>("evict", pod, request).await.map(drop)
    }
}
