//! Finds the product's binaries.

use std::path::PathBuf;

use anyhow::{Context, Result};

/// A binary of this workspace, from the folder that the running program was built into.
pub fn binary(name: &str) -> Result<PathBuf> {
    let this = std::env::current_exe()?;
    // A test binary is one level down, in `deps`.
    let mut candidates = this.ancestors().skip(1).take(2).map(|folder| folder.join(name));
    candidates.find(|path| path.is_file()).with_context(|| {
        format!("{name} is not built; run `cargo build --bin {name}`, or `cargo xtask test`")
    })
}
