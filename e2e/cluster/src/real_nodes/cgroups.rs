//! A node's cgroups.
//!
//! With cgroup v1 they lie below this process's own, so that its limits still hold. With v2 they lie
//! below the root, since no other cgroup can both hold processes and hand its controllers down.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::workdir::{Workdir, remove_cgroup};

pub(super) const ROOT: &str = "/sys/fs/cgroup";
const V1_CONTROLLERS: [&str; 8] =
    ["cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids"];
const V2_CONTROLLERS: [&str; 4] = ["cpu", "cpuset", "memory", "pids"];
/// With v2, the child of a node's cgroup that holds its own programs.
const PROGRAMS: &str = "system";

/// Where this machine takes new cgroups.
#[derive(Debug, PartialEq)]
pub(super) enum Layout {
    V1(Vec<Hierarchy>),
    V2,
}

#[derive(Debug, PartialEq)]
pub(super) struct Hierarchy {
    pub(super) controller: &'static str,
    /// The mount option that names it, such as `cpu,cpuacct`.
    pub(super) option: String,
    /// This process's cgroup in it.
    own: PathBuf,
}

impl Layout {
    pub(super) fn of_this_machine() -> Result<Self> {
        let unified = fs::read_to_string(Path::new(ROOT).join("cgroup.controllers"));
        Self::of(&fs::read_to_string("/proc/self/cgroup")?, unified.ok().as_deref())
    }

    /// From the texts of `/proc/self/cgroup` and, with v2, of the root's `cgroup.controllers`.
    fn of(memberships: &str, unified: Option<&str>) -> Result<Self> {
        if let Some(offered) = unified {
            let lacks = |it: &&str| offered.split_whitespace().all(|name| name != *it);
            match V2_CONTROLLERS.into_iter().find(lacks) {
                Some(missing) => bail!("this machine's cgroup v2 has no `{missing}` controller"),
                None => return Ok(Self::V2),
            }
        }
        let hierarchy = |controller: &'static str| {
            let mut entries =
                memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            let (option, path) = entries
                .find(|(option, _)| option.split(',').any(|name| name == controller))
                .with_context(|| {
                    format!("this machine's cgroup v1 has no `{controller}` controller")
                })?;
            let own = format!("{ROOT}/{controller}{path}").into();
            Ok(Hierarchy { controller, option: option.into(), own })
        };
        V1_CONTROLLERS.into_iter().map(hierarchy).collect::<Result<_>>().map(Self::V1)
    }

    /// The folders in which a node's cgroups are made.
    pub(super) fn parents(&self) -> Vec<&Path> {
        match self {
            Self::V1(hierarchies) => hierarchies.iter().map(|it| &*it.own).collect(),
            Self::V2 => vec![Path::new(ROOT)],
        }
    }

    /// Fails if a node could not get its controllers.
    pub(super) fn prepare(&self) -> Result<()> {
        for parent in self.parents() {
            let writable = rustix::fs::access(parent, rustix::fs::Access::WRITE_OK);
            writable.with_context(|| format!("they need to write in {}", parent.display()))?;
        }
        match self {
            Self::V1(_) => Ok(()),
            Self::V2 => hand_controllers_down(Path::new(ROOT))
                .context("they need the machine's own root cgroup, which a container does not see"),
        }
    }
}

pub(super) struct Cgroups {
    pub(super) layout: Layout,
    dirs: Vec<PathBuf>,
    /// Those in which a new process goes.
    leaves: Vec<PathBuf>,
}

impl Cgroups {
    pub(super) fn create(workdir: &Workdir, node: &str) -> Result<Self> {
        let (layout, run) = (Layout::of_this_machine()?, workdir.path().file_name());
        let name = format!("fleetwright-{}-{node}", run.unwrap_or_default().display());
        let dirs = Vec::from_iter(layout.parents().into_iter().map(|parent| parent.join(&name)));
        for dir in &dirs {
            workdir.adopt_cgroup(dir)?;
            let made = match layout {
                Layout::V1(_) => create_v1(dir),
                Layout::V2 => fs::create_dir_all(dir),
            };
            made.with_context(|| format!("cannot make the cgroup {}", dir.display()))?;
        }
        Ok(Self { layout, leaves: dirs.clone(), dirs })
    }

    pub(super) fn admit(&self, process: u32) -> Result<()> {
        let admit = |dir: &PathBuf| fs::write(dir.join("cgroup.procs"), process.to_string());
        Ok(self.leaves.iter().try_for_each(admit)?)
    }

    /// Lets kubelet make cgroups in them. The node's cgroup namespace must exist by now, because
    /// it begins where its first process was.
    pub(super) fn delegate(&mut self) -> Result<()> {
        if let (Layout::V2, [dir]) = (&self.layout, &*self.dirs) {
            fs::create_dir_all(dir.join(PROGRAMS))?;
            self.leaves = vec![dir.join(PROGRAMS)];
            for process in fs::read_to_string(dir.join("cgroup.procs"))?.lines() {
                self.admit(process.parse()?)?;
            }
            hand_controllers_down(dir)?;
        }
        Ok(())
    }

    /// Returns once every process in them has ended.
    pub(super) fn remove(&self) -> Result<()> {
        for dir in &self.dirs {
            ensure!(remove_cgroup(dir), "processes remain in {}", dir.display());
        }
        Ok(())
    }
}

fn hand_controllers_down(dir: &Path) -> std::io::Result<()> {
    let enable = V2_CONTROLLERS.map(|name| format!("+{name}")).join(" ");
    fs::write(dir.join("cgroup.subtree_control"), enable)
}

fn create_v1(dir: &Path) -> std::io::Result<()> {
    fs::create_dir_all(dir)?;
    // A new cpuset has no CPUs and no memory, and admits no process until it is given some.
    for file in ["cpuset.cpus", "cpuset.mems"].into_iter().filter(|file| dir.join(file).exists()) {
        fs::write(dir.join(file), fs::read(dir.with_file_name(file))?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_version_will_do_if_it_has_the_controllers() {
        let v1 = "7:pids:/\n6:blkio:/\n5:freezer:/\n4:devices:/\n3:memory:/a\n2:cpuset:/\n1:cpu,cpuacct:/\n";
        for (memberships, unified, expected) in [
            (v1, None, "/sys/fs/cgroup/memory/a"),
            ("1:cpu,cpuacct:/\n0::/\n", None, "v1 has no `cpuset`"),
            ("0::/user.slice\n", Some("cpuset cpu io memory pids\n"), r#"["/sys/fs/cgroup"]"#),
            ("0::/user.slice\n", Some("cpuset memory pids\n"), "v2 has no `cpu`"),
        ] {
            let found = Layout::of(memberships, unified)
                .map_or_else(|error| error.to_string(), |it| format!("{:?}", it.parents()));
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn with_v2_a_nodes_processes_leave_the_cgroup_that_hands_controllers_down() {
        let folder = tempfile::tempdir().unwrap();
        let read = |file: &str| fs::read_to_string(folder.path().join(file)).unwrap();
        let dirs = vec![folder.path().to_owned()];
        let mut cgroups = Cgroups { layout: Layout::V2, leaves: dirs.clone(), dirs };
        cgroups.admit(7).unwrap();

        cgroups.delegate().unwrap();

        assert_eq!(read("system/cgroup.procs"), "7");
        assert_eq!(read("cgroup.subtree_control"), "+cpu +cpuset +memory +pids");
        cgroups.admit(8).unwrap();
        assert_eq!(read("system/cgroup.procs"), "8");
    }
}
