//! Why input cannot be read.

use std::io;

use crate::{
    Origin,
    limits::{
        ALIASED_VALUES, ARCHIVE_BYTES, ARCHIVE_DEPTH, DEPTH, MIB, OBJECT_BYTES, OBJECT_VALUES,
    },
};

/// Input that cannot be read. It names the place, and no value.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct Error {
    origin: Origin,
    pub(crate) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("this is not text in UTF-8 or UTF-16; save the file as UTF-8")]
    Encoding,
    #[error("invalid YAML: {0}")]
    Yaml(String),
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("Kubernetes has no infinite or undefined numbers; quote this value if it is text")]
    NotFinite,
    #[error(
        "this is an unrendered Helm template; pass the output of \
         `helm template CHART --include-crds` instead"
    )]
    Template,
    #[error("expected a Kubernetes object, with apiVersion and kind, but found a plain value")]
    NotAnObject,
    #[error("a key must be a string; quote it")]
    Key,
    #[error("`{0}` appears twice in one document; put a line of `---` between objects")]
    Repeated(&'static str),
    #[error("`items` holds objects, but there is no `kind: List`; is the file cut short?")]
    UnfinishedList,
    #[error(
        "one object exceeds the limit of {} MiB or {OBJECT_VALUES} values, \
         which no cluster would store", OBJECT_BYTES / MIB
    )]
    TooLarge,
    #[error("nesting exceeds the limit of {DEPTH} levels")]
    TooDeep,
    #[error(
        "aliases expand past the limit of {ALIASED_VALUES} values or {} MiB; \
         write the values out, or split the document", OBJECT_BYTES / MIB
    )]
    Aliases,
    #[error(
        "the archive exceeds the limit of {} MiB unpacked or {ARCHIVE_DEPTH} nested archives; \
         pass the output of `helm template` instead", ARCHIVE_BYTES / MIB
    )]
    ArchiveTooLarge,
    #[error("this is compressed, but is no chart archive with a Chart.yaml; unpack it first")]
    NotAChart,
    #[error("the folder has no .yaml, .yml or .json file")]
    EmptyFolder,
    #[error("the reading was stopped")]
    Stopped,
}

/// The line within a document, or 0, and the problem.
pub(crate) type Failure = (u64, Problem);

impl Origin {
    pub(crate) fn error(&self, problem: impl Into<Problem>) -> Error {
        Error { origin: self.clone(), problem: problem.into() }
    }
}
