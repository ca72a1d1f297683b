//! Flags and chart values that no longer do anything. Refusing one would fail an upgrade.

use clap::{Arg, ArgAction, ArgMatches, Command};

/// A flag and its chart value, which are accepted and ignored with a warning.
#[derive(Debug)]
pub struct Retired {
    /// Without its leading hyphens.
    pub flag: &'static str,
    /// A top-level key of the chart's values.
    pub value: &'static str,
    /// Why it is not needed, as a sentence.
    pub why: &'static str,
}

/// All that is retired. The chart and the manual are written from this table too.
pub const RETIRED: &[Retired] = &[Retired {
    flag: "launcher-image",
    value: "launcherImage",
    why: "Members run without celld-operator's launcher.",
}];

impl Retired {
    /// What to tell someone who still sets it, under this name.
    pub fn warning(&self, name: &str) -> String {
        format!("{name} is retired and ignored; remove it. {}", self.why)
    }
}

/// The retired flags on a command line.
#[derive(Debug)]
pub struct RetiredFlags(Vec<&'static Retired>);

impl RetiredFlags {
    /// Logs a warning for each.
    pub fn warn(&self) {
        for retired in &self.0 {
            tracing::warn!("{}", retired.warning(&format!("--{}", retired.flag)));
        }
    }
}

impl clap::Args for RetiredFlags {
    fn augment_args(command: Command) -> Command {
        command.args(RETIRED.iter().map(|&Retired { flag, .. }| {
            Arg::new(flag).long(flag).hide(true).num_args(0..=1).action(ArgAction::Append)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for RetiredFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(RETIRED.iter().filter(|retired| matches.contains_id(retired.flag)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
