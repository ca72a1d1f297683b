//! Changes the shape of stored objects without losing a value: field rules, the upgrade and
//! restore of CRDs, and the move of objects to another Kind.
//!
//! Invariants:
//! - A value is given up only where a `drop` or `set` rule names it.
//! - In an upgrade, an object is on disk as it was before it is written as anything else.
//! - The served schema has room for every stored value at every moment, so a run may be killed
//!   after any write, and the same command takes it up again.
//! - No message holds a value of an object.

mod backup;
mod crd;
mod error;
mod hold;
mod json_lines;
mod lost;
mod managed_fields;
mod object;
mod rename;
mod restore;
mod rules;
mod secrets;
mod settings;
mod snapshot;
mod transition;
mod upgrade;

pub use error::Error;
pub use hold::{Caller, Hold, holding_accounts, release_orphaned};
pub use rename::{Goal, Planned, Rename, Report, Rights, check_runnable, shim};
pub use restore::{Restore, Reversal};
pub use rules::{Applied, Credential, FieldRules, RuleError};
pub use settings::{Progress, Settings};
pub use upgrade::{Outcome, Outline, Stopped, Upgrade};
