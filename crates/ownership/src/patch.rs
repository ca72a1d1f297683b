//! Writes to single fields of an object.

use http::{HeaderValue, header::CONTENT_TYPE};
use kube::api::Patch;
use serde_json::{Value, json};

use crate::{Error, Failure, Guard, Owner, Target, Writer, apply::ATTEMPTS};

impl Writer {
    /// Sends a merge patch. A list in it replaces the whole list, so guard that with a version.
    pub async fn patch(
        &self,
        target: &Target,
        guard: Guard<'_>,
        patch: Value,
    ) -> Result<Value, Error> {
        self.merge(target, guard.stamp(patch)).await
    }

    /// Sets or removes one annotation on whichever object has this name.
    pub async fn annotate(
        &self,
        target: &Target,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Error> {
        self.merge(target, json!({"metadata": {"annotations": {key: value}}})).await.map(drop)
    }

    /// Sets a field of `spec` if the spec is still at `generation`, however the status has moved.
    pub async fn set_spec_field(
        &self,
        target: &Target,
        uid: &str,
        generation: i64,
        field: &str,
        value: &Value,
    ) -> Result<(), Error> {
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "test", "path": "/metadata/generation", "value": generation},
            {"op": "add", "path": format!("/spec/{field}"), "value": value},
        ]);
        self.json_patch(target, None, operations).await.map(drop)
    }

    /// Sets or removes fields, each named by a JSON pointer, and touches no other. Unlike in a
    /// merge patch or an apply, a null inside a value is stored as a null.
    pub async fn set_fields(
        &self,
        target: &Target,
        subresource: Option<&str>,
        guard: Guard<'_>,
        fields: &[(&str, Option<Value>)],
    ) -> Result<Value, Error> {
        let guards = [("uid", Some(guard.uid)), ("resourceVersion", guard.version)];
        let guards = guards.into_iter().filter_map(|(key, value)| {
            Some(json!({"op": "test", "path": format!("/metadata/{key}"), "value": value?}))
        });
        let changes = fields.iter().map(|(path, value)| match value {
            Some(value) => json!({"op": "add", "path": path, "value": value}),
            None => json!({"op": "remove", "path": path}),
        });
        self.json_patch(target, subresource, guards.chain(changes).collect()).await
    }

    /// A failed `test` among the operations is [`Failure::Stale`].
    pub(crate) async fn json_patch(
        &self,
        target: &Target,
        subresource: Option<&str>,
        operations: Value,
    ) -> Result<Value, Error> {
        let mut request = self.patch_request(target, subresource, &Patch::Merge(operations));
        if let Ok(request) = &mut request {
            let json_patch = HeaderValue::from_static("application/json-patch+json");
            request.headers_mut().insert(CONTENT_TYPE, json_patch);
        }
        self.send("patch", target, request).await.map_err(|error| match error.failure {
            // It is answered as an invalid request that names no field.
            Failure::Invalid(message) if !message.contains(" is invalid") => {
                Error { failure: Failure::Stale, ..error }
            }
            _ => error,
        })
    }

    /// Reads the object, and sends the merge patch that `edit` makes of it, if any. After a
    /// conflict it reads again, so the patch may hold lists that others share.
    pub async fn update(
        &self,
        target: &Target,
        mut edit: impl FnMut(&Value) -> Option<Value>,
    ) -> Result<(), Error> {
        let mut attempt = 1;
        while let Some(live) = self.get::<Value>(target).await? {
            let Some(patch) = edit(&live) else { break };
            match self.patch(target, Guard::as_read(&live), patch).await {
                Err(Error { failure: Failure::Stale, .. }) if attempt < ATTEMPTS => attempt += 1,
                done => return done.map(drop),
            }
        }
        Ok(())
    }

    /// Adds or removes `owner` as an owner of the object with this UID, and keeps its other owners.
    pub async fn set_owned(
        &self,
        target: &Target,
        uid: &str,
        owner: &Owner,
        owned: bool,
    ) -> Result<(), Error> {
        self.update(target, |live| {
            let before =
                live["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
            let is_ours = |reference: &Value| reference["uid"] == *owner.uid;
            if live["metadata"]["uid"] != uid || before.iter().any(is_ours) == owned {
                return None;
            }
            let others = before.into_iter().filter(|reference| !is_ours(reference));
            let after: Vec<_> = others.chain(owned.then(|| owner.reference())).collect();
            Some(json!({"metadata": {"ownerReferences": after}}))
        })
        .await
    }

    async fn merge(&self, target: &Target, patch: Value) -> Result<Value, Error> {
        self.send("patch", target, self.patch_request(target, None, &Patch::Merge(patch))).await
    }
}
