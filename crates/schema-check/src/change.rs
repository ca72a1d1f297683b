//! The step from one CRD to its successor.

use std::sync::OnceLock;

use serde_json::Value;

use crate::{Crd, Finding, Version, compare, objects};

/// An installed CRD, and the one that is to replace it.
#[derive(Debug, Clone)]
pub struct Change {
    old: Crd,
    new: Crd,
    pub(crate) shows_values: bool,
    shrinking: OnceLock<Vec<String>>,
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

    pub fn schema_findings(&self) -> Vec<Finding> {
        compare::findings(self)
    }

    /// What happens to an object of the old CRD. Any other object has no findings.
    pub fn object_findings(&self, object: &Value) -> Vec<Finding> {
        self.rewritten_findings(object, object)
    }

    /// What still happens to an object if it is first rewritten from `before` to `after`.
    pub fn rewritten_findings(&self, before: &Value, after: &Value) -> Vec<Finding> {
        objects::findings(self, before, after)
    }

    /// The owner references of an object, of any Kind, that name a version that goes away.
    pub fn owner_findings(&self, object: &Value) -> Vec<Finding> {
        objects::owner_findings(self, object)
    }

    /// Whether a version that is served now will not be.
    pub fn retires_a_version(&self) -> bool {
        self.old.versions().iter().any(|version| self.retires(version.name()))
    }

    /// The stored versions whose schema prunes more than it did.
    pub(crate) fn shrinking_versions(&self) -> &[String] {
        self.shrinking.get_or_init(|| compare::shrinking(&self.old, &self.new))
    }

    pub(crate) fn retires(&self, version: &str) -> bool {
        self.old.serves(version) && !self.new.serves(version)
    }
}
