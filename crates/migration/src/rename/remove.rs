//! Deletes an object so that neither the garbage collector nor a controller deletes anything else.

use std::{collections::HashSet, time::Duration};

use fleetwright_client::{MayConflict, Removal, retry_on_conflict};
use fleetwright_ownership::{Error as RequestError, Failure, ObjectKey, Precondition};
use serde_json::{Value, json};

use super::{
    pass::{ATTEMPTS, Pass},
    problem::{Fault, Reason},
    transfer::Side,
};
use crate::{
    Error,
    object::{Object, items},
};

/// The garbage collector can take most of a minute to notice a new Kind.
const POLLS: usize = 400;
const POLL: Duration = Duration::from_millis(250);

impl Pass<'_> {
    /// Takes off the finalizers that `may_go`, and deletes the object only while it has no other.
    /// A controller cannot add one to an object that is being deleted.
    pub(super) async fn remove(
        &self,
        side: Side,
        object: &mut Value,
        may_go: impl Fn(&str) -> bool,
    ) -> Result<(), Fault> {
        let address = self.kinds.of(side).address(object);
        let remove = async |is_retry| {
            let live = if is_retry { self.read_again(side, object).await? } else { object.clone() };
            if !object.is_unedited_in(&live) || !live.clean_ups().into_iter().all(&may_go) {
                return Err(Fault::changed("object"));
            }
            match self.try_removal(&address, live).await {
                Err(error) if error.failure == Failure::Missing => Ok(true),
                tried => Ok(tried?),
            }
        };
        match retry_on_conflict(ATTEMPTS, remove).await {
            Ok(true) => {
                object["metadata"]["deletionTimestamp"] = json!(jiff::Timestamp::now());
                object["metadata"]["finalizers"] = json!([]);
                Ok(())
            }
            Err(fault) if !fault.is_conflict() => Err(fault),
            _ => {
                let why = format!(
                    "something keeps putting a finalizer back on {address}. Stop that controller \
                     or webhook"
                );
                Err(Fault::new(Reason::Finalizers, why))
            }
        }
    }

    /// Returns false, and deletes nothing, if admission gives the object a finalizer.
    async fn try_removal(
        &self,
        address: &ObjectKey,
        mut live: Value,
    ) -> Result<bool, RequestError> {
        let (client, clean_ups) = (&self.client, live.clean_ups());
        if !clean_ups.is_empty() {
            let all = items(live.meta("finalizers"));
            let kept: Vec<_> = all.filter(|it| !clean_ups.iter().any(|name| it == name)).collect();
            let patch = json!({"metadata": {"finalizers": kept}});
            live = client.patch(address, Precondition::as_read(&live), patch).await?;
        }
        if !live.clean_ups().is_empty() {
            return Ok(false);
        }
        if !live.is_terminating() {
            client.delete(address, Precondition::as_read(&live), Removal::Orphan).await?;
        }
        Ok(true)
    }

    /// Waits for those of `objects` that only the garbage collector keeps. Returns the UIDs of the
    /// ones that went.
    pub(super) async fn await_removal<'o>(
        &self,
        side: Side,
        objects: impl Iterator<Item = &'o Value>,
    ) -> Result<HashSet<String>, Error> {
        let leaving = objects.filter(|it| it.is_terminating() && it.clean_ups().is_empty());
        let (mut gone, mut polls) = (HashSet::new(), 0);
        for object in leaving {
            if gone.is_empty() && polls == 0 {
                self.begin("waiting for the garbage collector");
            }
            loop {
                let live: Option<Value> =
                    self.client.get(&self.kinds.of(side).address(object)).await?;
                if live.is_none_or(|live| live.uid() != object.uid()) {
                    gone.insert(object.uid().to_owned());
                    break;
                }
                polls += 1;
                if polls > POLLS {
                    let why = "it is deleted, and the garbage collector has not let it go yet. \
                               See the log of kube-controller-manager";
                    self.faults
                        .borrow_mut()
                        .insert(object.full_name(), Fault::new(Reason::Finalizers, why));
                    break;
                }
                self.run.hold.check().await?;
                tokio::time::sleep(POLL).await;
            }
        }
        Ok(gone)
    }
}
