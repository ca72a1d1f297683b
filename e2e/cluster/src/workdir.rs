//! A cluster's folder. Its owner holds a lock in it, so that what a killed run leaves on disk is
//! recognised and removed by the next.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

const LOCK: &str = "lock";
const KEEP: &str = "keep";
const CGROUPS: &str = "cgroups";
const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub(crate) struct Workdir {
    path: PathBuf,
    _lock: File,
}

impl Workdir {
    pub(crate) fn create() -> Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let parent = std::env::temp_dir().join(format!("fleetwright-{user}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&parent)?;
        let is_ours = fs::symlink_metadata(&parent)?.uid() == user;
        ensure!(
            is_ours,
            "{} belongs to another user; set TMPDIR to a folder of yours",
            parent.display()
        );
        Self::create_in(&parent)
            .with_context(|| format!("cannot make a folder in {}", parent.display()))
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        // Without this, a sweep could take a new folder that is not locked yet for an abandoned one.
        let turn = File::open(parent)?;
        turn.lock()?;
        for entry in fs::read_dir(parent)?.flatten() {
            if File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
                clear(&entry.path());
            }
        }
        let path = parent.join(format!("{:08x}", fastrand::u32(..)));
        fs::create_dir(&path)?;
        let lock = File::create(path.join(LOCK))?;
        lock.lock()?;
        Ok(Self { path, _lock: lock })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file in the folder and returns its path.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path.join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Leaves the logs in place for a day.
    pub(crate) fn keep_logs(&self) {
        let _ = self.write(KEEP, "");
    }

    /// Has a cgroup removed along with the folder.
    pub(crate) fn adopt_cgroup(&self, cgroup: &Path) -> io::Result<()> {
        let mut list = File::options().create(true).append(true).open(self.path.join(CGROUPS))?;
        list.write_all(format!("{}\n", cgroup.display()).as_bytes())
    }
}

impl Drop for Workdir {
    fn drop(&mut self) {
        clear(&self.path);
    }
}

/// Best effort: whatever stays is tried again by the next run.
fn clear(dir: &Path) {
    let cgroups = fs::read_to_string(dir.join(CGROUPS)).unwrap_or_default();
    if !cgroups.lines().all(|cgroup| remove_cgroup(Path::new(cgroup))) {
        return;
    }
    let kept_since = fs::metadata(dir.join(KEEP)).and_then(|marker| marker.modified());
    if kept_since.is_ok_and(|since| since.elapsed().unwrap_or_default() < KEPT_FOR) {
        let folders =
            fs::read_dir(dir).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        folders.for_each(|folder| drop(fs::remove_dir_all(folder.path())));
    } else {
        let _ = fs::remove_dir_all(dir);
    }
}

/// Removes a cgroup tree, giving its dying processes time to leave. Says whether it is gone.
pub(crate) fn remove_cgroup(cgroup: &Path) -> bool {
    fn remove_tree(dir: &Path) {
        let children =
            fs::read_dir(dir).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
        children.for_each(|child| remove_tree(&child.path()));
        let _ = fs::remove_dir(dir);
    }
    for _ in 0..600 {
        remove_tree(cgroup);
        if !cgroup.exists() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn abandoned(parent: &Path, name: &str, files: &[&str]) -> PathBuf {
        let dir = parent.join(name);
        fs::create_dir_all(dir.join("data")).unwrap();
        files.iter().for_each(|file| fs::write(dir.join(file), "").unwrap());
        dir
    }

    #[test]
    fn a_new_run_removes_only_what_dead_runs_left() {
        let parent = tempfile::tempdir().unwrap();
        let live = Workdir::create_in(parent.path()).unwrap();
        let dead = abandoned(parent.path(), "dead", &[LOCK]);
        let failed = abandoned(parent.path(), "failed", &[LOCK, KEEP, "etcd.log"]);
        let foreign = abandoned(parent.path(), "foreign", &[]);

        let _next = Workdir::create_in(parent.path()).unwrap();

        assert!(live.path().exists() && foreign.join("data").exists());
        assert!(!dead.exists());
        assert!(failed.join("etcd.log").exists() && !failed.join("data").exists());
    }
}
