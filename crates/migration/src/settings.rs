//! What a run needs from its caller, and what it tells it.

use std::time::Duration;

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// The CRD, or the name of the Migration.
    pub crd: &'a str,
    /// What is being done, in words.
    pub stage: &'static str,
    /// How many objects are done, of how many. Both are 0 when a stage begins.
    pub objects: (usize, usize),
}

impl<'a> Progress<'a> {
    pub(crate) fn beginning(crd: &'a str, stage: &'static str) -> Self {
        Self { crd, stage, objects: (0, 0) }
    }
}

/// What a run needs from its caller.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// How long other API servers get to take up each change to a CRD, once one has.
    pub settle: Duration,
    /// How long others get to show that they write these objects, before any value moves and again
    /// after the first has.
    pub quiet_period: Duration,
    /// Go on although a controller is running, or someone else writes these objects.
    pub allow_writers: bool,
    /// Told of each stage and each object.
    pub progress: &'a dyn Fn(Progress),
}
