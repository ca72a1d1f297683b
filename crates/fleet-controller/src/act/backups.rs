//! Makes the writes of backups and restores.

use fleetwright_backups::Write;
use fleetwright_client::Removal;
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};

use super::Actor;

impl Actor<'_> {
    /// One that fails does not keep the others from being made.
    pub(super) async fn write_all(&self, writes: &[Write]) -> Result<(), Error> {
        let mut outcome = Ok(());
        for write in writes {
            outcome = outcome.and(self.write_one(write).await);
        }
        outcome
    }

    async fn write_one(&self, write: &Write) -> Result<(), Error> {
        match write {
            Write::Apply(manifest, seen) => self.client.ensure(manifest, seen.as_ref()).await,
            Write::Create(target, body) => {
                self.client.create(target, body.clone()).await?;
                tracing::info!("created {target}");
                Ok(())
            }
            Write::Patch(target, uid, patch) => {
                let same = Precondition::same_object(uid);
                unless_gone(self.client.patch(target, same, patch.clone()).await.map(drop))
            }
            Write::Delete(target, uid) => self.remove(target, uid, Removal::Background).await,
            Write::ForceDelete(target, uid) => self.remove(target, uid, Removal::Forced).await,
        }
    }

    async fn remove(&self, target: &ObjectKey, uid: &str, how: Removal) -> Result<(), Error> {
        let deleted = self.client.delete(target, Precondition::same_object(uid), how).await;
        unless_gone(deleted.inspect(|()| tracing::info!("deleted {target}")))
    }
}

/// The cache may still hold an object that has gone, and its watch will say so.
fn unless_gone(outcome: Result<(), Error>) -> Result<(), Error> {
    match outcome {
        Err(Error { failure: Failure::Stale | Failure::Missing, .. }) => Ok(()),
        outcome => outcome,
    }
}
