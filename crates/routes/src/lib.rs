//! Renders a Fleet's Gateway API routes and DNSEndpoints, and says whether they are in effect.
//!
//! Invariants:
//! - No I/O.
//! - An object is on record in the Fleet's status before it is made, and until it has been removed.
//!   So its kind is watched for just that long.
//! - A DNS record is never emptied because an address is unknown for a while.

mod kind;
mod plan;
mod render;
mod seen;

pub use kind::{Kind, Name};
pub use plan::{Facts, Plan, Unrouted, needs, plan};
pub use seen::{Found, Seen};
