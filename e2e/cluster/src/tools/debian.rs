//! Packages from the Debian archive that this machine is set up for. Nothing is installed, and
//! apt works in folders of its own, so no root is needed.
//!
//! Debian withdraws a build when it publishes a fix. The pinned build is taken while it is there;
//! after that, a later build of the same upstream release, checked against Debian's signed index.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::pins::{Package, Source};
use super::run;

/// The machine's hooks would act on its own caches, not on ours.
const NO_HOOKS: &str = "#clear APT::Update::Pre-Invoke;\n#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub(super) struct Archive {
    dir: PathBuf,
    /// Another release than the machine's, taken from the same mirror.
    suite: Option<&'static str>,
    update: Option<Result<String>>,
}

#[derive(Debug, PartialEq)]
struct Build<'a> {
    version: &'a str,
    sha256: &'a str,
}

impl Archive {
    pub(super) fn new(dir: PathBuf, suite: Option<&'static str>) -> Self {
        Self { dir, suite, update: None }
    }

    pub(super) fn unpack(&mut self, package: &Package, into: &Path) -> Result<()> {
        let records = self.records(package.name)?;
        let build = choose(package, &records)?;
        if build.version != package.version {
            eprintln!(
                "Debian has replaced that build with {}; taking it, checked against the signed index",
                build.version
            );
        }
        let downloads = self.dir.join(package.name);
        fs::create_dir(&downloads)?;
        run(self
            .apt("apt-get")
            .arg("download")
            .arg(format!("{}={}", package.name, build.version))
            .current_dir(&downloads))?;
        let file = fs::read_dir(&downloads)?.next().context("apt-get downloaded nothing")??.path();
        verify(&fs::read(&file)?, build.sha256)?;
        run(Command::new("dpkg-deb").arg("--extract").arg(file).arg(into)).map(drop)
    }

    /// The names of all that apt would install for these on an empty machine. Call it after
    /// [`Self::unpack`], which reads the index.
    pub(super) fn with_dependencies(&self, names: &[&str]) -> Result<Vec<String>> {
        let nothing_installed = self.dir.join("status");
        fs::write(&nothing_installed, "")?;
        let mut apt = self.apt("apt-get");
        apt.arg(format!("-oDir::State::Status={}", nothing_installed.display()));
        let plan = run(apt.args(["--simulate", "--no-install-recommends", "install"]).args(names))?;
        let installed = plan.lines().filter_map(|it| it.strip_prefix("Inst ")?.split(' ').next());
        Ok(installed.map(str::to_owned).collect())
    }

    /// Takes the builds that the archive now offers, which apt checks against the signed index.
    pub(super) fn unpack_current(&self, names: &[String], into: &Path) -> Result<()> {
        let downloads = tempfile::tempdir_in(&self.dir)?;
        let mut apt = self.apt("apt-get");
        apt.arg("-oDir::State::Status=/dev/null");
        run(apt.arg("download").args(names).current_dir(&downloads))?;
        for file in fs::read_dir(&downloads)? {
            run(Command::new("dpkg-deb").arg("--extract").arg(file?.path()).arg(into))?;
        }
        Ok(())
    }

    /// An unrelated source that cannot be reached fails the update, and matters only if it turns
    /// out that the package is missing.
    fn records(&mut self, package: &str) -> Result<String> {
        if self.update.is_none() {
            fs::create_dir_all(self.dir.join("lists/partial"))?;
            let settings = self.dir.join("no-hooks.conf");
            fs::write(&settings, NO_HOOKS)?;
            if let Some(suite) = self.suite {
                let own = ["indextargets", "--no-release-info", "--format=$(RELEASE) $(REPO_URI)"];
                let own = run(Command::new("apt-get").args(own))?;
                fs::write(self.dir.join("sources.list"), source_of(suite, &own)?)?;
            }
            self.update = Some(run(self.apt("apt-get").arg("-c").arg(settings).arg("update")));
        }
        let records = run(self.apt("apt-cache").args(["show", package]));
        match &self.update {
            Some(Err(cause)) => records.with_context(|| format!("{cause:#}")),
            _ => records,
        }
    }

