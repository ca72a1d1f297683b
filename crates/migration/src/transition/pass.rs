//! One visit to every object.

use std::cell::Cell;

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use futures::{StreamExt, stream};

use super::{Progress, SchemaTransition, store::Visit};
use crate::{Error, snapshot::Snapshot};

const CONCURRENT_WRITES: usize = 8;
/// How many objects are visited on one look at the held controllers.
const OBJECTS_PER_HOLD_CHECK: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub(super) stage: &'static str,
    pub(super) shape: Shape,
    pub(super) writes: Writes,
}

/// The shape in which objects are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// As they are, at the storage version that the run starts from.
    Old,
    /// Reshaped, at the storage version that the run ends with.
    New,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writes {
    /// Every object, as a server-side dry run.
    DryRun,
    /// Every object, so that each is stored as it is now served.
    All,
    /// The objects whose shape is wrong.
    Changed,
    /// Only `managedFields`, where they are wrong.
    Owners,
}

pub(super) struct Passed {
    /// The objects as they were listed.
    pub(super) objects: Snapshot,
    /// The place in `objects` of the first whose shape had to change.
    pub(super) first_changed: Option<usize>,
}

impl SchemaTransition<'_> {
    pub(super) fn crd_of(&self, shape: Shape) -> &Crd {
        match shape {
            Shape::Old => self.from,
            Shape::New => self.to,
        }
    }

    pub(super) fn writer_for(&self, pass: Pass) -> GuardedClient {
        if pass.writes == Writes::DryRun { self.writer.dry_run() } else { self.writer.clone() }
    }

    /// An object that cannot be reshaped holds up no other, and fails the pass unless that is a dry
    /// run. Any other failure ends a pass that writes, once the writes in flight are answered.
    pub(super) async fn pass(&self, pass: Pass) -> Result<Passed, Error> {
        self.settings.begin(self.to, pass.stage);
        let objects = Snapshot::take(self.writer, self.crd_of(pass.shape)).await?;
        let (is_dry_run, has_failed) = (pass.writes == Writes::DryRun, Cell::new(false));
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
            (self.settings.progress)(Progress { crd: self.to.name(), stage: pass.stage, objects });
        }
        drop(visits);
        if !interferences.is_empty() {
            return Err(Error::Interference(interferences));
        }
        failure.map_or(Error::unless_empty(refusals), Err)?;
        Ok(Passed { objects, first_changed })
    }
}
