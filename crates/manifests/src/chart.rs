//! Helm charts, without Helm: all of `crds/`, and those CRDs in `templates/` that need no values.

use std::{
    cell::Cell,
    io::{self, Read},
    path::{Path, PathBuf},
    rc::Rc,
};

use flate2::read::GzDecoder;

use crate::{
    ChartPart, Error, Origin,
    document::Sink,
    error::Problem,
    limits::{ARCHIVE_BYTES, ARCHIVE_DEPTH, OBJECT_BYTES},
    syntax::{is_manifest, read_text},
};

/// Reads the files of one chart. Nothing is unpacked to disk, so the names and links in an archive
/// lead nowhere.
pub(crate) struct Chart<'a> {
    sink: Sink<'a>,
    /// How many archives the present file lies in.
    depth: usize,
    unpacked_bytes: Rc<Cell<usize>>,
}

impl<'a> Chart<'a> {
    pub(crate) fn new(sink: Sink<'a>) -> Self {
        Self { sink, depth: 0, unpacked_bytes: Rc::default() }
    }

    pub(crate) fn archive(&mut self, origin: &Origin, input: &mut dyn Read) -> Result<(), Error> {
        if self.depth == ARCHIVE_DEPTH {
            return Err(origin.error(Problem::ArchiveTooLarge));
        }
        let count = self.unpacked_bytes.clone();
        self.depth += 1;
        let outcome = self.entries(origin, &mut Unpacked { input: GzDecoder::new(input), count });
        self.depth -= 1;
        let fits = self.unpacked_bytes.get() <= ARCHIVE_BYTES;
        if fits { outcome } else { Err(origin.error(Problem::ArchiveTooLarge)) }
    }

    fn entries(&mut self, origin: &Origin, input: &mut dyn Read) -> Result<(), Error> {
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
                self.file(origin, &within, &mut entry)?;
            }
        }
        // The checksum is at the end.
        io::copy(input, &mut io::sink()).map_err(damaged)?;
        has_metadata.then_some(()).ok_or_else(|| origin.error(Problem::NotAChart))
    }

    /// `path` leads from the chart's folder to the file.
    pub(crate) fn file(
        &mut self,
        at: Origin,
        path: &Path,
        input: &mut dyn Read,
    ) -> Result<(), Error> {
        let chart_part = ChartPart::of(path.iter().filter_map(|step| step.to_str()));
        let origin = &Origin { chart_part, unrendered_chart: true, ..at };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let in_charts = path.parent().is_some_and(|folder| folder.ends_with("charts"));
        match chart_part {
            _ if name.starts_with('.') => Ok(()),
            Some(ChartPart::Crds) if is_manifest(path) => read_text(origin, input, self.sink),
            Some(ChartPart::Templates) if name != "NOTES.txt" => template(origin, input, self.sink),
            None if in_charts && name.ends_with(".tgz") => self.archive(origin, input),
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
struct Unpacked<R> {
    input: R,
    count: Rc<Cell<usize>>,
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.count.update(|sum| sum + count);
        if self.count.get() > ARCHIVE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}