    fn apt(&self, program: &str) -> Command {
        let dir = self.dir.display();
        let mut command = Command::new(program);
        command.args([
            "-q",
            "-oAcquire::Retries=3",
            "-oAcquire::Languages=none",
            "-oAPT::Sandbox::User=root",
        ]);
        command.arg(format!("-oDir::State::Lists={dir}/lists")).arg(format!("-oDir::Cache={dir}"));
        if self.suite.is_some() {
            command.arg(format!("-oDir::Etc::SourceList={dir}/sources.list"));
            command.arg("-oDir::Etc::SourceParts=-");
        }
        command
    }
}

/// `own` has a line for each of the machine's sources: its suite, and its address.
fn source_of(suite: &str, own: &str) -> Result<String> {
    let mirror = own.lines().find_map(|line| line.strip_prefix("bookworm "));
    let mirror = mirror.context("the pins are for Debian 12, and apt has no source for it here")?;
    Ok(format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n"))
}

/// `records` is what `apt-cache show` prints, the newest build first.
fn choose<'a>(package: &'a Package, records: &'a str) -> Result<Build<'a>> {
    let field = |record: &'a str, name| record.lines().find_map(|line| line.strip_prefix(name));
    let offered: Vec<_> = (records.split("\n\n"))
        .filter_map(|record| {
            Some(Build { version: field(record, "Version: ")?, sha256: field(record, "SHA256: ")? })
        })
        .collect();
    if offered.iter().any(|build| build.version == package.version) {
        return Ok(Build { version: package.version, sha256: package.sha256 });
    }
    let versions = offered.iter().map(|build| build.version).collect::<Vec<_>>().join(", ");
    let will_do = |build: &Build| {
        matches!(package.source, Source::Debian14)
            || upstream(build.version) == upstream(package.version)
    };
    offered.into_iter().find(will_do).with_context(|| {
        format!("the pins are for Debian 12, and this machine's archive offers only [{versions}]")
    })
}

fn upstream(version: &str) -> &str {
    version.rsplit_once('-').map_or(version, |(upstream, _revision)| upstream)
}

fn verify(bytes: &[u8], expected: &str) -> Result<()> {
    let actual = hex::encode(Sha256::digest(bytes));
    ensure!(actual == expected, "its SHA-256 is {actual}, not {expected}; it was not used");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIN: Package =
        Package { name: "runc", version: "1.1.5-1", source: Source::Debian, sha256: "pinned" };

    fn chosen(offered: &[&str]) -> Result<String> {
        let records: String = offered
            .iter()
            .map(|version| format!("Version: {version}\nSHA256: indexed\n\n"))
            .collect();
        choose(&PIN, &records).map(|build| format!("{} {}", build.version, build.sha256))
    }

    #[test]
    fn the_pinned_build_is_held_to_the_pinned_hash() {
        assert_eq!(chosen(&["1.1.5-2", "1.1.5-1"]).unwrap(), "1.1.5-1 pinned");
    }

    #[test]
    fn a_withdrawn_build_gives_way_to_the_same_release_only() {
        assert_eq!(chosen(&["1.2.0-1", "1.1.5-2"]).unwrap(), "1.1.5-2 indexed");
        assert!(chosen(&["1.2.0-1"]).unwrap_err().to_string().contains("offers only [1.2.0-1]"));
    }

    #[test]
    fn a_build_of_the_unfinished_debian_gives_way_to_any_release() {
        let pin = Package { source: Source::Debian14, ..PIN };
        let build = choose(&pin, "Version: 1.2.0-1\nSHA256: indexed\n").unwrap();
        assert_eq!(build, Build { version: "1.2.0-1", sha256: "indexed" });
    }

    #[test]
    fn another_release_comes_from_the_mirror_of_the_machines_own() {
        let others = "bookworm-security http://security.invalid/\nnodistro http://other.invalid/\n";
        let source = source_of("trixie", &format!("{others}bookworm http://mirror.invalid/\n"));
        assert!(source.unwrap().ends_with("] http://mirror.invalid/ trixie main\n"));
        assert!(source_of("trixie", others).unwrap_err().to_string().contains("Debian 12"));
    }

    #[test]
    fn a_changed_file_is_refused() {
        let hash = hex::encode(Sha256::digest(b"package"));
        assert!(verify(b"package", &hash).is_ok());
        assert!(verify(b"pockage", &hash).is_err());
    }
}
