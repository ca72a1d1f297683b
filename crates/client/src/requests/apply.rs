//! Server-side apply that never lands on an object other than the one that was judged.

use fleetwright_ownership::{
    Error, Failure, Footprint, Manifest, ObjectKey, Precondition, Standing,
};
use kube::api::Patch;
use serde_json::{Value, json};

use super::{conflict::retry_on_conflict, guarded_client::GuardedClient};

impl GuardedClient {
    /// Applies `manifest` if the object is still as `seen`, or still absent. Returns the result.
    pub async fn apply(
        &self,
        manifest: &Manifest,
        seen: Option<&Footprint>,
    ) -> Result<Value, Error> {
        let target = manifest.target();
        let refuse = |failure| Err(Error::new("apply", target, failure));
        match manifest.standing(seen) {
            Standing::Foreign(whose) => refuse(Failure::NotOurs(whose)),
            Standing::Leaving => refuse(Failure::Leaving),
            _ => {
                self.apply_unowned(target, seen.map(Footprint::precondition), manifest.body()).await
            }
        }
    }

    /// Like [`Self::apply`], for an object whose owner is not in question, such as our own CRD.
    pub async fn apply_unowned(
        &self,
        target: &ObjectKey,
        seen: Option<Precondition<'_>>,
        body: Value,
    ) -> Result<Value, Error> {
        self.check_template(target, &body).await?;
        let mut body = target.identify(body);
        match seen {
            Some(guard) => body = guard.stamp(body),
            // A version is ignored on creation, and no object has this one: create, or conflict.
            None => body["metadata"]["resourceVersion"] = json!("1"),
        }
        self.send_patch(target, None, Patch::Apply(body)).await
    }

    /// Makes the object match `manifest`. `seen` may come from a cache: a conflict is judged anew.
    pub async fn ensure(&self, manifest: &Manifest, seen: Option<&Footprint>) -> Result<(), Error> {
        const ATTEMPTS: usize = 5;
        retry_on_conflict(ATTEMPTS, async |is_retry| {
            let live =
                if is_retry { self.footprint(manifest.target()).await? } else { seen.cloned() };
            match manifest.standing(live.as_ref()) {
                Standing::Settled => Ok(()),
                _ => self.apply(manifest, live.as_ref()).await.map(drop),
            }
        })
        .await
    }

    /// Has the API server list the fields of an object whose `managedFields` were cleared. It does
    /// so at the first apply, even an empty one.
    pub async fn track_fields(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
    ) -> Result<(), Error> {
        let patch = Patch::Apply(guard.stamp(target.identify(json!({}))));
        self.send_patch(target, None, patch).await.map(drop)
    }

    /// Sets our fields of an object's status, and clears those that we no longer set.
    pub async fn apply_status(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
        status: Value,
    ) -> Result<Value, Error> {
        let patch = Patch::Apply(guard.stamp(target.identify(json!({"status": status}))));
        self.send_patch(target, Some("status"), patch).await
    }
}
