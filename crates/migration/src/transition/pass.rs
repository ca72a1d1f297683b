//! One visit to every object.

use std::cell::Cell;

use futures::{StreamExt, stream};

use super::{
    state::SchemaTransition,
    store::{Pass, Visit},
};
use crate::{Error, Progress, snapshot::Snapshot};

const CONCURRENT_WRITES: usize = 8;
/// How many objects are visited on one look at the held controllers.
const OBJECTS_PER_HOLD_CHECK: usize = 100;

impl SchemaTransition<'_> {
    /// An object that cannot be reshaped holds up no other, and fails the pass unless that is a dry
    /// run. Any other failure ends a pass that writes, once the writes in flight are answered.
    ///
    /// Returns the place of the first object whose shape had to change.
    pub(super) async fn pass(
        &self,
        stage: &'static str,
        pass: Pass,
        objects: &Snapshot,
    ) -> Result<Option<usize>, Error> {
        self.begin(stage);
        let (is_dry_run, has_failed) = (pass.is_dry_run(), Cell::new(false));
        let listed = objects.iter().enumerate().take_while(|_| !has_failed.get());
        let visits = stream::iter(listed).map(async |(place, object)| {
            if place % OBJECTS_PER_HOLD_CHECK == 0 {
                self.writers.check_holds().await?;
            }
            let object = object?;
            let changed = Visit::new(self, pass, &object).run(object).await?;
            Ok(changed.then_some(place))
        });
        let mut visits = visits.buffer_unordered(CONCURRENT_WRITES).enumerate();
        let (mut first_changed, mut failure) = (None, None);
        let (mut refusals, mut interferences) = (Vec::new(), Vec::new());
        while let Some((done, visited)) = visits.next().await {
            match visited {
                Ok(changed) => first_changed = first_changed.into_iter().chain(changed).min(),
                Err(Error::Refused(_)) if is_dry_run => {}
                Err(Error::Refused(causes)) => refusals.extend(causes),
                Err(Error::Interference(causes)) => interferences.extend(causes),
                Err(other) => failure = failure.or(Some(other)),
            }
            let enough = if is_dry_run { Error::CAUSES_SHOWN } else { 1 };
            has_failed.set(failure.is_some() || interferences.len() >= enough);
            let objects = (done + 1, objects.len());
            (self.settings.progress)(Progress { crd: self.to.name(), stage, objects });
        }
        if !interferences.is_empty() {
            return Err(Error::Interference(interferences));
        }
        failure.map_or(Error::unless_empty(refusals), Err).map(|()| first_changed)
    }
}
