//! Changes an immutable field by deleting an object without its dependents and creating it again.
//!
//! While the object is gone, a ControllerRevision (the stash) holds it whole, with other
//! controllers' fields and field sets. So the process may be killed after any write.

use std::collections::BTreeSet;

use fleetwright_ownership::{Error, Failure, ObjectKey, Owner, Precondition};
use k8s_openapi::{api::apps::v1::ControllerRevision, apimachinery::pkg::runtime::RawExtension};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{delete::Removal, guarded_client::GuardedClient};

/// Label on a stash: the name of the object that it holds.
pub const STASH_LABEL: &str = "fleetwright.dev/stash-of";

impl GuardedClient {
    /// Starts to re-create an object as `changed`, which is the object as read, with its changes.
    /// Call [`finish_recreation`](Self::finish_recreation) for as long as the stash exists.
    pub async fn begin_recreation(
        &self,
        target: &ObjectKey,
        owner: &Owner,
        changed: &Value,
    ) -> Result<(), Error> {
        // The name is taken, which is the last thing checked: all else would be accepted.
        match self.dry_run().create(target, as_new(changed)).await {
            Err(error) if error.failure != Failure::Stale => return Err(error),
            _ => {}
        }
        let metadata = ObjectMeta {
            labels: Some([(STASH_LABEL.into(), target.name.clone())].into()),
            owner_references: Some(vec![owner.controller_reference()]),
            ..Default::default()
        };
        let data = RawExtension(changed.clone());
        let stash = json!(ControllerRevision { metadata, revision: Some(0), data });
        self.create(&stash_of(target), stash).await?;
        self.delete(target, Precondition::as_read(changed), Removal::Orphan).await
    }

    /// Whether a re-creation of this object is unfinished.
    pub async fn is_stashed(&self, target: &ObjectKey) -> Result<bool, Error> {
        let stash = self.get::<Value>(&stash_of(target)).await?;
        Ok(stash.is_some_and(|stash| stash["metadata"]["labels"][STASH_LABEL] == *target.name))
    }

    /// Takes a re-creation as far as it can go now, or calls it off if the delete never happened.
    pub async fn finish_recreation(&self, target: &ObjectKey, owner: &Owner) -> Result<(), Error> {
        let Some(stash) = self.get::<Value>(&stash_of(target)).await? else { return Ok(()) };
        let fail = |failure| Err(Error::new("re-create", target, failure));
        if stash["metadata"]["ownerReferences"][0]["uid"] != *owner.uid {
            return fail(Failure::Leaving);
        }
        let saved = &stash["data"];
        let live = match self.get::<Value>(target).await? {
            Some(live) if live["metadata"]["deletionTimestamp"].is_string() => {
                return fail(Failure::Leaving);
            }
            Some(live) => live,
            None => self.create(target, as_new(saved)).await?,
        };
        if live["metadata"]["uid"] != saved["metadata"]["uid"] {
            // A create gives every field to its author. Hand them back to their managers.
            let fields = json!({"metadata": {"managedFields": saved["metadata"]["managedFields"]}});
            self.update(target, |live| (managers(live) != managers(saved)).then(|| fields.clone()))
                .await?;
        }
        self.delete(&stash_of(target), Precondition::as_read(&stash), Removal::Graceful).await
    }
}

/// Who manages fields of an object, its status aside.
fn managers(object: &Value) -> BTreeSet<[Option<&str>; 2]> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let own = entries.filter(|entry| entry["subresource"].is_null());
    own.map(|entry| ["manager", "operation"].map(|key| entry[key].as_str())).collect()
}

fn stash_of(target: &ObjectKey) -> ObjectKey {
    let namespace = target.namespace.as_deref().unwrap_or_default();
    ObjectKey::of::<ControllerRevision>(namespace, &format!("{}-workload", target.name))
}

/// An object without what the API server gave it.
fn as_new(object: &Value) -> Value {
    let kept = |key: &str| &object["metadata"][key];
    json!({
        "metadata": {
            "labels": kept("labels"),
            "annotations": kept("annotations"),
            "ownerReferences": kept("ownerReferences"),
            "finalizers": kept("finalizers"),
        },
        "spec": object["spec"],
    })
}
