//! One Migration of a run, and what is asked of it.

use fleetwright_migration::{Goal, Rename};

/// One Migration, ready to run.
pub(super) struct Job {
    pub(super) name: String,
    pub(super) goal: Goal,
    pub(super) dry_run: bool,
    pub(super) rename: Rename,
}
