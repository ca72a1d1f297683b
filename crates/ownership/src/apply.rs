//! Server-side apply that never lands on an object other than the one that was judged.

use kube::{api::Patch, core::PartialObjectMeta};
use serde_json::{Value, json};

use crate::{Error, Failure, Footprint, Guard, Manifest, Standing, Target, Writer};

pub(crate) const ATTEMPTS: usize = 5;

impl Writer {
    /// Applies `manifest` if the object is still as `seen`, or still absent. Returns the result.
    pub async fn apply(
        &self,
        manifest: &Manifest,
        seen: Option<&Footprint>,
    ) -> Result<Value, Error> {
        let target = manifest.target();
        let refuse = |failure| Err(Error { verb: "apply", object: target.to_string(), failure });
        match manifest.standing(seen) {
            Standing::Foreign(whose) => refuse(Failure::NotOurs(whose)),
            Standing::Leaving => refuse(Failure::Leaving),
            _ => self.apply_unowned(target, seen.map(Footprint::guard), manifest.body()).await,
        }
    }

    /// Like [`Self::apply`], for an object whose owner is not in question, such as our own CRD.
    pub async fn apply_unowned(
        &self,
        target: &Target,
        seen: Option<Guard<'_>>,
        body: Value,
    ) -> Result<Value, Error> {
        self.check_template(target, &body).await?;
        let mut body = target.identify(body);
        match seen {
            Some(guard) => body = guard.stamp(body),
            // A version is ignored on creation, and no object has this one: create, or conflict.
            None => body["metadata"]["resourceVersion"] = json!("1"),
        }
        self.send("patch", target, self.patch_request(target, None, &Patch::Apply(body))).await
    }

    /// Makes the object match `manifest`. `seen` may come from a cache: a conflict is judged anew.
    pub async fn ensure(&self, manifest: &Manifest, seen: Option<&Footprint>) -> Result<(), Error> {
        let mut seen = seen.cloned();
        let mut attempt = 1;
        while manifest.standing(seen.as_ref()) != Standing::Settled {
            match self.apply(manifest, seen.as_ref()).await {
                Err(Error { failure: Failure::Stale, .. }) if attempt < ATTEMPTS => attempt += 1,
                done => return done.map(drop),
            }
            let live: Option<PartialObjectMeta> = self.get(manifest.target()).await?;
            seen = live.map(|live| Footprint::of(&live.metadata));
        }
        Ok(())
    }

    /// Sets our fields of an object's status, and clears those that we no longer set.
    pub async fn apply_status(
        &self,
        target: &Target,
        guard: Guard<'_>,
        status: Value,
    ) -> Result<Value, Error> {
        let patch = Patch::Apply(guard.stamp(target.identify(json!({"status": status}))));
        self.send("patch", target, self.patch_request(target, Some("status"), &patch)).await
    }
}
