//! `gen-crds`: the committed files that are made from the Rust types.

mod fields;
mod files;

use anyhow::Result;
use fleetwright_cluster::repository_root;

use self::files::{Files, Mode};

const NOTICE: &str = "Written by `cargo xtask gen-crds` from the Rust types. Do not edit.";

/// Folders that hold generated files and nothing else.
const FOLDERS: &[&str] = &["crds", "docs/reference"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Write nothing; fail if a file is stale, missing or stray.
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mode = if options.check { Mode::Check } else { Mode::Write };
    files::write_or_check(repository_root(), FOLDERS, &generate()?, mode)
}

fn generate() -> Result<Files> {
    let crds = fleetwright_api_types::crds();
    let mut files = Files::new();
    for crd in &crds {
        let path = format!("crds/{}.{}.yaml", crd.spec.names.plural, crd.spec.group);
        files.insert(path.into(), format!("# {NOTICE}\n{}", serde_saphyr::to_string(crd)?));
    }
    files.insert("docs/reference/fields.md".into(), fields::page(&crds)?);
    Ok(files)
}
