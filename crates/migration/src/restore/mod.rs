//! `restore`: the old CRD again, and each object as it was before the upgrade rewrote it.

mod item;
mod undo;

use std::path::{Path, PathBuf};

use fleetwright_client::GuardedClient;
use fleetwright_ownership::ObjectKey;
use k8s_openapi::api::apps::v1::Deployment;
use serde::Serialize;
use serde_json::Value;

use self::item::Item;
use crate::{
    Error, Settings,
    backup::{self, Backup, Index},
    rules::HeldControllers,
    snapshot::Snapshot,
    transition::{MANAGER, OtherWriters, SchemaTransition, crd},
};

/// A restore that has been worked out, and has written nothing yet.
pub struct Restore {
    writer: GuardedClient,
    root: PathBuf,
    /// Each with its objects as they were when the restore was worked out.
    items: Vec<(Item, Snapshot)>,
    writers: OtherWriters,
    warning: Option<String>,
}

/// What a restore does to one object.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reversal {
    /// Its CRD.
    pub crd: String,
    /// `NAMESPACE/NAME`.
    pub object: String,
    /// The paths that get their old value back, each with that value. It may be a secret.
    #[serde(skip)]
    pub brought_back: Vec<(String, Value)>,
    /// The paths that are removed.
    pub removed: Vec<String>,
    /// Why the object is not restored, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_alone: Option<String>,
}

impl Restore {
    /// Reads the backup in `root` and the cluster. With `merge_edits`, an object that was edited
    /// since the upgrade is restored around its edits.
    pub async fn plan(
        writer: &GuardedClient,
        root: &Path,
        merge_edits: bool,
        settings: Settings<'_>,
    ) -> Result<Self, Error> {
        let root = backup::absolute(root)?;
        let (mut items, mut writers) = (Vec::new(), OtherWriters::default());
        for backup in Backup::all_in(&root)? {
            let index = index_of(&backup)?;
            let item = Item::read(writer, &backup, &index, merge_edits).await?;
            writers.add_hold(writer, item.old.name(), &still_there(writer, index.hold).await?);
            let objects = Snapshot::take(writer, &item.live).await?;
            items.push((item, objects));
        }
        if items.is_empty() {
            let root = root.display();
            return Err(Error::Input(format!(
                "{root} holds no backup; give the folder that `upgrade` named"
            )));
        }
        let writer = writer.as_manager(MANAGER);
        let mut restore = Self { writer, root, items, writers, warning: None };
        for transition in restore.transitions(settings) {
            transition.dry_run().await?;
        }
        let changes = |(item, objects): &&(Item, Snapshot)| {
            item.reversals(objects).any(|it| !it.is_ok_and(|it| it.left_alone.is_some()))
        };
        let changing: Vec<_> = restore.items.iter().filter(changes).map(|it| &it.0.live).collect();
        restore.warning = restore.writers.rule_out(&restore.writer, &changing, settings).await?;
        Ok(restore)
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

    /// What a person should know before going on.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// Whether controllers are held while it runs, and stay held if it stops halfway.
    pub fn holds_controllers(&self) -> bool {
        self.writers.has_holds()
    }

    /// Restores. A CRD stays a bridge while an object has a value that the old schema would lose.
    pub async fn run(&self, settings: Settings<'_>) -> Result<(), Error> {
        let transitions = self.transitions(settings);
        if let Err(error) = self.writers.hold(&transitions).await {
            if transitions.iter().all(|it| crd::unfinished(it.from).is_none()) {
                self.writers.release().await?;
            }
            return Err(error);
        }
        run(&transitions).await?;
        self.writers.release().await
    }

    fn transitions<'a>(&'a self, settings: Settings<'a>) -> Vec<SchemaTransition<'a>> {
        let transition = |(item, _): &'a (Item, _)| {
            item.transition(&self.writer, &self.writers, &self.root, settings)
        };
        self.items.iter().map(transition).collect()
    }
}

/// Takes back what an unfinished upgrade did to the CRD of `backup`. What others wrote stays.
pub(crate) async fn roll_back(
    writer: &GuardedClient,
    root: &Path,
    backup: &Backup,
    settings: Settings<'_>,
) -> Result<(), Error> {
    let item = Item::read(writer, backup, &index_of(backup)?, true).await?;
    if crd::unfinished(&item.live).is_none() {
        return Ok(());
    }
    settings.begin(&item.live, "rolling back");
    run(&[item.transition(writer, &OtherWriters::default(), root, settings)]).await
}

/// A CRD that cannot go back holds up no other.
async fn run(transitions: &[SchemaTransition<'_>]) -> Result<(), Error> {
    let mut canaries = Vec::new();
    for transition in transitions {
        canaries.push(transition.open().await?);
    }
    let mut refusals = Vec::new();
    for (transition, canary) in transitions.iter().zip(canaries) {
        match transition.rewrite(canary).await {
            Ok(()) => transition.finish().await?,
            Err(Error::Refused(causes)) => refusals.extend(causes),
            Err(other) => return Err(other),
        }
    }
    Error::unless_empty(refusals)
}

fn index_of(backup: &Backup) -> Result<Index, Error> {
    backup.index()?.ok_or_else(|| Error::Input("the backup is gone".into()))
}

/// The new release may have replaced a Deployment that the upgrade held.
async fn still_there(
    writer: &GuardedClient,
    hold: HeldControllers,
) -> Result<HeldControllers, Error> {
    let mut deployments = Vec::new();
    for named in hold.deployments {
        let target = ObjectKey::of::<Deployment>(&named.namespace, &named.name);
        deployments.extend(writer.get::<Value>(&target).await?.map(|_| named));
    }
    Ok(HeldControllers { deployments, timeout: hold.timeout })
}
