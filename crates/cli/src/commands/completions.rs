//! `fleetwright completions`.

use anyhow::Result;
use clap_complete::Shell;

use crate::output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(fleetwright completions bash)
  fleetwright completions fish > ~/.config/fish/completions/fleetwright.fish")]
pub(crate) struct Args {
    /// The shell to complete in
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self, mut root: clap::Command) -> Result<()> {
        // clap_complete panics when a write fails, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "fleetwright", &mut script);
        output::print(String::from_utf8(script)?.trim_end())
    }
}
