//! `restore`: the old CRD again, and each object as it was before the upgrade rewrote it.

mod item;
mod undo;

use std::{path::Path, rc::Rc};

use fleetwright_client::GuardedClient;
use fleetwright_ownership::ObjectKey;
use k8s_openapi::api::apps::v1::Deployment;
use serde_json::Value;

use self::item::Item;
pub use self::item::Reversal;
use crate::{
    Error, Settings,
    backup::{Backup, Index},
    object::Object,
    rules::HeldControllers,
    snapshot::Snapshot,
    transition::{self, OtherWriters, SchemaTransition},
};

/// A restore that has been worked out, and has written nothing yet.
pub struct Restore<'a> {
    transitions: Vec<SchemaTransition<'a>>,
    /// Each with its objects as they were when the restore was worked out.
    items: Vec<(Rc<Item>, Snapshot)>,
    writers: Rc<OtherWriters>,
    /// What a person should know before going on.
    pub warning: Option<String>,
}

impl<'a> Restore<'a> {
    /// Reads the backup in `root` and the cluster. With `merge_edits`, an object that was edited
    /// since the upgrade is restored around its edits.
    pub async fn plan(
        client: &GuardedClient,
        root: &Path,
        merge_edits: bool,
        settings: Settings<'a>,
    ) -> Result<Self, Error> {
        let root = std::path::absolute(root).map_err(Error::backup(root))?;
        let (backups, mut writers) = (Backup::all_in(&root)?, OtherWriters::default());
        if backups.is_empty() {
            let why = "holds no backup; give the folder that `upgrade` named";
            return Err(Error::Input(format!("{} {why}", root.display())));
        }
        for backup in &backups {
            let Index { old, hold, .. } = backup.whole_index()?;
            writers.add_hold(client, old.name(), &still_there(client, hold).await?);
        }
        let (writers, mut items, mut transitions) = (Rc::new(writers), Vec::new(), Vec::new());
        for backup in &backups {
            let (item, transition) =
                Item::read(client, &root, backup, merge_edits, settings).await?;
            transition.await_resumed().await?;
            let objects = transition.list_old().await?;
            transition.dry_run(&objects).await?;
            items.push((item, objects));
            transitions.push(SchemaTransition { writers: writers.clone(), ..transition });
        }
        let changing = items.iter().zip(&transitions).filter(|((item, objects), _)| {
            item.reversals(objects).any(|it| !it.is_ok_and(|it| it.left_alone.is_some()))
        });
        let changing: Vec<_> = changing.map(|(_, transition)| &transition.from).collect();
        let warning = writers.rule_out(client, &changing, settings).await?;
        Ok(Self { transitions, items, writers, warning })
    }

    /// The CRDs that get their old schema back.
    pub fn crds(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|(item, _)| item.old.name())
    }

    /// The objects of one CRD that change, or that should and will not.
    pub fn reversals(&self, crd: &str) -> impl Iterator<Item = Result<Reversal, Error>> {
        let own = self.items.iter().find(|(item, _)| item.old.name() == crd);
        own.into_iter().flat_map(|(item, objects)| item.reversals(objects))
    }

    /// Whether controllers are held while it runs, and stay held if it stops halfway.
    pub fn holds_controllers(&self) -> bool {
        self.writers.has_holds()
    }

    /// Restores. A CRD stays a bridge while an object has a value that the old schema would lose.
    pub async fn run(&self) -> Result<(), Error> {
        if let Err(error) = transition::hold_controllers(&self.transitions).await {
            if !self.transitions.iter().any(SchemaTransition::is_resumed) {
                self.writers.release().await?;
            }
            return Err(error);
        }
        run(&self.transitions).await?;
        self.writers.release().await
    }
}

/// Takes back what an unfinished upgrade did to the CRD of `backup`. What others wrote stays.
pub(crate) async fn roll_back(
    client: &GuardedClient,
    root: &Path,
    backup: &Backup,
    settings: Settings<'_>,
) -> Result<(), Error> {
    let (_, transition) = Item::read(client, root, backup, true, settings).await?;
    if !transition.is_resumed() {
        return Ok(());
    }
    transition.begin("rolling back");
    run(&[transition]).await
}

/// A CRD that cannot go back holds up no other.
async fn run(transitions: &[SchemaTransition<'_>]) -> Result<(), Error> {
    let (canaries, mut refusals) = (transition::open_all(transitions).await?, Vec::new());
    for (transition, canary) in transitions.iter().zip(canaries) {
        match transition.rewrite(canary).await {
            Ok(()) => transition.finish().await?,
            Err(Error::Refused(causes)) => refusals.extend(causes),
            Err(other) => return Err(other),
        }
    }
    Error::unless_empty(refusals)
}

/// The new release may have replaced a Deployment that the upgrade held.
async fn still_there(
    client: &GuardedClient,
    hold: HeldControllers,
) -> Result<HeldControllers, Error> {
    let mut deployments = Vec::new();
    for named in hold.deployments {
        let target = ObjectKey::of::<Deployment>(&named.namespace, &named.name);
        deployments.extend(client.get::<Value>(&target).await?.map(|_| named));
    }
    Ok(HeldControllers { deployments, timeout: hold.timeout })
}
