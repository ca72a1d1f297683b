//! The limits on asking members.

use std::time::Duration;

/// How long a member has to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
pub(super) const CONCURRENT_ASKS: usize = 16;
