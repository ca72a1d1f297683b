//! Whether this machine can run real nodes.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::cgroups::Layout;
use crate::cache_dir;
use crate::process::output_of;

/// Programs taken from the machine, with the Debian package of each.
const PROGRAMS: [(&str, &str); 5] = [
    ("ip", "iproute2"),
    ("unshare", "util-linux"),
    ("nsenter", "util-linux"),
    ("mount", "mount"),
    ("apt-get", "apt"),
];

/// Folders that each node covers with its own.
const COVERED: [&str; 3] = ["/run", "/var/lib", "/var/log"];

/// Fails with the reason why real nodes cannot start here.
pub(super) async fn probe() -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "they need root");
    for (program, package) in PROGRAMS {
        ensure!(
            find_program(program).is_some(),
            "they need `{program}`, from the Debian package {package}"
        );
    }
    check_visible(&cache_dir()?, "FLEETWRIGHT_CACHE")?;
    check_visible(&env::temp_dir(), "TMPDIR")?;
    Layout::of_this_machine()?.prepare()?;
    let mut trial = tokio::process::Command::new("unshare");
    trial.args(["--mount", "--pid", "--net", "--cgroup", "--fork", "--mount-proc", "true"]);
    output_of(trial)
        .await
        .map(drop)
        .context("they need to create namespaces, which this root may not")
}

/// Where a program of this machine is.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(name)).find(|path| path.is_file())
}

fn check_visible(dir: &Path, variable: &str) -> Result<()> {
    match COVERED.iter().find(|covered| dir.starts_with(covered)) {
        Some(covered) => bail!(
            "each has its own {covered} and would not see {}; set {variable} elsewhere",
            dir.display()
        ),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_that_nodes_would_cover_is_refused() {
        assert!(check_visible(Path::new("/var/library"), "CACHE").is_ok());
        assert!(
            check_visible(Path::new("/var/lib/ci"), "CACHE")
                .unwrap_err()
                .to_string()
                .contains("set CACHE")
        );
    }
}
