//! `fleetwright restore`.

use std::{cell::Cell, io::IsTerminal, path::PathBuf};

use anyhow::{Result, ensure};
use fleetwright_migration::{Error, Restore, Reversal};
use serde::{
    Serialize, Serializer,
    ser::{self, SerializeSeq},
};
use serde_json::{Value, json};

use crate::{
    cluster::Connection,
    exit::Refused,
    output::{self, Format},
    transition::{self, TransitionFlags},
};

const MEANWHILE: &str = "No value is lost: until the same command gets through, the CRD may serve \
                         both shapes, with less validation.";

/// Go back to the CRDs and values that `upgrade` saved
///
/// Shows what it brings back first, since an old value can widen a privilege again, and then asks. With
/// no terminal it needs --yes. An object that was edited since is reported and left alone.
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
    flags: TransitionFlags,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let client = connection.connect().await?.client();
        let progress = transition::progress();
        let restore =
            Restore::plan(&client, &self.backup, self.merge_edits, self.flags.settings(&progress))
                .await
                .map_err(|error| transition::explain(error, "Nothing was changed."))?;
        let left = self.show(&restore)?;
        if !self.flags.dry_run {
            self.confirm()?;
            let held = restore.holds_controllers().then_some(transition::STILL_HELD);
            let meanwhile = Vec::from_iter([MEANWHILE].into_iter().chain(held)).join("\n");
            restore.run().await.map_err(|error| transition::explain(error, &meanwhile))?;
            output::note(
                "Done, and read back. Secrets and CRDs that the upgrade created are kept.",
            );
        }
        ensure!(left == 0, Refused(format!("objects left alone: {left}; the report says why")));
        Ok(())
    }

    fn confirm(&self) -> Result<()> {
        if self.yes {
            return Ok(());
        }
        let unasked = "there is no terminal to ask on, so nothing was changed; pass --yes";
        ensure!(std::io::stdin().is_terminal(), Refused(unasked.into()));
        output::confirm("Restore all this?")
    }

    /// Returns how many objects are left alone. There can be too many reversals to keep.
    fn show(&self, restore: &Restore) -> Result<usize> {
        let objects = Objects { args: self, restore, left_alone: Cell::new(0) };
        if self.flags.output == Format::Text {
            for crd in restore.crds() {
                output::print(format_args!("{crd}: gets its old schema back"))?;
                objects.of(crd).try_for_each(|it| output::print(self.text(&it?)))?;
            }
            output::note(
                "An old value can widen a privilege again. --show-values prints the values.",
            );
        } else {
            let report = Report { crds: restore.crds().collect(), objects: &objects };
            output::data(self.flags.output, &report)?;
        }
        restore.warning.as_ref().inspect(|it| output::note(format_args!("warning: {it}")));
        Ok(objects.left_alone.get())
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

#[derive(Serialize)]
struct Report<'a> {
    crds: Vec<&'a str>,
    objects: &'a Objects<'a>,
}

/// Works out each reversal as it is written.
struct Objects<'a> {
    args: &'a Args,
    restore: &'a Restore<'a>,
    left_alone: Cell<usize>,
}

impl Objects<'_> {
    fn of(&self, crd: &str) -> impl Iterator<Item = Result<Reversal, Error>> {
        self.restore.reversals(crd).inspect(|reversal| {
            let is_left = reversal.as_ref().is_ok_and(|it| it.left_alone.is_some());
            self.left_alone.update(|count| count + usize::from(is_left));
        })
    }
}

impl Serialize for Objects<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(None)?;
        for reversal in self.restore.crds().flat_map(|crd| self.of(crd)) {
            list.serialize_element(&self.args.json(&reversal.map_err(ser::Error::custom)?))?;
        }
        list.end()
    }
}
