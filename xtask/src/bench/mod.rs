//! `cargo xtask bench`: measures a release build against its targets.
//!
//! To add measures, write a module with a function like `check::objects`, and list it in `SUITES`.

mod check;
mod creation;
mod fleets;
mod healing;
mod lost_node;
mod migrate;
mod process;
mod rollout;
mod stage;
mod stored;
mod upgrade;

use std::{cmp::Ordering, num::NonZeroUsize, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};
use fleetwright_e2e::binary;
use serde_json::json;

use crate::shell::{self, block_on, until_interrupted};

type Suite = fn(&Bench) -> Result<Vec<Measure>>;

const SUITES: [(&str, Suite); 10] = [
    ("idle", |bench| block_on(until_interrupted(fleets::idle(bench)))),
    ("fleets-running", |bench| block_on(until_interrupted(fleets::many(bench)))),
    ("fleets-creation", |bench| block_on(until_interrupted(creation::many(bench)))),
    ("fleets-stored", |bench| block_on(until_interrupted(stored::many(bench)))),
    ("rollout", |bench| block_on(until_interrupted(rollout::paced(bench)))),
    ("lost-node", |bench| block_on(until_interrupted(lost_node::heal(bench)))),
    ("check-schemas", check::schemas),
    ("check-objects", check::objects),
    ("migrate", |bench| block_on(until_interrupted(migrate::many(bench)))),
    ("upgrade", |bench| block_on(until_interrupted(upgrade::many(bench)))),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the suites whose name contains this.
    filter: Option<String>,
    /// How many fleets, sources to migrate, and hundreds of objects to upgrade. The targets are meant for 1,000.
    #[arg(long, value_name = "N", default_value = "1000")]
    fleets: NonZeroUsize,
    /// The report's format.
    #[arg(short, long, default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What a suite works with.
struct Bench {
    cli: PathBuf,
    operator: PathBuf,
    fleets: usize,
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
    fn new(name: impl Into<String>, value: f64, unit: &'static str, target: Option<f64>) -> Self {
        Self { name: name.into(), value, unit, target }
    }

    fn is_met(&self) -> bool {
        self.target.is_none_or(|target| self.value <= target)
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let suites: Vec<_> = SUITES.iter().filter(|(name, _)| name.contains(filter)).collect();
    ensure!(!suites.is_empty(), "no such suite; choose from {}", SUITES.map(|it| it.0).join(", "));
    if cfg!(debug_assertions) {
        return run_optimised();
    }
    let bench = Bench {
        cli: binary("fleetwright")?,
        operator: binary("fleetwright-operator")?,
        fleets: options.fleets.get(),
        folder: tempfile::tempdir()?,
    };
    let mut measures = Vec::new();
    for (name, suite) in suites {
        eprintln!("Measuring {name}");
        let new = suite(&bench).context(*name)?;
        if options.output == Format::Text {
            new.iter().for_each(print_line);
        }
        measures.extend(new);
    }
    if options.output == Format::Json {
        print_json(&measures);
    }
    ensure!(measures.iter().all(Measure::is_met), "a measure misses its target");
    Ok(())
}

/// Builds as a release is built. The baselines and the simulated nodes run in this program, and a
/// slow baseline would flatter.
fn run_optimised() -> Result<()> {
    let folder = shell::build_static(&shell::gnu_target(), &["xtask"])?;
    shell::run(Command::new(folder.join("xtask")).args(std::env::args_os().skip(1)))
}

pub(crate) fn median<T: Copy + PartialOrd>(values: impl IntoIterator<Item = T>) -> T {
    let mut values = Vec::from_iter(values);
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    values[values.len() / 2]
}

fn print_json(measures: &[Measure]) {
    let entry = |it: &Measure| {
        json!({"name": it.name, "value": it.value, "unit": it.unit, "target": it.target,
            "met": it.is_met()})
    };
    println!("{:#}", json!({"measures": Vec::from_iter(measures.iter().map(entry))}));
}

fn print_line(measure @ Measure { name, value, unit, target }: &Measure) {
    let verdict = if measure.is_met() { "met" } else { "MISSED" };
    let target = target.map(|it| format!("at most {it}: {verdict}")).unwrap_or_default();
    println!("{name:<64} {value:>8.2} {unit:<5} {target}");
}
