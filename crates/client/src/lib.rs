//! Connects to a cluster as kubectl does, and makes every read and guarded write but for watches.
//!
//! Invariants:
//! - kube checks the server's certificate. Nothing here changes that check.
//! - Credentials are sent only over TLS, and no error repeats a token, a key or a password.
//! - A kubeconfig that is named, or is broken, never gives way to the Pod's service account.
//! - Other controllers' finalizers, owner references, labels, annotations and fields survive a
//!   write. Nothing here replaces a whole object, and a retry starts from a new read.
//! - A delete names the UID that the caller judged.
//! - Every call has a deadline, and every list is paged.

mod config;
mod credentials;
mod exec;
mod file;
mod kubeconfig;
mod no_proxy;
mod proxy;
mod requests;
mod retry;
mod transport;

pub use config::{ClientConfig, Options};
pub use requests::*;
pub use retry::with_retries;
