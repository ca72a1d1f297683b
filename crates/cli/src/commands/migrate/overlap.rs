//! The other Migrations, in the files and in the cluster, that a run could work against.

use anyhow::{Context, Result, bail};
use fleetwright_api_types::{Migration, MigrationMode};
use fleetwright_client::GuardedClient;
use fleetwright_migration::{Goal, check_runnable};
use fleetwright_ownership::{Error, Failure, ObjectKey};

use super::input::Named;
use crate::exit::Refused;

/// The cluster's Migrations. It has none if it has no such CRD.
pub(super) async fn list(client: &GuardedClient) -> Result<Vec<Named>, Error> {
    match client.list_all(&ObjectKey::global::<Migration>("")).await {
        Err(error) if error.failure == Failure::Missing => Ok(Vec::new()),
        // The operator does not run one that cannot be read either.
        listed => Ok(listed?.iter().filter_map(|it| Named::parse(it).ok()).collect()),
    }
}

pub(super) fn check(
    own: &Named,
    goal: &Goal,
    dry_run: bool,
    in_files: &[Named],
    live: &Result<Vec<Named>, Error>,
) -> Result<()> {
    let live = match live {
        Ok(live) => &live[..],
        Err(_) if dry_run => &[],
        Err(error) => bail!(Refused(format!("a live Migration cannot be ruled out: {error}"))),
    };
    let others = in_files.iter().chain(live).filter(|it| it.spec != own.spec);
    let others: Vec<_> = others.map(|it| (&*it.name, &it.spec)).collect();
    if *goal == Goal::Migrate {
        check_runnable(&own.spec, &others).with_context(|| own.name.clone())?;
    }
    match live.iter().find(|other| !dry_run && fights(own, goal, other)) {
        Some(Named { name, spec }) => bail!(Refused(format!(
            "the Migration {name} in the cluster has the same sources, in mode {:?}, and the \
             operator runs it. Change that one, or `kubectl delete migration {name}`, which undoes \
             nothing",
            spec.mode()
        ))),
        None => Ok(()),
    }
}

/// Only `--finish` has no mode, and it goes the same way as a Migration that migrates.
fn fights(own: &Named, goal: &Goal, other: &Named) -> bool {
    let (own, other) = (&own.spec, &other.spec);
    let overlaps = own.from.is_same_kind(&other.from) && own.shares_a_namespace_with(other);
    overlaps
        && match (other.mode(), goal) {
            (MigrationMode::DryRun, _) => false,
            (MigrationMode::Migrate, Goal::Finish { .. }) => !own.to.is_same_kind(&other.to),
            _ => true,
        }
}
