//! How a command's result becomes an exit code.

use std::process::ExitCode;

use anyhow::Result;

use crate::output::{self, ReaderGone};

/// The command understood what was asked, and the answer is no: exit 1.
///
/// Any other error is exit 2, so that a script never takes a broken run for a verdict.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Refused(pub(crate) String);

pub(crate) fn conclude(result: Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<ReaderGone>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<Refused>() { 1 } else { 2 })
        }
    }
}
