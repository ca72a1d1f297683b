//! `cargo xtask bench`: measures a release build against its targets.
//!
//! To add measures, write a module with a function like `check::objects`, and list it in `SUITES`.

mod check;
mod process;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::cargo;
use serde_json::json;

use crate::shell;

type Suite = fn(&Bench) -> Result<Vec<Measure>>;

const SUITES: [(&str, Suite); 2] =
    [("check-schemas", check::schemas), ("check-objects", check::objects)];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the suites whose name contains this.
    filter: Option<String>,
    /// The report's format.
    #[arg(short, long, default_value = "text")]
    output: Format,
    /// Measure this `fleetwright`, and build none.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What a suite works with.
struct Bench {
    cli: PathBuf,
    folder: tempfile::TempDir,
}

struct Measure {
    name: String,
    value: f64,
    unit: &'static str,
    /// The most that it may be.
    target: Option<f64>,
}

impl Measure {
    fn is_met(&self) -> bool {
        self.target.is_none_or(|target| self.value <= target)
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let suites: Vec<_> = SUITES.iter().filter(|(name, _)| name.contains(filter)).collect();
    ensure!(!suites.is_empty(), "no such suite; choose from {}", SUITES.map(|it| it.0).join(", "));
    let cli = options.binary.clone().map_or_else(build, Ok)?;
    let bench = Bench { cli, folder: tempfile::tempdir()? };
    let mut measures = Vec::new();
    for (name, suite) in suites {
        eprintln!("Measuring {name}");
        measures.extend(suite(&bench).context(*name)?);
    }
    print(&measures, options.output);
    ensure!(measures.iter().all(Measure::is_met), "a measure misses its target");
    Ok(())
}

fn build() -> Result<PathBuf> {
    shell::run(cargo().args(["build", "--release", "--package=fleetwright"]))?;
    let xtask = std::env::current_exe()?;
    Ok(xtask
        .ancestors()
        .nth(2)
        .context("cannot find the target folder")?
        .join("release/fleetwright"))
}

fn print(measures: &[Measure], format: Format) {
    match format {
        Format::Json => {
            let entry = |it: &Measure| {
                json!({"name": it.name, "value": it.value, "unit": it.unit, "target": it.target,
                    "met": it.is_met()})
            };
            println!("{:#}", json!({"measures": Vec::from_iter(measures.iter().map(entry))}));
        }
        Format::Text => {
            for measure @ Measure { name, value, unit, target } in measures {
                let verdict = if measure.is_met() { "met" } else { "MISSED" };
                let target =
                    target.map(|it| format!("at most {it}: {verdict}")).unwrap_or_default();
                println!("{name:<52} {value:>8.2} {unit:<5} {target}");
            }
        }
    }
}
