//! A node's cgroups. They lie below this process's own, so that its limits still hold.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::workdir::{Workdir, remove_cgroup};

pub(super) const CONTROLLERS: [&str; 8] =
    ["cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids"];

pub(super) struct Cgroups {
    dirs: Vec<PathBuf>,
    /// For each controller, the mount option that names its hierarchy, such as `cpu,cpuacct`.
    pub(super) hierarchies: Vec<(&'static str, String)>,
}

impl Cgroups {
    pub(super) fn create(workdir: &Workdir, node: &str) -> Result<Self> {
        let memberships = fs::read_to_string("/proc/self/cgroup")?;
        let name = format!(
            "fleetwright-{}-{node}",
            workdir.path().file_name().unwrap_or_default().display()
        );
        let mut cgroups = Self { dirs: Vec::new(), hierarchies: Vec::new() };
        for controller in CONTROLLERS {
            let (hierarchy, path) =
                own(&memberships, controller).with_context(|| format!("no {controller} cgroup"))?;
            let dir = PathBuf::from(format!("/sys/fs/cgroup/{controller}{path}")).join(&name);
            workdir.adopt_cgroup(&dir)?;
            create_one(&dir)
                .with_context(|| format!("cannot make the cgroup {}", dir.display()))?;
            cgroups.dirs.push(dir);
            cgroups.hierarchies.push((controller, hierarchy.to_owned()));
        }
        Ok(cgroups)
    }

    pub(super) fn admit(&self, process: u32) -> Result<()> {
        Ok(self
            .dirs
            .iter()
            .try_for_each(|dir| fs::write(dir.join("cgroup.procs"), process.to_string()))?)
    }

    /// Returns once every process in them has ended.
    pub(super) fn remove(&self) -> Result<()> {
        for dir in &self.dirs {
            ensure!(remove_cgroup(dir), "processes remain in {}", dir.display());
        }
        Ok(())
    }
}

/// This process's hierarchy and path for a v1 controller, from the text of `/proc/self/cgroup`.
pub(super) fn own<'a>(memberships: &'a str, controller: &str) -> Option<(&'a str, &'a str)> {
    let mut entries =
        memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    entries.find(|(hierarchy, _)| hierarchy.split(',').any(|name| name == controller))
}

fn create_one(dir: &Path) -> std::io::Result<()> {
    fs::create_dir_all(dir)?;
    // A new cpuset has no CPUs and no memory, and admits no process until it is given some.
    for file in ["cpuset.cpus", "cpuset.mems"].into_iter().filter(|file| dir.join(file).exists()) {
        fs::write(dir.join(file), fs::read(dir.with_file_name(file))?)?;
    }
    Ok(())
}
