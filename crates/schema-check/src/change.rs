//! The step from one CRD to its successor.

use std::sync::OnceLock;

use crate::{Crd, Version};

/// An installed CRD, and the one that is to replace it. The modules `compare` and `objects` have
/// the methods that give its findings.
#[derive(Debug, Clone)]
pub struct Change {
    old: Crd,
    new: Crd,
    pub(crate) shows_values: bool,
    /// The stored versions whose schema prunes more than it did, once an object has needed them.
    pub(crate) shrinking: OnceLock<Vec<String>>,
}

impl Change {
    pub fn new(old: Crd, new: Crd) -> Self {
        Self { old, new, shows_values: false, shrinking: OnceLock::new() }
    }

    /// Lets findings about objects carry the values, which can be secrets.
    pub fn showing_values(self, shows_values: bool) -> Self {
        Self { shows_values, ..self }
    }

    pub fn old(&self) -> &Crd {
        &self.old
    }

    pub fn new_crd(&self) -> &Crd {
        &self.new
    }

    /// Where the users of an old version end up: in the same one if it is still served, and
    /// otherwise in the new storage version.
    pub fn target_of(&self, old_version: &str) -> &Version {
        let same = self.new.version(old_version).filter(|version| version.is_served());
        same.unwrap_or_else(|| self.new.storage_version())
    }

    /// Whether a version that is served now will not be.
    pub fn retires_a_version(&self) -> bool {
        self.old.versions().iter().any(|version| self.retires(version.name()))
    }

    pub(crate) fn retires(&self, version: &str) -> bool {
        self.old.serves(version) && !self.new.serves(version)
    }
}
