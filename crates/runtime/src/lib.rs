//! What every controller runs on. A [`Reflector`] keeps each [`Store`] current and reports its
//! changes, and a [`WorkQueue`] calls a [`Reconciler`] for each key that those changes enqueue.
//!
//! kube's `Controller` will not do: it has no priorities, and skips objects that were deleted.
//!
//! Invariants:
//! - A key has one reconcile at a time, and any number of changes during it cause one more.
//! - Each [`Priority`] has places of its own, so work of one cannot starve another.
//! - A panic in a reconcile is counted, holds up no other key, and is retried after a back-off.
//! - Every list is paged, and a watch that silently stalls is replaced within a minute.
//! - It all runs on one thread, and all of it stops when [`WorkQueue::run`] is dropped.

mod backoff;
mod priority;
mod queue;
mod reconciler;
mod reflector;
mod signal;
mod source;
mod store;
mod watch;

pub use priority::Priority;
pub use queue::WorkQueue;
pub use reconciler::{Attempt, Outcome, Reconciler, Urgency};
pub use reflector::{Coverage, Reflector, StoreEvent};
pub use store::{Change, Entry, NamespacedName, Store};
pub use watch::{Watch, Watched};
