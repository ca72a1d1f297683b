//! Whether this machine can run real nodes.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use super::cgroups::CONTROLLERS;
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
    check_cgroups(&fs::read_to_string("/proc/self/cgroup")?)?;
    for (program, package) in PROGRAMS {
        ensure!(
            find_program(program).is_some(),
            "they need `{program}`, from the Debian package {package}"
        );
    }
    check_visible(&cache_dir()?, "FLEETWRIGHT_CACHE")?;
    check_visible(&env::temp_dir(), "TMPDIR")?;
    for controller in CONTROLLERS {
        let root = Path::new("/sys/fs/cgroup").join(controller);
        let writable = rustix::fs::access(&root, rustix::fs::Access::WRITE_OK);
        writable.with_context(|| format!("they need to write in {}", root.display()))?;
    }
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

/// `memberships` is the text of `/proc/self/cgroup`.
fn check_cgroups(memberships: &str) -> Result<()> {
    match CONTROLLERS
        .iter()
        .find(|controller| super::cgroups::own(memberships, controller).is_none())
    {
        Some(missing) => {
            bail!("they need cgroup v1, and this machine has no v1 `{missing}` controller")
        }
        None => Ok(()),
    }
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
    fn only_cgroup_v1_will_do() {
        assert!(check_cgroups("7:pids:/\n6:blkio:/\n5:freezer:/\n4:devices:/\n3:memory:/a\n2:cpuset:/\n1:cpu,cpuacct:/\n").is_ok());
        assert!(
            check_cgroups("0::/user.slice\n").unwrap_err().to_string().contains("need cgroup v1")
        );
    }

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
