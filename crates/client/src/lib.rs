//! Finds a cluster and connects to it as kubectl does, and retries what the server throttles.
//!
//! Invariants:
//! - kube checks the server's certificate. Nothing here changes that check.
//! - Credentials are sent only over TLS, and no error repeats a token, a key or a password.
//! - A kubeconfig that is named, or is broken, never gives way to the Pod's service account.

mod config;
mod credentials;
mod exec;
mod file;
mod kubeconfig;
mod no_proxy;
mod proxy;
mod retry;
mod transport;

pub use config::{ClientConfig, Options};
pub use retry::with_retries;
