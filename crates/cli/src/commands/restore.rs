//! `fleetwright restore`.

use std::{io::IsTerminal, path::PathBuf};

use anyhow::{Result, ensure};
use fleetwright_migration::{Restore, Reversal};
use fleetwright_ownership::Writer;
use serde_json::{Value, json};

use crate::{
    cluster::Connection,
    exit::Refused,
    output::{self, Format},
    shift::{self, Pace},
};

/// Go back to the CRDs and values that `upgrade` saved
///
/// Shows what it brings back first, since an old value can widen a privilege again, and asks if it
/// runs on a terminal. An object that was edited since is reported and left alone.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright restore before-2.0 --dry-run --show-values
  fleetwright restore before-2.0")]
pub(crate) struct Args {
    /// The folder that `upgrade` named
    #[arg(value_name = "DIR")]
    backup: PathBuf,
    /// Also restore objects that were edited since, and keep their edits
    #[arg(long)]
    merge_edits: bool,
    /// Print the values that come back. They can be secrets
    #[arg(long)]
    show_values: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    pace: Pace,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let writer = Writer::new(connection.connect().await?.client);
        let planned = Restore::plan(&writer, &self.backup, self.merge_edits).await;
        let restore = planned.map_err(|error| shift::explain(error, "Nothing was changed."))?;
        self.show(&restore)?;
        if !self.pace.dry_run {
            if !self.yes && std::io::stdin().is_terminal() {
                output::confirm("Restore all this?")?;
            }
            let meanwhile = "No value is lost: until the same command gets through, the CRD serves \
                             both shapes, with less validation.";
            let done = self.pace.follow(async |settings| restore.run(settings).await).await;
            done.map_err(|error| shift::explain(error, meanwhile))?;
            output::note(
                "Done, and read back. Secrets and CRDs that the upgrade created are kept.",
            );
        }
        let left = restore.reversals().iter().filter(|it| it.left_alone.is_some()).count();
        ensure!(left == 0, Refused(format!("objects left alone: {left}; the report says why")));
        Ok(())
    }

    fn show(&self, restore: &Restore) -> Result<()> {
        if self.pace.output == Format::Json {
            let objects: Vec<_> = restore.reversals().iter().map(|it| self.json(it)).collect();
            return output::print(
                json!({"crds": restore.crds().collect::<Vec<_>>(), "objects": objects}),
            );
        }
        for crd in restore.crds() {
            output::print(format_args!("{crd}: gets its old schema back"))?;
            let own = restore.reversals().iter().filter(|it| it.crd == crd);
            own.into_iter().try_for_each(|it| output::print(self.text(it)))?;
        }
        output::note("An old value can widen a privilege again. --show-values prints the values.");
        Ok(())
    }

    fn json(&self, reversal: &Reversal) -> Value {
        let field = |(path, value): &(String, Value)| match self.show_values {
            true => json!({"path": path, "value": value}),
            false => json!({"path": path}),
        };
        let mut report = json!(reversal);
        report["broughtBack"] = reversal.brought_back.iter().map(field).collect();
        report
    }

    fn text(&self, reversal: &Reversal) -> String {
        let back = reversal.brought_back.iter().map(|(path, value)| match self.show_values {
            true => format!("brings back {path}: {value}"),
            false => format!("brings back {path}"),
        });
        let removed = reversal.removed.iter().map(|path| format!("removes {path}"));
        let left = reversal.left_alone.iter().map(|why| format!("left alone: {why}"));
        let head = format!("  {}", reversal.object);
        back.chain(removed).chain(left).fold(head, |text, line| format!("{text}\n    {line}"))
    }
}
