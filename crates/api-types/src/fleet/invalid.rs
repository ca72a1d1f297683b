//! The error of a spec that cannot be acted on.

/// A field of a Fleet that cannot be acted on, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {fix}")]
pub struct Invalid {
    pub(super) field: String,
    fix: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { field: field.into(), fix: fix.into() }
    }
}
