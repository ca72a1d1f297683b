//! What a restore does to one CRD and to each of its objects.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

use super::{
    Reversal,
    undo::{Undo, in_status},
};
use crate::{
    Error, Settings,
    backup::{Backup, Index, Journal},
    managed_fields::ManagedFields,
    object::Object,
    rules::path::{Path as FieldPath, differences},
    snapshot::Snapshot,
    transition::{self, OtherWriters, Reshaped, SchemaTransition, crd, label},
};

pub(super) struct Item {
    pub(super) live: Crd,
    pub(super) old: Crd,
    new: Crd,
    /// What the upgrade did.
    rewrites: Journal,
    restores: Journal,
    /// The paths that the upgrade changed in any object.
    touched: Vec<FieldPath>,
    merge_edits: bool,
}

/// What becomes of one object.
struct Verdict {
    object: Value,
    owners: ManagedFields,
    edited: bool,
    /// The values that the old schema has no room for.
    in_the_way: Vec<FieldPath>,
}

impl Item {
    pub(super) async fn read(
        writer: &GuardedClient,
        backup: &Backup,
        index: &Index,
        merge_edits: bool,
    ) -> Result<Self, Error> {
        let mut old = crd::parse(&index.old)?.manifest().clone();
        old["spec"] = transition::preserving_by_schema(&old["spec"]);
        let (old, new) = (crd::parse(&old)?, crd::parse(&index.new)?);
        let same = |live: &Crd| live.manifest().uid() == index.old.uid();
        let live = crd::read(writer, old.name()).await?.filter(same).ok_or_else(|| {
            Error::refused(format!(
                "this cluster does not have the {} that was saved. Check --context; if the CRD was \
                 deleted, its objects are in the backup's objects.jsonl",
                old.name()
            ))
        })?;
        transition::check_ends(&live, &old)?;
        let (rewrites, restores) = (backup.upgrade_journal()?, backup.restore_journal()?);
        let mut touched = BTreeSet::new();
        for rewrite in rewrites.all() {
            let rewrite = rewrite?;
            touched.extend(differences(&rewrite.before, &rewrite.after));
        }
        let touched = touched.into_iter().collect();
        Ok(Self { live, old, new, rewrites, restores, touched, merge_edits })
    }

    pub(super) fn transition<'a>(
        &'a self,
        writer: &'a GuardedClient,
        writers: &'a OtherWriters,
        backup_root: &'a Path,
        settings: Settings<'a>,
    ) -> SchemaTransition<'a> {
        let owned = if crd::unfinished(&self.live).is_some() { &self.old } else { &self.live };
        SchemaTransition {
            writer,
            from: &self.live,
            to: &self.old,
            reshape: Box::new(|object| self.reshape(object)),
            touched: &self.touched,
            crd_owners: ManagedFields::of(owned.manifest()),
            writers,
            backup_root,
            journal: &self.restores,
            settings,
            served: self.live.manifest()["spec"].clone().into(),
        }
    }

    fn reshape(&self, live: &Value) -> Result<Reshaped, Error> {
        let verdict = self.judge(live)?;
        if let Some(why) = verdict.obstacle().filter(|_| !verdict.in_the_way.is_empty()) {
            return Err(Error::refused(format!("{}: {why}", label(live))));
        }
        Ok(Reshaped {
            object: verdict.object,
            earlier_owners: verdict.owners,
            ..Reshaped::default()
        })
    }

    fn judge(&self, live: &Value) -> Result<Verdict, Error> {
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
        let in_the_way = lost.into_iter().filter(|it| !in_status(it)).collect();
        Ok(Verdict { object, owners: undo.unwrap_or_default().owners, edited, in_the_way })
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
        let verdict = self.judge(&live)?;
        let mut reversal = Reversal { left_alone: verdict.obstacle(), ..self.about(&live) };
        if reversal.left_alone.is_some() {
            return Ok(Some(reversal));
        }
        for path in differences(&live, &verdict.object) {
            match path.get(&verdict.object) {
                Some(value) => reversal.brought_back.push((path.to_string(), value.clone())),
                None => reversal.removed.push(path.to_string()),
            }
        }
        Ok((live != verdict.object).then_some(reversal))
    }

    fn about(&self, object: &Value) -> Reversal {
        Reversal { crd: self.old.name().into(), object: label(object), ..Reversal::default() }
    }
}

impl Verdict {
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
