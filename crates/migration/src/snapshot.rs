//! All objects of a CRD as one list returned them, kept on disk.
//!
//! They may not fit into memory. Nor can they be worked on page by page, because the API server
//! forgets a list's place after about five minutes.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Seek, Write},
};

use fleetwright_client::GuardedClient;
use fleetwright_schema_check::Crd;
use serde_json::Value;

use crate::{Error, crd, json_lines::LineIndex, object::Object};

pub(crate) struct Snapshot {
    /// It has no name, so no kill can leave the credentials in it behind.
    file: File,
    index: LineIndex,
}

impl Snapshot {
    /// Lists the objects in every namespace, at the storage version, with their `managedFields`.
    pub(crate) async fn take(client: &GuardedClient, crd: &Crd) -> Result<Self, Error> {
        let file = tempfile::tempfile().map_err(Error::TemporaryFile)?;
        let index = RefCell::new(LineIndex::default());
        let append = |object: Value| {
            let (start, line) = ((&file).stream_position()?, format!("{object}\n"));
            (&file).write_all(line.as_bytes())?;
            index.borrow_mut().push(object.uid(), start..start + line.len() as u64);
            Ok(())
        };
        let appended = client.list_with(&crd::objects_of(crd), append).await?;
        appended.into_iter().collect::<io::Result<()>>().map_err(Error::TemporaryFile)?;
        Ok(Self { file, index: index.into_inner() })
    }

    pub(crate) fn len(&self) -> usize {
        self.index.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<Value, Error>> {
        (0..self.len()).map(|line| self.get(line))
    }

    pub(crate) fn find(&self, uid: &str) -> Result<Option<Value>, Error> {
        let mut candidates = self.index.candidates(uid).map(|line| self.get(line));
        candidates.find(|read| read.as_ref().ok().is_none_or(|it| it.uid() == uid)).transpose()
    }

    /// Writes one object on each line.
    pub(crate) fn copy_to(&self, to: &mut impl Write) -> io::Result<()> {
        (&self.file).rewind()?;
        io::copy(&mut &self.file, to).map(drop)
    }

    pub(crate) fn get(&self, line: usize) -> Result<Value, Error> {
        self.index.read(&self.file, line).map_err(Error::TemporaryFile)
    }
}
