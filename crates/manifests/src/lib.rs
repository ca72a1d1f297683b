//! The one reader of users' manifests: files, folders, standard input, and Helm charts.
//!
//! Invariants:
//! - YAML means what it means to kubectl, in a file of any size. A `kind: List` stands for its items.
//! - Memory does not grow with the number of objects, also within one List.
//! - Input past a limit (see `limits.rs`) is refused before it is expanded.
//! - An error names the file and the line, and never repeats a value, which may be a secret.

mod chart;
mod document;
mod error;
mod json;
mod limits;
mod list;
mod meter;
mod node;
mod scalar;
mod source;
mod split;
mod syntax;
mod tokens;
mod yaml;

use std::{ops::ControlFlow, path::PathBuf};

use document::Sink;
pub use document::{ChartPart, Document, Origin};
pub use error::Error;

/// Passes each document to `each`, in order, and stops at the first error.
///
/// A path is a file, a folder, a chart's folder or archive, or `-` for standard input.
pub fn read<E: From<Error>>(
    paths: &[PathBuf],
    mut each: impl FnMut(Document) -> Result<(), E>,
) -> Result<(), E> {
    let mut refusal = None;
    let mut sink = |document| {
        refusal = each(document).err();
        if refusal.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let outcome = paths.iter().try_for_each(|path| source::read_path(path, &mut sink));
    refusal.map_or_else(|| Ok(outcome?), Err)
}

/// Like [`read`], for input that is small enough to hold.
pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Document>, Error> {
    collect(|sink| paths.iter().try_for_each(|path| source::read_path(path, sink)))
}

/// The documents of a text. `name` stands for the file in origins and errors.
pub fn parse(name: &str, text: &str) -> Result<Vec<Document>, Error> {
    collect(|sink| syntax::read_text(&Origin::new(name), &mut text.as_bytes(), sink))
}

fn collect(read: impl FnOnce(Sink) -> Result<(), Error>) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    read(&mut |document| {
        documents.push(document);
        ControlFlow::Continue(())
    })?;
    Ok(documents)
}
