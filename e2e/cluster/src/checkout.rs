//! The checkout that this code was built from.

use std::env;
use std::path::Path;
use std::process::Command;

/// The folder that holds the workspace's `Cargo.toml`.
pub fn repository_root() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate.ancestors().nth(2).unwrap_or(this_crate)
}

/// The cargo that started this process, set to run in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(repository_root());
    // Cargo describes the running package in these. Build scripts such as ring's watch them, and
    // would run again each time a nested cargo and a plain one took turns.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_")
            || text.starts_with("CARGO_MANIFEST_")
            || text == "OUT_DIR"
        {
            command.env_remove(name);
        }
    }
    command
}

/// A cargo subcommand for the fetcher, which `--workspace` does not reach.
pub fn cargo_for_fetcher(subcommand: &str) -> Command {
    let mut command = cargo();
    command.args([subcommand, "--manifest-path=e2e/fetch/Cargo.toml"]);
    if env::var_os("CARGO_TARGET_DIR").is_none() {
        command.env("CARGO_TARGET_DIR", repository_root().join("target"));
    }
    command
}
