//! Pinned programs, fetched when first needed into a cache outside the checkout.
//!
//! A package gets its place in the cache by one rename, after its hash has been checked. So what
//! is there is whole, however many processes fetch at once and wherever one of them was killed.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

mod conda;
mod debian;
mod patroni;
mod pins;

pub use pins::Program;
use pins::{Kubernetes, Package, Source};

/// The cache of programs, for one Kubernetes version.
#[derive(Clone)]
pub struct Tools {
    dir: PathBuf,
    kubernetes: &'static Kubernetes,
}

/// `$FLEETWRIGHT_CACHE`, or `fleetwright` in the user's cache folder.
pub fn cache_dir() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let dir = variable("FLEETWRIGHT_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("fleetwright")))
        .or_else(|| Some(env::home_dir()?.join(".cache/fleetwright")))
        .context("there is no home folder; set FLEETWRIGHT_CACHE to a folder for the test tools")?;
    Ok(std::path::absolute(dir)?)
}

impl Tools {
    pub fn new() -> Result<Self> {
        Self::for_kubernetes(None)
    }

    /// Without a version, takes `$FLEETWRIGHT_KUBERNETES` or else the newest that is pinned.
    pub fn for_kubernetes(version: Option<&str>) -> Result<Self> {
        let (os, arch) = (env::consts::OS, env::consts::ARCH);
        ensure!(
            (os, arch) == ("linux", "x86_64"),
            "the test cluster's tools are pinned for Linux on x86_64, and this is {os} on {arch}; \
             run this task in an x86_64 Linux machine or virtual machine"
        );
        let version =
            version.map(str::to_owned).or_else(|| env::var("FLEETWRIGHT_KUBERNETES").ok());
        Ok(Self {
            dir: cache_dir()?.join("tools"),
            kubernetes: pins::kubernetes(version.as_deref())?,
        })
    }

    pub fn kubernetes_version(&self) -> &'static str {
        self.kubernetes.version
    }

    /// Where the program is, after fetching it if need be.
    pub async fn path(&self, program: Program) -> Result<PathBuf> {
        self.fetch(&[program]).await?;
        let (package, path) = program.location(self.kubernetes);
        Ok(self.dir.join(package.folder()).join(path))
    }

    /// Fetches those of the programs that are not in the cache.
    pub async fn fetch(&self, programs: &[Program]) -> Result<()> {
        programs.iter().copied().try_for_each(crate::network::ensure_fetchable)?;
        let packages: Vec<_> =
            programs.iter().map(|program| program.location(self.kubernetes).0).collect();
        if packages.iter().all(|package| self.dir.join(package.folder()).exists()) {
            return Ok(());
        }
        let dir = self.dir.clone();
        tokio::task::spawn_blocking(move || install_all(&dir, &packages)).await?
    }
}

fn install_all(dir: &Path, packages: &[&Package]) -> Result<()> {
    let turn = fs::create_dir_all(dir).and_then(|()| File::create(dir.join("lock")));
    let turn = turn.with_context(|| {
        format!("cannot write {}; set FLEETWRIGHT_CACHE to another folder", dir.display())
    })?;
    turn.lock()?;
    let staging = dir.join("staging");
    let _ = fs::remove_dir_all(&staging);
    fs::create_dir(&staging)?;
    let mut archive = debian::Archive::new(staging.join("apt"), None);
    let mut debian_14 = debian::Archive::new(staging.join("apt-14"), Some("forky"));
    for package in packages {
        let (home, unpacked) = (dir.join(package.folder()), staging.join(package.folder()));
        if home.exists() {
            continue;
        }
        eprintln!("fetching {} {}", package.name, package.version);
        match package.source {
            Source::CondaForge(file_ending) => conda::unpack(package, file_ending, &unpacked),
            Source::Debian => archive.unpack(package, &unpacked),
            Source::Debian14 => debian_14.unpack(package, &unpacked),
            Source::DebianPatroni => patroni::unpack(&mut archive, package, &unpacked),
        }
        .with_context(|| format!("cannot fetch {} {}", package.name, package.version))?;
        fs::rename(unpacked, home)?;
    }
    Ok(fs::remove_dir_all(staging)?)
}

fn run(command: &mut std::process::Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {program}; is it installed?"))?;
    if !output.status.success() {
        bail!(
            "{program} failed ({}): {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
