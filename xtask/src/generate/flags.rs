//! The operator's flags as its own parser knows them, and their reference page.

use anyhow::{Context, Result};
use clap::{Arg, CommandFactory};
use fleetwright_operator_flags::{Flags, LAUNCHER_IS_RETIRED};

use super::NOTICE;
use super::values::Values;

pub(super) struct Flag {
    name: String,
    /// Empty if it has none.
    pub(super) default: String,
    pub(super) about: String,
    pub(super) choices: Vec<String>,
    placeholder: String,
}

impl Flag {
    pub(super) fn named(name: &str) -> Result<Self> {
        let flag = Self::all().into_iter().find(|flag| flag.name == name);
        flag.with_context(|| format!("a chart value sets --{name}, which the operator lacks"))
    }

    fn all() -> Vec<Self> {
        Flags::command().get_arguments().filter(|it| !it.is_hide_set()).map(Self::of).collect()
    }

    fn of(arg: &Arg) -> Self {
        let about = arg.get_help().map(ToString::to_string).unwrap_or_default();
        Self {
            name: arg.get_long().unwrap_or_default().into(),
            default: arg.get_default_values().iter().map(|it| it.to_string_lossy()).collect(),
            about: format!("{}.", about.trim_end_matches('.')),
            choices: arg.get_possible_values().iter().map(|it| it.get_name().into()).collect(),
            placeholder: arg.get_value_names().unwrap_or_default().join(" "),
        }
    }

    fn row(&self, values: &Values) -> String {
        let Self { name, default, about, choices, placeholder } = self;
        let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
        let takes = if choices.is_empty() { placeholder.clone() } else { choices.join("\\|") };
        let value = code(values.setting(name).unwrap_or_default());
        format!("| `--{name}={takes}` | {} | {value} | {about} |\n", code(default))
    }
}

pub(super) fn page(values: &Values) -> String {
    let flags: String = Flag::all().iter().map(|flag| flag.row(values)).collect();
    format!(
        "<!-- {NOTICE} -->\n\n# Operator flags\n\n\
         `fleetwright-operator` finds its cluster as kubectl does. Durations are spelled as in Go, \
         from `1s` up.\n\n\
         | Flag | Default | [Chart value](values.md) | Description |\n|---|---|---|---|\n{flags}\n\
         ## Retired\n\nThe flag `--launcher-image`, like the chart value `launcherImage`, \
         {LAUNCHER_IS_RETIRED}\n"
    )
}
