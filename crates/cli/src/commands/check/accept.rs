//! `--accept`: the file of reviewed findings.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use fleetwright_schema_check::Accepted;

const HEADING: &str = "\
# Findings of `fleetwright check` that were reviewed. Say why in each `reason`.
# `--update-accepted` rewrites this file, and keeps the reasons but no comments.
";

/// With `updates`, the file need not exist, and every finding will be accepted.
pub(super) fn read(path: &Path, updates: bool) -> Result<Accepted> {
    let mut accepted = Accepted::default();
    let is_missing = path != Path::new("-") && matches!(path.try_exists(), Ok(false));
    if updates {
        ensure!(
            path != Path::new("-") && !path.is_dir(),
            "--update-accepted needs --accept to name a file"
        );
        accepted.take_new();
    }
    if is_missing {
        ensure!(updates, "{} does not exist; add --update-accepted to create it", path.display());
        return Ok(accepted);
    }
    for document in fleetwright_manifests::read_all(&[path.into()])? {
        let misfit = || format!("{} is no file of accepted findings", document.origin.file);
        accepted.add(&document.value).with_context(misfit)?;
    }
    Ok(accepted)
}

pub(super) fn write(path: &Path, accepted: &Accepted) -> Result<()> {
    let text = format!("{HEADING}{}", serde_saphyr::to_string(&accepted.file())?);
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
