//! The backup of one CRD: a folder that only its owner can read.
//!
//! | File | Holds |
//! |---|---|
//! | `backup.json` | The format, and the CRD before and after. Written last |
//! | `objects.jsonl` | Every object as it was at the start |
//! | `rewrites.jsonl` | Each object before and after a change, written before the change is sent |
//! | `restores.jsonl` | The same for `restore` |

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, BufRead, BufReader, BufWriter, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;

const FORMAT: u32 = 1;
const INDEX: &str = "backup.json";
const OBJECTS: &str = "objects.jsonl";
const REWRITES: &str = "rewrites.jsonl";
const RESTORES: &str = "restores.jsonl";

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    format: u32,
    pub(crate) old: Value,
    pub(crate) new: Value,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rewrite {
    pub(crate) before: Value,
    pub(crate) after: Value,
}

pub(crate) struct Backup {
    folder: PathBuf,
}

/// A file of [`Rewrite`]s that is only ever added to.
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Backup { path: path.into(), cause }
}

/// Says where, and not what: the text could be a credential.
fn damaged(error: serde_json::Error) -> io::Error {
    io::Error::other(format!("it is damaged at line {}, column {}", error.line(), error.column()))
}

impl Backup {
    pub(crate) fn of(root: &Path, crd: &str) -> Self {
        Self { folder: root.join(crd) }
    }

    /// The complete backups in `root`, by name.
    pub(crate) fn all_in(root: &Path) -> Result<Vec<Self>, Error> {
        let entries = fs::read_dir(root).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let mut folders: Vec<_> =
            entries.map_err(at(root))?.iter().map(fs::DirEntry::path).collect();
        folders.retain(|folder| folder.join(INDEX).exists());
        folders.sort();
        Ok(folders.into_iter().map(|folder| Self { folder }).collect())
    }

    pub(crate) fn index(&self) -> Result<Option<Index>, Error> {
        let path = self.folder.join(INDEX);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(at(&path))?,
        };
        let index: Value = serde_json::from_slice(&text).map_err(damaged).map_err(at(&path))?;
        if index["format"] != FORMAT {
            return Err(at(&path)(io::Error::other("a later fleetwright wrote it; use that one")));
        }
        serde_json::from_value(index).map(Some).map_err(damaged).map_err(at(&path))
    }

    pub(crate) fn save(&self, old: &Value, new: &Value, objects: &[Value]) -> Result<(), Error> {
        let mut folders = DirBuilder::new();
        folders.recursive(true).mode(0o700).create(&self.folder).map_err(at(&self.folder))?;
        self.replace(OBJECTS, |file| objects.iter().try_for_each(|it| writeln!(file, "{it}")))?;
        self.save_index(old, new)
    }

    pub(crate) fn save_index(&self, old: &Value, new: &Value) -> Result<(), Error> {
        let index = Index { format: FORMAT, old: old.clone(), new: new.clone() };
        self.replace(INDEX, |file| Ok(serde_json::to_writer(file, &index)?))
    }

    /// The file is either whole and on disk, or as it was.
    fn replace(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let (path, draft) = (self.folder.join(name), self.folder.join(format!("{name}.draft")));
        let write = || {
            let mut file = BufWriter::new(private().write(true).truncate(true).open(&draft)?);
            fill(&mut file)?;
            file.into_inner()?.sync_all()?;
            fs::rename(&draft, &path)?;
            File::open(&self.folder)?.sync_all()
        };
        write().map_err(at(&path))
    }

    pub(crate) fn rewrites(&self) -> Result<Vec<Rewrite>, Error> {
        let path = self.folder.join(REWRITES);
        let file = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            opened => opened.map_err(at(&path))?,
        };
        let read = |line: io::Result<Vec<u8>>| match line.map(|it| serde_json::from_slice(&it)) {
            // A kill cut this line short, so the change that it announces was never sent.
            Ok(Err(error)) if error.is_eof() => None,
            Ok(parsed) => Some(parsed.map_err(damaged)),
            Err(error) => Some(Err(error)),
        };
        BufReader::new(file)
            .split(b'\n')
            .filter_map(read)
            .collect::<Result<_, _>>()
            .map_err(at(&path))
    }

    pub(crate) fn upgrade_journal(&self) -> Result<Journal, Error> {
        Journal::open(self.folder.join(REWRITES))
    }

    pub(crate) fn restore_journal(&self) -> Result<Journal, Error> {
        Journal::open(self.folder.join(RESTORES))
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.create(true).mode(0o600);
    options
}

impl Journal {
    fn open(path: PathBuf) -> Result<Self, Error> {
        let open = || {
            let mut file = private().append(true).open(&path)?;
            // Ends a line that a kill cut short.
            if file.metadata()?.len() > 0 {
                file.write_all(b"\n")?;
            }
            path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
            Ok(file)
        };
        Ok(Self { file: open().map_err(at(&path))?, path })
    }

    pub(crate) fn record(&self, before: &Value, after: &Value) -> Result<(), Error> {
        let line = format!("{}\n", serde_json::json!({"before": before, "after": after}));
        (&self.file)
            .write_all(line.as_bytes())
            .and_then(|()| self.file.sync_data())
            .map_err(at(&self.path))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_that_a_kill_cut_short_hides_no_other() {
        let root = tempfile::tempdir().unwrap();
        let backup = Backup::of(root.path(), "books.example.com");
        backup.save(&json!({}), &json!({}), &[]).unwrap();
        let journal = backup.upgrade_journal().unwrap();
        journal.record(&json!(1), &json!(2)).unwrap();
        (&journal.file).write_all(br#"{"after":{"spec":"unfini"#).unwrap();
        backup.upgrade_journal().unwrap().record(&json!(3), &json!(4)).unwrap();
        let befores: Vec<_> = backup.rewrites().unwrap().into_iter().map(|it| it.before).collect();
        assert_eq!(befores, [1, 3]);
    }
}
