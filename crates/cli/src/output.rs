//! Writing to the terminal. `println!` would panic on a closed pipe.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use jiff::Timestamp;

use crate::advice;

/// The `-o` flag of a report.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// Standard output was closed, as `head` does once it has enough.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(crate) struct ReaderGone;

/// Writes a result, and a line break, to standard output.
pub(crate) fn print(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{}", printable(text)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        written => written.context("cannot write to standard output"),
    }
}

/// Like [`print`], for a result in prose that suggests a command.
pub(crate) fn advise(text: impl Display) -> Result<()> {
    print(advice::with_flags(text))
}

/// Writes a line to standard error.
pub(crate) fn note(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(advice::with_flags(text)));
}

/// Asks on standard error, and refuses unless the answer is yes.
pub(crate) fn confirm(question: impl Display) -> Result<()> {
    write!(io::stderr(), "{} [y/N] ", printable(question))
        .context("cannot ask for confirmation")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    let refusal = "not confirmed, so nothing was changed; in a script, pass --yes";
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(crate::exit::Refused(refusal.into()).into()),
    }
}

/// Columns as kubectl prints them, with a hyphen where a cell has no value.
pub(crate) fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [Option<String>; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.map(|row| row.map(|cell| cell.unwrap_or("-".into()))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// A time in UTC, with its date unless that is today's.
pub(crate) fn time(time: Timestamp, now: Timestamp) -> String {
    let date = |time: Timestamp| time.strftime("%F").to_string();
    time.strftime(if date(time) == date(now) { "%T UTC" } else { "%F %T UTC" }).to_string()
}

/// Text from the cluster must not steer the terminal.
fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_defused() {
        assert_eq!(printable("a\x1b[2J\r\nb"), "a\u{fffd}[2J\u{fffd}\nb");
    }
}
