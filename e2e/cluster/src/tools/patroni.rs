//! Patroni, PostgreSQL and curl, as the root folder of an image. They need Python's modules and
//! PostgreSQL's data files, so Debian's packages are unpacked with all that they depend on.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::debian::Archive;
use super::pins::Package;
use super::run;

const COMPANIONS: &[&str] = &["postgresql-15", "curl"];
/// Parts of the names of large packages that only installation scripts and the JIT compiler use.
const UNUSED_PACKAGES: &[&str] = &["llvm", "libz3", "perl", "locales", "l10n", "dpkg", "passwd"];
const UNUSED_FOLDERS: &[&str] = &[
    "usr/lib/postgresql/15/lib/bitcode",
    "usr/lib/x86_64-linux-gnu/gconv",
    "usr/share/doc",
    "usr/share/locale",
    "usr/share/man",
    "usr/share/postgresql/15/man",
];
/// initdb refuses a user that has no name. The numbers are those in the example's image.
const USERS: &str = "postgres:x:101:103::/tmp:/bin/sh\n";

pub(super) fn unpack(archive: &mut Archive, patroni: &Package, root: &Path) -> Result<()> {
    archive.unpack(patroni, root)?;
    let mut others = archive.with_dependencies(&[&[patroni.name], COMPANIONS].concat())?;
    others.retain(|it| it != patroni.name && !UNUSED_PACKAGES.iter().any(|part| it.contains(part)));
    archive.unpack_current(&others, root)?;
    for folder in UNUSED_FOLDERS {
        fs::remove_dir_all(root.join(folder)).with_context(|| format!("cannot remove {folder}"))?;
    }
    // Without LLVM it would fail each costly query, such as one of pg_rewind's.
    fs::remove_file(root.join("usr/lib/postgresql/15/lib/llvmjit.so"))?;
    fs::write(root.join("etc/passwd"), USERS)?;
    // Debian's is a Perl script that chooses a version.
    let psql = root.join("usr/bin/psql");
    fs::remove_file(&psql)?;
    symlink("../lib/postgresql/15/bin/psql", psql)?;
    compile_modules(root)
}

/// A container cannot write to its image, so Python would compile them again at each start.
fn compile_modules(root: &Path) -> Result<()> {
    let libraries = ["lib", "usr/lib"].map(|it| root.join(it).join("x86_64-linux-gnu"));
    let mut python = Command::new(libraries[0].join("ld-linux-x86-64.so.2"));
    python.arg("--library-path").arg(std::env::join_paths(&libraries)?);
    python.arg(root.join("usr/bin/python3"));
    python.args(["-I", "-S", "-m", "compileall", "-qf", "--invalidation-mode=unchecked-hash"]);
    python.args(["-x", "sitecustomize", "usr/lib/python3", "usr/lib/python3.11"]);
    run(python.current_dir(root)).map(drop)
}
