//! Packages from conda-forge, by way of the fetcher in `e2e/fetch`. That is a workspace of its
//! own, so that its dependencies are built only when something is missing from the cache.

use std::path::Path;
use std::process::Stdio;

use anyhow::Result;

use super::pins::Package;
use crate::cargo_for_fetcher;

pub(super) fn unpack(package: &Package, file_ending: &str, into: &Path) -> Result<()> {
    let file = format!("{}-{}-{file_ending}", package.name, package.version);
    let mut fetcher = cargo_for_fetcher("run");
    fetcher.args(["--quiet", "--locked", "--", &file, package.sha256]);
    super::run(fetcher.arg(into).stdin(Stdio::null())).map(drop)
}
