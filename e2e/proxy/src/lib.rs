//! A proxy between an operator and the API server, which records its requests and disturbs them.
//!
//! Invariants:
//! - It listens on loopback only, and forwards with the credentials of the client it was given.
//! - Undisturbed, it changes nothing and retries nothing.
//! - A write that it has begun to forward is finished and recorded, even if the caller dies.

mod call;
mod control;
mod rules;
mod server;

pub use call::{Call, Verb};
pub use control::{Inspector, Proxy};
pub use rules::{Held, Injection, Trouble};
