//! What validation finds.

use crate::{Path, path::PathRef};

/// One reason to refuse an object.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Violation {
    pub path: Path,
    /// Completes a sentence about the value, and quotes only the schema.
    pub reason: String,
    /// Only the API server can run this check, and the value may pass it.
    pub unknown: bool,
}

impl Violation {
    pub(super) fn new(reason: impl Into<String>) -> Self {
        Self { path: Path::default(), reason: reason.into(), unknown: false }
    }

    /// `passes` is `None` where only the API server can tell.
    pub(super) fn unless(passes: Option<bool>, reason: impl FnOnce() -> String) -> Option<Self> {
        (passes != Some(true)).then(|| Self { unknown: passes.is_none(), ..Self::new(reason()) })
    }

    pub(super) fn at(self, at: &PathRef) -> Self {
        Self { path: at.path(), ..self }
    }
}
