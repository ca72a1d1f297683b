//! Writes to single fields of an object.

use fleetwright_ownership::{Error, Failure, Handover, ObjectKey, Owner, Precondition};
use json_patch::{
    AddOperation, PatchOperation, RemoveOperation, TestOperation, jsonptr::PointerBuf,
};
use kube::api::Patch;
use serde_json::{Value, json};

use super::{conflict::retry_on_conflict, guarded_client::GuardedClient};

impl GuardedClient {
    /// Sends a merge patch. A list in it replaces the whole list, so guard that with a version.
    pub async fn patch(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
        patch: Value,
    ) -> Result<Value, Error> {
        self.send_patch(target, None, Patch::Merge(guard.stamp(patch))).await
    }

    /// Sets an object's replicas through its scale subresource.
    pub async fn scale(
        &self,
        target: &ObjectKey,
        guard: Precondition<'_>,
        replicas: i32,
    ) -> Result<(), Error> {
        let patch = Patch::Merge(guard.stamp(json!({"spec": {"replicas": replicas}})));
        self.send_patch(target, Some("scale"), patch).await.map(drop)
    }

    /// Makes the object ours in one write, if it has not changed since it was read.
    pub async fn take_over(&self, handover: &Handover) -> Result<Value, Error> {
        let (guard, patch) = handover.patch();
        self.patch(handover.target(), guard, patch).await
    }

    /// Sets or removes one annotation on whichever object has this name.
    pub async fn annotate(
        &self,
        target: &ObjectKey,
        key: &str,
        value: Option<&str>,
    ) -> Result<(), Error> {
        let patch = json!({"metadata": {"annotations": {key: value}}});
        self.send_patch(target, None, Patch::Merge(patch)).await.map(drop)
    }

    /// Sets a field of `spec` if the spec is still at `generation`, however the status has moved.
    pub async fn set_spec_field(
        &self,
        target: &ObjectKey,
        uid: &str,
        generation: i64,
        field: &str,
        value: &Value,
    ) -> Result<(), Error> {
        let unchanged = vec![("uid", uid.into()), ("generation", generation.into())];
        let change = (PointerBuf::from_tokens(["spec", field]), Some(value.clone()));
        self.json_patch(target, None, unchanged, vec![change]).await.map(drop)
    }

    /// Sets or removes fields, each named by a JSON pointer, and touches no other. Unlike in a
    /// merge patch or an apply, a null inside a value is stored as a null.
    pub async fn set_fields(
        &self,
        target: &ObjectKey,
        subresource: Option<&str>,
        guard: Precondition<'_>,
        fields: &[(&str, Option<Value>)],
    ) -> Result<Value, Error> {
        let mut unchanged = vec![("uid", guard.uid.into())];
        unchanged.extend(guard.version.map(|version| ("resourceVersion", version.into())));
        let changes = fields.iter().map(|(path, value)| match PointerBuf::parse(*path) {
            Ok(path) => Ok((path, value.clone())),
            Err(_) => {
                let failure = Failure::Invalid(format!("{path} is no JSON pointer"));
                Err(Error::new("patch", target, failure))
            }
        });
        let changes = changes.collect::<Result<_, _>>()?;
        self.json_patch(target, subresource, unchanged, changes).await
    }

    /// Sets or removes fields. [`Failure::Stale`] unless the metadata has the `unchanged` values.
    pub(super) async fn json_patch(
        &self,
        target: &ObjectKey,
        subresource: Option<&str>,
        unchanged: Vec<(&'static str, Value)>,
        changes: Vec<(PointerBuf, Option<Value>)>,
    ) -> Result<Value, Error> {
        let tests = unchanged.into_iter().map(|(key, value)| {
            let path = PointerBuf::from_tokens(["metadata", key]);
            PatchOperation::Test(TestOperation { path, value })
        });
        let changes = changes.into_iter().map(|(path, value)| match value {
            Some(value) => PatchOperation::Add(AddOperation { path, value }),
            None => PatchOperation::Remove(RemoveOperation { path }),
        });
        let patch = Patch::Json(json_patch::Patch(tests.chain(changes).collect()));
        self.send_patch(target, subresource, patch).await.map_err(|error| match error.failure {
            // A failed test is answered as an invalid request that names no field.
            Failure::Invalid(message) if !message.contains(" is invalid") => {
                Error { failure: Failure::Stale, ..error }
            }
            _ => error,
        })
    }

    /// Reads the object, and sends the merge patch that `edit` makes of it, if any. After a
    /// conflict it reads again, so the patch may hold lists that others share. Returns what the
    /// patch stored.
    pub async fn update(
        &self,
        target: &ObjectKey,
        mut edit: impl FnMut(&Value) -> Option<Value>,
    ) -> Result<Option<Value>, Error> {
        const ATTEMPTS: usize = 10;
        retry_on_conflict(ATTEMPTS, async |_| {
            let Some(live) = self.get::<Value>(target).await? else { return Ok(None) };
            let Some(patch) = edit(&live) else { return Ok(None) };
            self.patch(target, Precondition::as_read(&live), patch).await.map(Some)
        })
        .await
    }

    /// Adds or removes `owner` as an owner of the object with this UID, and keeps its other owners.
    pub async fn set_owned(
        &self,
        target: &ObjectKey,
        uid: &str,
        owner: &Owner,
        owned: bool,
    ) -> Result<(), Error> {
        let edit = |live: &Value| {
            let before =
                live["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
            let is_ours = |reference: &Value| reference["uid"] == *owner.uid;
            if live["metadata"]["uid"] != uid || before.iter().any(is_ours) == owned {
                return None;
            }
            let others = before.into_iter().filter(|reference| !is_ours(reference));
            let after: Vec<_> = others.chain(owned.then(|| json!(owner.reference()))).collect();
            Some(json!({"metadata": {"ownerReferences": after}}))
        };
        self.update(target, edit).await.map(drop)
    }
}
