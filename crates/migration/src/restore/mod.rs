//! `restore`: the old CRD again, and each object as it was before the upgrade rewrote it.

mod undo;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use fleetwright_ownership::Writer;
use fleetwright_schema_check::Crd;
use serde::Serialize;
use serde_json::Value;

use self::undo::{Undo, differences, in_status};
use crate::{
    Error, Settings,
    backup::Backup,
    rules::path::Path as FieldPath,
    shift::{self, Reshaped, Shift, crd, label},
};

/// A restore that has been worked out, and has written nothing yet.
pub struct Restore {
    writer: Writer,
    root: PathBuf,
    items: Vec<Item>,
    reversals: Vec<Reversal>,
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

struct Item {
    backup: Backup,
    live: Crd,
    old: Crd,
    new: Crd,
    /// By UID, each with the object's name.
    undos: HashMap<String, (String, Undo)>,
    merge_edits: bool,
}

/// What becomes of one object.
struct Verdict {
    object: Value,
    edited: bool,
    /// The values that the old schema has no room for.
    in_the_way: Vec<FieldPath>,
}

impl Restore {
    /// Reads the backup in `root` and the cluster. With `merge_edits`, an object that was edited
    /// since the upgrade is restored around its edits.
    pub async fn plan(writer: &Writer, root: &Path, merge_edits: bool) -> Result<Self, Error> {
        let root = std::path::absolute(root)
            .map_err(|cause| Error::Backup { path: root.into(), cause })?;
        let (mut items, mut reversals) = (Vec::new(), Vec::new());
        for backup in Backup::all_in(&root)? {
            let item = Item::read(writer, backup, merge_edits).await?;
            item.shift(writer, &root, Settings::QUIET).rehearse().await?;
            reversals.extend(item.reversals(&writer.list_all(&crd::objects_of(&item.live)).await?));
            items.push(item);
        }
        if items.is_empty() {
            let root = root.display();
            return Err(Error::Input(format!(
                "{root} holds no backup; give the folder that `upgrade` named"
            )));
        }
        Ok(Self { writer: writer.clone(), root, items, reversals })
    }

    /// The CRDs that get their old schema back.
    pub fn crds(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| item.old.name())
    }

    /// The objects that change, or that should and will not.
    pub fn reversals(&self) -> &[Reversal] {
        &self.reversals
    }

    /// Restores. A CRD stays a bridge while an object has a value that the old schema would lose.
    pub async fn run(&self, settings: Settings<'_>) -> Result<(), Error> {
        let mut refusals = Vec::new();
        for item in &self.items {
            let reshape = |object: &Value| {
                let verdict = item.judge(object);
                match verdict.obstacle().filter(|_| !verdict.in_the_way.is_empty()) {
                    Some(why) => Err(Error::refused(format!("{}: {why}", label(object)))),
                    None => Ok(Reshaped { object: verdict.object, credentials: Vec::new() }),
                }
            };
            let journal = item.backup.restore_journal()?;
            match item.shift(&self.writer, &self.root, settings).run(&reshape, &journal).await {
                Err(Error::Refused(causes)) => refusals.extend(causes),
                done => done?,
            }
        }
        Error::unless_empty(refusals)
    }
}

impl Item {
    async fn read(writer: &Writer, backup: Backup, merge_edits: bool) -> Result<Self, Error> {
        let index = backup.index()?.ok_or_else(|| Error::Input("the backup is gone".into()))?;
        let (old, new) = (crd::parse(&index.old)?, crd::parse(&index.new)?);
        let same = |live: &Crd| shift::uid(live.manifest()) == shift::uid(&index.old);
        let live = crd::read(writer, old.name()).await?.filter(same).ok_or_else(|| {
            Error::refused(format!(
                "this cluster does not have the {} that was saved. Check --context; if the CRD was \
                 deleted, its objects are in the backup's objects.jsonl",
                old.name()
            ))
        })?;
        shift::check_ends(&live, &old)?;
        let mut undos = HashMap::<_, (_, Undo)>::new();
        for rewrite in backup.rewrites()? {
            let entry = undos.entry(shift::uid(&rewrite.before).to_owned());
            entry.or_insert_with(|| (label(&rewrite.before), Undo::default())).1.add(rewrite);
        }
        Ok(Self { backup, live, old, new, undos, merge_edits })
    }

    fn shift<'a>(
        &'a self,
        writer: &'a Writer,
        backup_root: &'a Path,
        settings: Settings<'a>,
    ) -> Shift<'a> {
        let paths: BTreeSet<_> = self.undos.values().flat_map(|(_, undo)| undo.paths()).collect();
        let touched = paths.into_iter().cloned().collect();
        Shift { writer, from: &self.live, to: &self.old, touched, backup_root, settings }
    }

    fn judge(&self, live: &Value) -> Verdict {
        let new = self.new.storage_version();
        let undone = self.undos.get(shift::uid(live)).map(|(_, undo)| undo.apply(live, new));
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
        Verdict { object, edited, in_the_way }
    }

    fn reversals(&self, objects: &[Value]) -> Vec<Reversal> {
        let about = |object: String| Reversal {
            crd: self.old.name().into(),
            object,
            ..Reversal::default()
        };
        let reversal = |live: &Value| {
            let verdict = self.judge(live);
            let mut reversal = Reversal { left_alone: verdict.obstacle(), ..about(label(live)) };
            for path in
                differences(live, &verdict.object).iter().filter(|_| reversal.left_alone.is_none())
            {
                match path.get(&verdict.object) {
                    Some(value) => reversal.brought_back.push((path.to_string(), value.clone())),
                    None => reversal.removed.push(path.to_string()),
                }
            }
            (reversal.left_alone.is_some() || *live != verdict.object).then_some(reversal)
        };
        let present: BTreeSet<_> = objects.iter().map(shift::uid).collect();
        let deleted = self.undos.iter().filter(|(uid, _)| !present.contains(uid.as_str()));
        let deleted: BTreeSet<_> = deleted.map(|(_, (name, _))| name.clone()).collect();
        let left_alone = Some("it was deleted since, and is not brought back".to_owned());
        let deleted = deleted
            .into_iter()
            .map(|name| Reversal { left_alone: left_alone.clone(), ..about(name) });
        objects.iter().filter_map(reversal).chain(deleted).collect()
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
