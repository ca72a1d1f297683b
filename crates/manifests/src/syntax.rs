//! Reading a text: telling JSON from YAML, and placing the errors of either.

use std::{
    io::{self, BufReader, Read},
    path::Path,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    ChartPart, Error, Origin, document::Sink, error::Problem, json, limits::BUFFERED_BYTES,
    list::TopLevel, meter::Meter, split::Documents, yaml,
};

pub(crate) fn read_text(origin: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    // Windows PowerShell's `>` writes UTF-16, with a byte-order mark.
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut documents = Documents::new(BufReader::new(decoded));
    while let Some(line) = documents.advance() {
        read(&origin.at(line), &mut documents, sink)?;
    }
    Ok(())
}

pub(crate) fn is_manifest(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Reads the document that begins at `start`, to the end of `input`.
///
/// What begins like JSON is JSON, unless its first object can only be read as YAML.
fn read(start: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    let mut head = Vec::new();
    input.take(BUFFERED_BYTES as u64).read_to_end(&mut head).map_err(|it| start.error(it))?;
    let chart_part = start.chart_part.or_else(|| rendered_from(&head));
    let start = &Origin { chart_part, ..start.clone() };
    if !looks_like_json(&head) {
        return parse(start, &head, input, false, &Meter::default(), sink);
    }
    let meter = &Meter::default();
    let mut rest = Recorded { input, meter, bytes: Vec::new() };
    match parse(start, &head, &mut rest, true, meter, sink) {
        Err(error) if matches!(error.problem, Problem::Json(_)) && meter.is_in_first() => {
            head.append(&mut rest.bytes);
            let as_yaml = parse(start, &head, input, false, &Meter::default(), sink);
            as_yaml.map_err(|other| match other.problem {
                Problem::Yaml(_) => error,
                _ => other,
            })
        }
        outcome => outcome,
    }
}

/// The part of a chart that the `# Source:` comment of `helm template` names.
fn rendered_from(document: &[u8]) -> Option<ChartPart> {
    let comment = document.trim_ascii_start().strip_prefix(b"# Source: ")?;
    let source = str::from_utf8(comment.split(|byte| *byte == b'\n').next()?).ok()?;
    // Helm 3 leaves the chart's name out for a file in `crds/`.
    ChartPart::of(source.split('/').skip(1)).or_else(|| ChartPart::of(source.split('/')))
}

fn looks_like_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')))
}

/// Keeps what is read of the first object, so that it can be read again.
struct Recorded<'a> {
    input: &'a mut dyn Read,
    meter: &'a Meter,
    bytes: Vec<u8>,
}

impl Read for Recorded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if self.meter.is_in_first() {
            self.bytes.extend(&buffer[..count]);
        }
        Ok(count)
    }
}

fn parse(
    start: &Origin,
    head: &[u8],
    rest: &mut dyn Read,
    json: bool,
    meter: &Meter,
    sink: Sink,
) -> Result<(), Error> {
    let input = &mut head.chain(rest);
    let is_blank = |line: &&[u8]| line.trim_ascii().first().is_none_or(|first| *first == b'#');
    let line = start.line + head.split(|byte| *byte == b'\n').take_while(is_blank).count() as u64;
    let mut top = TopLevel { start, line, meter, expanded_bytes: 0, sink };
    let outcome = match str::from_utf8(head) {
        _ if json => json::read(input, &mut top),
        Ok(whole) if head.len() < BUFFERED_BYTES => yaml::read(whole, &mut top),
        _ => yaml::stream(input, &mut top),
    };
    outcome.map_err(|(offset, problem)| {
        let problem = meter.problem.take().unwrap_or(problem);
        let line = match (offset, &problem) {
            (0, _) | (_, Problem::NotAnObject | Problem::UnfinishedList) => top.line,
            _ => start.line + offset - 1,
        };
        match template_action(head, line - start.line).filter(|_| !json && is_syntax(&problem)) {
            Some(offset) => start.at(start.line + offset).error(Problem::Template),
            None => start.at(line).error(problem),
        }
    })
}

fn is_syntax(problem: &Problem) -> bool {
    matches!(problem, Problem::Yaml(_) | Problem::NotAnObject | Problem::Template | Problem::Key)
}

/// The line of a template action that explains an error. Descriptions may quote actions, so one
/// counts only beside the error, or at the very start of a line.
fn template_action(text: &[u8], error: u64) -> Option<u64> {
    let explains = |(offset, line): &(u64, &[u8])| {
        let has_action = line.windows(2).any(|pair| pair == b"{{");
        line.starts_with(b"{{") || (has_action && offset.abs_diff(error) <= 1)
    };
    (0..).zip(text.split(|byte| *byte == b'\n')).find(explains).map(|(offset, _)| offset)
}
