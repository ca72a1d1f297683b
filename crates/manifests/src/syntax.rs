//! Telling JSON from YAML, and placing the errors of either.

use std::io::{self, Read};

use crate::{
    Error, Origin, Sink, chart,
    error::Problem,
    json,
    limits::BUFFERED_BYTES,
    list::{Progress, TopLevel},
    node::Meter,
    yaml,
};

/// The line within the document, or 0, and the problem.
pub(crate) type Failure = (u64, Problem);

/// Reads the document that begins at `start`, to the end of `input`.
///
/// What begins like JSON is JSON, unless its first object can only be read as YAML.
pub(crate) fn read(start: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    let mut head = Vec::new();
    input.take(BUFFERED_BYTES as u64).read_to_end(&mut head).map_err(|it| start.error(it))?;
    let chart_part = start.chart_part.or_else(|| chart::rendered_from(&head));
    let start = &Origin { chart_part, ..start.clone() };
    if !looks_like_json(&head) {
        return parse(start, &head, input, false, &Progress::default(), sink);
    }
    let progress = &Progress::default();
    let mut rest = Recorded { input, progress, bytes: Vec::new() };
    match parse(start, &head, &mut rest, true, progress, sink) {
        Err(error) if matches!(error.problem, Problem::Json(_)) && progress.is_in_first() => {
            head.append(&mut rest.bytes);
            let as_yaml = parse(start, &head, input, false, &Progress::default(), sink);
            as_yaml.map_err(|other| match other.problem {
                Problem::Yaml(_) => error,
                _ => other,
            })
        }
        outcome => outcome,
    }
}

fn looks_like_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')))
}

/// Keeps what is read of the first object, so that it can be read again.
struct Recorded<'a> {
    input: &'a mut dyn Read,
    progress: &'a Progress,
    bytes: Vec<u8>,
}

impl Read for Recorded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        if self.progress.is_in_first() {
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
    progress: &Progress,
    sink: Sink,
) -> Result<(), Error> {
    let (input, meter) = (&mut head.chain(rest), &Meter::default());
    let is_blank = |line: &&[u8]| line.trim_ascii().first().is_none_or(|first| *first == b'#');
    let line = start.line + head.split(|byte| *byte == b'\n').take_while(is_blank).count() as u64;
    let mut top = TopLevel { start, yaml: !json, line, progress, meter, expanded_bytes: 0, sink };
    let outcome = if json {
        json::read(input, &mut top)
    } else {
        let whole = Some(head).filter(|head| head.len() < BUFFERED_BYTES);
        yaml::read(input, whole.and_then(|bytes| str::from_utf8(bytes).ok()), &mut top)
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
