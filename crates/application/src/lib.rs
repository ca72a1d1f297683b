//! Serves a kind for each ApplicationDefinition, and keeps each Application as one HelmRelease.
//!
//! Invariants:
//! - Nothing here deletes anything. An Application owns its release, so the garbage collector and
//!   Flux do the deleting. It has a finalizer only while Flux would not: when the release is suspended.
//! - A kind's CRD never prunes a value that an earlier schema of that CRD would have stored.
//! - Flux is given nothing to install with its own rights, unless the definition asks for that.
//! - A write to a release names only our fields, and the version that was just read. A release is
//!   never written while it or its Application is being deleted.
//! - The settings in force are stored on the CRD, in the same write as its schema. So a change that
//!   is held is held whole.
//! - The cache only says whether there is work. A settled cluster causes no request.

mod application;
mod cache;
mod context;
mod controller;
mod definition;
mod metadata;
mod schema;
mod served;
mod summary;

pub use controller::run;
