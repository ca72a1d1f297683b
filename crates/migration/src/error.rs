//! Why an upgrade, a restore or a migration stopped.

use std::path::{Path, PathBuf};

use fleetwright_client::MayConflict;
use fleetwright_ownership::Failure;

/// A failure. Nothing is lost by one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Going on could lose a value. One line for each cause, with its next step.
    #[error("{}", lines(.0))]
    Refused(Vec<String>),
    /// Admission or another writer is in the way. One line for each cause, with its next step.
    #[error("{}", lines(.0))]
    Interference(Vec<String>),
    /// The input cannot be used.
    #[error("{0}")]
    Input(String),
    /// A request failed.
    #[error(transparent)]
    Request(#[from] fleetwright_ownership::Error),
    /// Something scaled a held controller back up.
    #[error("{0}")]
    HoldBroken(String),
    /// Controllers have been held for as long as they may be.
    #[error("{0}")]
    HoldTimedOut(String),
    /// The caller asked to stop.
    #[error("it was interrupted")]
    Interrupted,
    /// The backup cannot be read or written.
    #[error("cannot use the backup at {}: {cause}", .path.display())]
    Backup {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The temporary file that holds a list of objects cannot be written or read.
    #[error("cannot keep the objects in a temporary file: {0}. Set TMPDIR to a folder with room")]
    TemporaryFile(std::io::Error),
}

impl Error {
    pub(crate) const CAUSES_SHOWN: usize = 50;

    pub(crate) fn refused(why: String) -> Self {
        Self::Refused(vec![why])
    }

    pub(crate) fn interference(why: String) -> Self {
        Self::Interference(vec![why])
    }

    pub(crate) fn backup(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Backup { path: path.into(), cause }
    }

    pub(crate) fn unless_empty(causes: Vec<String>) -> Result<(), Self> {
        if causes.is_empty() { Ok(()) } else { Err(Self::Refused(causes)) }
    }
}

/// An object that is missing may have been replaced, which a new read shows too.
impl MayConflict for Error {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Request(it) if matches!(it.failure, Failure::Stale | Failure::Missing))
    }
}

fn lines(causes: &[String]) -> String {
    const SHOWN: usize = Error::CAUSES_SHOWN;
    let more = (causes.len() > SHOWN).then(|| format!("and {} more", causes.len() - SHOWN));
    causes.iter().take(SHOWN).cloned().chain(more).collect::<Vec<_>>().join("\n")
}
