//! What a restore does to one CRD and to each of its objects.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    rc::Rc,
};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde::Serialize;
use serde_json::Value;

use super::undo::Undo;
use crate::{
    Error, Settings,
    backup::{Backup, Journal},
    crd,
    managed_fields::ManagedFields,
    object::Object,
    rules::path::{Path as FieldPath, differences},
    snapshot::Snapshot,
    transition::{self, Reshaped, SchemaTransition},
};

/// What a restore does to one object.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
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

pub(super) struct Item {
    pub(super) old: Crd,
    new: Crd,
    /// What the upgrade did.
    rewrites: Journal,
    merge_edits: bool,
}

/// One object as a restore would store it, and what may keep it from that.
struct RestoredObject {
    object: Value,
    owners: ManagedFields,
    edited: bool,
    /// The values that the old schema has no room for.
    in_the_way: Vec<FieldPath>,
}

impl Item {
    /// Reads one backup in `root`, and the CRD that it is of.
    pub(super) async fn read<'a>(
        client: &GuardedClient,
        root: &Path,
        backup: &Backup,
        merge_edits: bool,
        settings: Settings<'a>,
    ) -> Result<(Rc<Self>, SchemaTransition<'a>), Error> {
        let index = backup.whole_index()?;
        let mut old = crd::parse(&index.old)?.manifest().clone();
        old["spec"] = transition::preserving_by_schema(&old["spec"]);
        let (old, new) = (crd::parse(&old)?, crd::parse(&index.new)?);
        let same = |live: &Crd| live.manifest().uid() == index.old.uid();
        let live = crd::read(client, old.name()).await?.filter(same).ok_or_else(|| {
            Error::refused(format!(
                "this cluster does not have the {} that was saved. Check --context; if the CRD was \
                 deleted, its objects are in the backup's objects.jsonl",
                old.name()
            ))
        })?;
        let item = Rc::new(Self { old, new, rewrites: backup.upgrade_journal()?, merge_edits });
        let (old, shared) = (item.old.clone(), item.clone());
        let reshape = Box::new(move |_: &Journal, live: &Value| shared.reshape(live));
        let mut transition = SchemaTransition::new(client, settings, live, old, reshape)?;
        if transition.is_resumed() {
            transition.crd_owners = ManagedFields::of(item.old.manifest());
        }
        let mut touched = BTreeSet::new();
        for rewrite in item.rewrites.all() {
            touched.extend(rewrite.map(|it| differences(&it.before, &it.after))?);
        }
        let (touched, journal) = (touched.into_iter().collect(), backup.restore_journal()?);
        Ok((item, SchemaTransition { touched, journal, backup_root: root.into(), ..transition }))
    }

    fn reshape(&self, live: &Value) -> Result<Reshaped, Error> {
        let restored = self.restore(live)?;
        if let Some(why) = restored.obstacle().filter(|_| !restored.in_the_way.is_empty()) {
            return Err(Error::refused(format!("{}: {why}", live.full_name())));
        }
        let RestoredObject { object, owners: earlier_owners, .. } = restored;
        Ok(Reshaped { object, earlier_owners, ..Reshaped::default() })
    }

    fn restore(&self, live: &Value) -> Result<RestoredObject, Error> {
        let new = self.new.storage_version();
        let undo = Undo::of(self.rewrites.of(live.uid())?);
        let undone = undo.as_ref().map(|undo| undo.apply(live, new));
        let edited = undone.as_ref().is_some_and(|it| it.edited) && !self.merge_edits;
        let (whole, mut overruled) = undone
            .filter(|_| !edited)
            .map_or((live.clone(), Vec::new()), |it| (it.object, it.overruled));
        let mut object = whole.clone();
        self.old.storage_version().prune(&mut object);
        // What the new schema would fill in by itself, and what a controller reports, is no loss.
        // But a person who set a moved field to its default has taken the old value back.
        overruled.retain(|path| path.get(&whole).is_some() && path.get(&object).is_none());
        let (mut with, mut without) = (whole, object.clone());
        new.apply_defaults(&mut with);
        new.apply_defaults(&mut without);
        let lost: BTreeSet<_> = differences(&with, &without).into_iter().chain(overruled).collect();
        let in_the_way = lost.into_iter().filter(|it| !it.is_in_status()).collect();
        Ok(RestoredObject { object, owners: undo.unwrap_or_default().owners, edited, in_the_way })
    }

    /// What happens to each of `objects` that changes or should, and then to the deleted ones.
    pub(super) fn reversals<'a>(
        &'a self,
        objects: &'a Snapshot,
    ) -> impl Iterator<Item = Result<Reversal, Error>> + 'a {
        let present = objects.iter().map(|live| self.reversal(live?));
        let mut reported = HashSet::new();
        let deleted = self.rewrites.all().map(move |rewrite| {
            let rewrite = rewrite?;
            let (uid, why) =
                (rewrite.before.uid(), "it was deleted since, and is not brought back");
            let is_deleted = rewrite.before != rewrite.after && objects.find(uid)?.is_none();
            let left = || Reversal { left_alone: Some(why.into()), ..self.about(&rewrite.before) };
            Ok((is_deleted && reported.insert(uid.to_owned())).then(left))
        });
        present.chain(deleted).filter_map(Result::transpose)
    }

    fn reversal(&self, mut live: Value) -> Result<Option<Reversal>, Error> {
        ManagedFields::take(&mut live);
        let restored = self.restore(&live)?;
        let mut reversal = Reversal { left_alone: restored.obstacle(), ..self.about(&live) };
        if reversal.left_alone.is_some() {
            return Ok(Some(reversal));
        }
        for path in differences(&live, &restored.object) {
            match path.get(&restored.object) {
                Some(value) => reversal.brought_back.push((path.to_string(), value.clone())),
                None => reversal.removed.push(path.to_string()),
            }
        }
        Ok((live != restored.object).then_some(reversal))
    }

    fn about(&self, object: &Value) -> Reversal {
        Reversal { crd: self.old.name().into(), object: object.full_name(), ..Reversal::default() }
    }
}

impl RestoredObject {
    fn obstacle(&self) -> Option<String> {
        let paths: Vec<_> = self.in_the_way.iter().map(ToString::to_string).collect();
        match (self.edited, paths.join(", ")) {
            (true, _) => Some("it was edited since the upgrade. Pass --merge-edits to restore it around the edits".into()),
            (false, paths) if paths.is_empty() => None,
            (false, paths) => Some(format!(
                "the old schema has no room for {paths}, set since the upgrade. Move or remove that by hand"
            )),
        }
    }
}
