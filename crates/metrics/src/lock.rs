//! Locks that outlive a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every state behind a lock here is whole between statements, so a panic elsewhere leaves it usable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
