//! Reads single lines of a file that has one JSON document on each, about one object each.

use std::{
    collections::BTreeSet,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
};

use serde::de::DeserializeOwned;

/// Where each line is. It takes about 50 bytes of memory for a line, however long that is.
#[derive(Default)]
pub(crate) struct LineIndex {
    lines: Vec<Range<u64>>,
    /// The hash of each line's UID, with the line's number.
    uids: BTreeSet<(u64, usize)>,
    hasher: RandomState,
}

impl LineIndex {
    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    pub(crate) fn push(&mut self, uid: &str, bytes: Range<u64>) {
        self.uids.insert((self.hasher.hash_one(uid), self.lines.len()));
        self.lines.push(bytes);
    }

    /// The numbers of the lines that may be about this UID, in order.
    pub(crate) fn candidates(&self, uid: &str) -> impl DoubleEndedIterator<Item = usize> {
        let hash = self.hasher.hash_one(uid);
        self.uids.range((hash, 0)..=(hash, usize::MAX)).map(|&(_, line)| line)
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, mut file: &File, line: usize) -> io::Result<T> {
        let (bytes, mut text) = (&self.lines[line], Vec::new());
        file.seek(SeekFrom::Start(bytes.start))?;
        file.take(bytes.end - bytes.start).read_to_end(&mut text)?;
        serde_json::from_slice(&text).map_err(|error| damaged(line + 1, &error))
    }
}

/// Says where, and not what: the text could be a credential.
pub(crate) fn damaged(line: usize, error: &serde_json::Error) -> io::Error {
    io::Error::other(format!("it is damaged at line {line}, column {}", error.column()))
}
