//! `fleetwright upgrade`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fleetwright_migration::{Outline, Upgrade};
use fleetwright_ownership::Writer;
use fleetwright_schema_check::Severity;
use serde_json::json;

use super::check::{read_crds, read_rules};
use crate::{
    cluster::Connection,
    output::{self, Format},
    shift::{self, Pace},
};

/// Upgrade CRDs, and move their objects to the new shape without losing a value
///
/// Refuses if a value would be lost that no `drop` rule names. Saves the CRDs and objects first.
/// If it is stopped, the same command takes it up again. It always covers all namespaces.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright upgrade -f crds/ --dry-run
  fleetwright upgrade -f crds/ --migration rules.yaml --backup before-2.0")]
pub(crate) struct Args {
    /// The new CRDs: a file, a folder, a chart, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    files: Vec<PathBuf>,
    /// Migrations whose field rules reshape the objects
    #[arg(long, value_name = "FILE")]
    migration: Vec<PathBuf>,
    /// Where to save the CRDs and objects [default: a new folder in the current one]
    #[arg(long, value_name = "DIR")]
    backup: Option<PathBuf>,
    /// Where both the old and the new field of a `move` are set, keep the old one's value
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let new = read_crds(&self.files)?;
        let rules = read_rules(&self.migration)?;
        let writer = Writer::new(connection.connect().await?.client);
        let planned = Upgrade::plan(&writer, new, &rules, self.overwrite).await;
        let upgrade = planned.map_err(|error| shift::explain(error, "Nothing was changed."))?;
        let backup = upgrade.backup_folder().map(|default| self.backup.clone().unwrap_or(default));
        match self.pace.output {
            Format::Json => output::print(json!({"crds": upgrade.outlines(), "backup": backup}))?,
            Format::Text => {
                upgrade.outlines().iter().try_for_each(|it| output::print(describe(it)))?
            }
        }
        if self.pace.dry_run {
            output::note("This was a dry run: no value would be lost, and nothing was changed.");
            return Ok(());
        }
        let folder = backup.clone().unwrap_or_default();
        let way_back = format!("`fleetwright restore {}` goes back.", folder.display());
        let root = backup.as_deref().unwrap_or(Path::new("."));
        self.pace.follow(async |settings| upgrade.run(root, settings).await).await.map_err(
            |error| {
                shift::explain(
                    error,
                    &format!("No value is lost. The same command goes on from here; {way_back}"),
                )
            },
        )?;
        if backup.is_some() {
            output::note(format_args!(
                "Done, and read back. {way_back} The backup can hold credentials."
            ));
        }
        Ok(())
    }
}

fn describe(outline: &Outline) -> String {
    let Outline { crd, objects, rewritten, .. } = outline;
    let head = match outline.action {
        "create" => format!("{crd}: is new, and will be created"),
        "none" => format!("{crd}: is up to date"),
        action => {
            format!("{crd}: {action}; the rules change {} of {objects} objects", rewritten.len())
        }
    };
    let breaking = outline.findings.iter().filter(|it| it.severity != Severity::Notice).count();
    let breaking = (breaking > 0).then(|| {
        format!("{breaking} schema changes can break manifests or programs; `fleetwright check` lists them")
    });
    let lines = shift::first_lines(rewritten.iter().map(|it| format!("rewrites {it}")))
        .chain(shift::first_lines(outline.secrets.iter().map(|it| format!("writes Secret {it}"))))
        .chain(outline.warnings.iter().chain(&breaking).map(|it| format!("warning: {it}")));
    lines.fold(head, |text, line| format!("{text}\n  {line}"))
}
