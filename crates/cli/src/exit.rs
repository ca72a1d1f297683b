//! The error that decides a command's exit code.

/// The command understood what was asked, and the answer is no: exit 1.
///
/// Any other error is exit 2, so that a script never takes a broken run for a verdict.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refused(pub(crate) String);
