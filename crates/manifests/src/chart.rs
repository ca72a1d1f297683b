//! Helm charts, without Helm: all of `crds/`, and those CRDs in `templates/` that need no values.

use std::{
    cell::Cell,
    io::{self, Read},
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;

use crate::{
    ChartPart, Error, Origin, Sink,
    error::Problem,
    limits::{ARCHIVE_BYTES, ARCHIVE_DEPTH, OBJECT_BYTES},
    source::{is_manifest, open, read_text},
};

pub(crate) fn is_chart(folder: &Path) -> bool {
    folder.join("Chart.yaml").is_file()
}

/// The part of a chart that the `# Source:` comment of `helm template` names.
pub(crate) fn rendered_from(document: &[u8]) -> Option<ChartPart> {
    let comment = document.trim_ascii_start().strip_prefix(b"# Source: ")?;
    let source = str::from_utf8(comment.split(|byte| *byte == b'\n').next()?).ok()?;
    // Helm 3 leaves the chart's name out for a file in `crds/`.
    part_of(source.split('/').skip(1)).or_else(|| part_of(source.split('/')))
}

/// `steps` lead from the chart's folder to a file.
fn part_of<'a>(mut steps: impl Iterator<Item = &'a str>) -> Option<ChartPart> {
    loop {
        match steps.next()? {
            "crds" => return Some(ChartPart::Crds),
            "templates" => return Some(ChartPart::Templates),
            "charts" => steps.next()?,
            _ => return None,
        };
    }
}

pub(crate) fn read_folder(chart: &Path, files: &[PathBuf], sink: Sink) -> Result<(), Error> {
    let reader = Chart::default();
    files.iter().try_for_each(|file| {
        let within = file.strip_prefix(chart).unwrap_or(file);
        reader.file(&Origin::new(file.display()), within, &mut open(file)?, 0, sink)
    })
}

pub(crate) fn read_archive(origin: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    Chart::default().archive(origin, input, 1, sink)
}

/// Nothing is unpacked to disk, so the names and links in an archive lead nowhere.
#[derive(Default)]
struct Chart {
    unpacked_bytes: Cell<usize>,
}

impl Chart {
    fn archive(
        &self,
        origin: &Origin,
        input: &mut dyn Read,
        depth: usize,
        sink: Sink,
    ) -> Result<(), Error> {
        if depth > ARCHIVE_DEPTH {
            return Err(origin.error(Problem::ArchiveTooLarge));
        }
        let mut unpacked = Unpacked { input: GzDecoder::new(input), count: &self.unpacked_bytes };
        match self.entries(origin, &mut unpacked, depth, sink) {
            _ if self.unpacked_bytes.get() > ARCHIVE_BYTES => {
                Err(origin.error(Problem::ArchiveTooLarge))
            }
            outcome => outcome,
        }
    }

    fn entries(
        &self,
        origin: &Origin,
        input: &mut dyn Read,
        depth: usize,
        sink: Sink,
    ) -> Result<(), Error> {
        // tar's own messages quote what it took for a header.
        let damaged = |_| origin.error(Problem::NotAChart);
        let mut has_metadata = false;
        for entry in tar::Archive::new(&mut *input).entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            let path = entry.path().map_err(damaged)?.into_owned();
            let within: PathBuf = path.iter().filter(|step| *step != ".").skip(1).collect();
            has_metadata |= within == Path::new("Chart.yaml");
            if entry.header().entry_type().is_file() {
                let origin = Origin::new(format_args!("{}/{}", origin.file, path.display()));
                self.file(&origin, &within, &mut entry, depth, sink)?;
            }
        }
        // The checksum is at the end.
        io::copy(input, &mut io::sink()).map_err(damaged)?;
        has_metadata.then_some(()).ok_or_else(|| origin.error(Problem::NotAChart))
    }

    fn file(
        &self,
        origin: &Origin,
        within: &Path,
        input: &mut dyn Read,
        depth: usize,
        sink: Sink,
    ) -> Result<(), Error> {
        let chart_part = part_of(within.iter().filter_map(|step| step.to_str()));
        let origin = &Origin { chart_part, unrendered_chart: true, ..origin.clone() };
        let name = within.file_name().unwrap_or_default().to_string_lossy();
        let in_charts = within.parent().is_some_and(|folder| folder.ends_with("charts"));
        match chart_part {
            _ if name.starts_with('.') => Ok(()),
            Some(ChartPart::Crds) if is_manifest(within) => read_text(origin, input, sink),
            Some(ChartPart::Templates) if name != "NOTES.txt" => template(origin, input, sink),
            None if in_charts && name.ends_with(".tgz") => {
                self.archive(origin, input, depth + 1, sink)
            }
            _ => Ok(()),
        }
    }
}

/// Only Helm can tell what a template with actions gives, so one that makes CRDs is refused.
fn template(origin: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    let mut bytes = Vec::new();
    input.take(OBJECT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|it| origin.error(it))?;
    if bytes.len() > OBJECT_BYTES {
        return Err(origin.error(Problem::TooLarge));
    }
    let text = String::from_utf8_lossy(&bytes);
    if !text.lines().any(makes_crds) {
        return Ok(());
    }
    match (1..).zip(text.lines()).find(|(_, line)| line.contains("{{")) {
        Some((line, _)) => Err(origin.at(line).error(Problem::Template)),
        None => read_text(origin, &mut bytes.as_slice(), sink),
    }
}

fn makes_crds(line: &str) -> bool {
    let declares =
        line.trim_start().starts_with("kind:") && line.contains("CustomResourceDefinition");
    declares || (line.contains(".Files.") && line.to_lowercase().contains("crd"))
}

/// Fails once a chart's archives have given more than the limit.
struct Unpacked<'a, R> {
    input: R,
    count: &'a Cell<usize>,
}

impl<R: Read> Read for Unpacked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.count.update(|sum| sum + count);
        if self.count.get() > ARCHIVE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}
