//! Writing to the terminal. `println!` would panic on a closed pipe.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
};

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use jiff::Timestamp;
use serde::Serialize;

use crate::advice;

/// The `-o` flag of a report.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Yaml,
}

/// Standard output was closed, as `head` does once it has enough.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub(crate) struct ReaderGone;

/// Writes a result, and a line break, to standard output.
pub(crate) fn print(text: impl Display) -> Result<()> {
    written(writeln!(io::stdout(), "{}", printable(text)))
}

/// Writes a report for a program: as YAML if that is the format, and otherwise as JSON. It is
/// written piece by piece, since the whole text can be larger than everything else in memory.
pub(crate) fn data(format: Format, report: &impl Serialize) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, Printable(io::stdout().lock()));
    match format {
        Format::Yaml => match serde_saphyr::to_io_writer(&mut out, report) {
            Err(serde_saphyr::ser::Error::IO { error }) => written(Err(error))?,
            serialized => serialized?,
        },
        Format::Json | Format::Text => match serde_json::to_writer_pretty(&mut out, report) {
            Err(error) if error.is_io() => written(Err(error.into()))?,
            serialized => written(serialized.map(|()| writeln!(out))?)?,
        },
    }
    written(out.flush())
}

fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderGone.into()),
        result => result.context("cannot write to standard output"),
    }
}

/// Like [`data`], for one of a series: a line of JSON, or a YAML document.
pub(crate) fn next_data(format: Format, report: &impl Serialize) -> Result<()> {
    match format {
        Format::Yaml => print(format_args!("---\n{}", yaml(report)?)),
        Format::Json | Format::Text => print(serde_json::to_string(report)?),
    }
}

fn yaml(report: &impl Serialize) -> Result<String> {
    let text = serde_saphyr::to_string(report)?;
    Ok(text.strip_suffix('\n').unwrap_or(&text).into())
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

/// Makes JSON and YAML [`printable`], which themselves escape only the control characters of ASCII.
/// Each write must end with a whole character.
struct Printable<W>(W);

impl<W: Write> Write for Printable<W> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        match text.is_ascii() {
            true => self.0.write_all(text)?,
            false => self.0.write_all(printable(String::from_utf8_lossy(text)).as_bytes())?,
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_means_to_kubectl_what_the_json_does() {
        let long = "A long message: with `a command` in it. ".repeat(9);
        for text in ["no", "y", "0755", "1e3", "1_000", "null", "", "a: b", "a\n\n", "\x1b", &long]
        {
            let report = serde_json::json!({"a": [{"b": null}, 1.5, []], "text": text});
            let printed = printable(yaml(&report).unwrap()) + "\n";
            let read = fleetwright_manifests::parse("report", &printed).unwrap();
            assert_eq!(read[0].value, report, "{printed}");
        }
    }

    #[test]
    fn escape_sequences_are_defused() {
        assert_eq!(printable("a\x1b[2J\r\nb"), "a\u{fffd}[2J\u{fffd}\nb");
        for text in ["\x1b[2J\r", "\u{9b}2J"] {
            let mut out = Printable(Vec::new());
            serde_json::to_writer(&mut out, text).unwrap();
            serde_saphyr::to_io_writer(&mut out, &format!("{text}\nb")).unwrap();
            let written = String::from_utf8(out.0).unwrap();
            assert_eq!(printable(&written), written);
        }
    }
}
