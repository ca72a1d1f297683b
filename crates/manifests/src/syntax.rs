//! Parsing one document as JSON or YAML, and wording the parsers' errors without the input.

use std::{
    io::{self, BufReader, Read},
    ops::ControlFlow,
};

use serde::Deserializer;
use serde_saphyr::{DuplicateKeyPolicy, Error as YamlError, Options, budget::BudgetBreach};

use crate::{
    Error, Origin, Sink, chart, collect,
    error::Problem,
    limits::{ALIASED_VALUES, BUFFERED_BYTES, DEPTH, OBJECT_BYTES},
    list::{Progress, TopLevel},
    node::Meter,
};

/// How many hashes in one document may look like numbers. Each costs another pass.
const REQUOTES: usize = 64;

/// Reads the document that begins at `start`, to the end of `input`.
pub(crate) fn read(start: &Origin, input: &mut dyn Read, sink: Sink) -> Result<(), Error> {
    let mut head = Vec::new();
    input.take(BUFFERED_BYTES as u64).read_to_end(&mut head).map_err(|it| start.error(it))?;
    let chart_part = start.chart_part.or_else(|| chart::rendered_from(&head));
    let start = &Origin { chart_part, ..start.clone() };
    if head.len() == BUFFERED_BYTES {
        let rest = Input::Stream(&mut head.as_slice().chain(input));
        return parse(start, &head, looks_like_json(&head), rest, sink);
    }
    let text = String::from_utf8(head).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        start.at(start.line + line_breaks(valid)).error(Problem::Encoding)
    })?;
    let documents = from_memory(start, text)?;
    match documents.into_iter().try_for_each(sink) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(start.error(Problem::Stopped)),
    }
}

fn from_memory(start: &Origin, mut text: String) -> Result<Vec<crate::Document>, Error> {
    let attempt = |text: &str, json| {
        collect(|sink| parse(start, text.as_bytes(), json, Input::Text(text), sink))
    };
    if looks_like_json(text.as_bytes()) {
        return attempt(&text, true).or_else(|error| attempt(&text, false).map_err(|_| error));
    }
    for _ in 0..REQUOTES {
        match attempt(&text, false) {
            Err(error) if quote_overflow(&mut text, start, &error).is_some() => {}
            outcome => return outcome,
        }
    }
    attempt(&text, false)
}

/// To kubectl, a commit hash such as 8e41235 is a string, and it prints one without quotes.
fn quote_overflow(text: &mut String, start: &Origin, error: &Error) -> Option<()> {
    let Problem::Overflow { column, length } = error.problem else { return None };
    let before = text.split_inclusive('\n').take((error.line() - start.line) as usize);
    let line = before.map(str::len).sum::<usize>();
    let from = line + text[line..].char_indices().nth(column.checked_sub(1)? as usize)?.0;
    text.get(from..from + length).filter(|word| word.parse::<f64>().is_ok())?;
    text.insert(from + length, '"');
    text.insert(from, '"');
    Some(())
}

fn looks_like_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')))
}

fn line_breaks(text: &[u8]) -> u64 {
    text.iter().filter(|byte| **byte == b'\n').count() as u64
}

enum Input<'a> {
    Text(&'a str),
    Stream(&'a mut dyn Read),
}

fn parse(start: &Origin, head: &[u8], json: bool, input: Input, sink: Sink) -> Result<(), Error> {
    let (progress, meter) = (&Progress::default(), &Meter::default());
    let is_blank = |line: &&[u8]| line.trim_ascii().first().is_none_or(|first| *first == b'#');
    let line = start.line + head.split(|byte| *byte == b'\n').take_while(is_blank).count() as u64;
    let mut top = TopLevel { start, yaml: !json, line, progress, meter, expanded_bytes: 0, sink };
    let outcome = match (input, json) {
        (Input::Text(text), true) => read_json(&mut text.as_bytes(), &mut top),
        (Input::Stream(input), true) => read_json(input, &mut top),
        (input, false) => read_yaml(input, &mut top),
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

/// The line within the document, or 0, and the problem.
type Failure = (u64, Problem);

/// Reads one value after another, as `jq '.items[]'` prints them.
fn read_json(input: &mut dyn Read, top: &mut TopLevel) -> Result<(), Failure> {
    let mut input =
        Metered { input: BufReader::new(input), progress: top.progress, meter: top.meter };
    let mut parser = serde_json::Deserializer::from_reader(&mut input);
    while parser.end().is_err() {
        top.meter.reset();
        parser.deserialize_any(&mut *top).map_err(|error| {
            let words = error.to_string();
            let words = words.rsplit_once(" at line ").map_or(&*words, |(words, _)| words);
            let problem = match error.is_data() && words.starts_with("invalid type") {
                true => Problem::NotAnObject,
                false => Problem::Json(words.into()),
            };
            (error.line() as u64, problem)
        })?;
    }
    Ok(())
}

fn read_yaml(input: Input, top: &mut TopLevel) -> Result<(), Failure> {
    let (progress, meter) = (top.progress, top.meter);
    let outcome = match input {
        Input::Text(text) => {
            progress.bytes.set(text.len());
            serde_saphyr::with_deserializer_from_str_with_options(text, options(), |parser| {
                parser.deserialize_any(top)
            })
        }
        Input::Stream(input) => serde_saphyr::with_deserializer_from_reader_with_options(
            BufReader::new(Metered { input, progress, meter }),
            options(),
            |parser| parser.deserialize_any(top),
        ),
    };
    outcome.map_err(|error| (error.location().map_or(0, |it| it.line()), yaml_problem(&error)))
}

fn options() -> Options {
    // These would count a whole List. `Meter` counts each object instead.
    let budget = serde_saphyr::budget! {
        max_reader_input_bytes: None,
        max_events: usize::MAX,
        max_nodes: usize::MAX,
        max_total_scalar_bytes: usize::MAX,
        max_merge_keys: usize::MAX,
        max_aliases: ALIASED_VALUES,
        max_depth: DEPTH + 2,
        enforce_alias_anchor_ratio: false,
    };
    serde_saphyr::options! {
        budget: budget,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: ALIASED_VALUES },
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        legacy_octal_numbers: true,
        emit_comments: false,
        with_snippet: false,
    }
}

fn yaml_problem(error: &YamlError) -> Problem {
    let invalid = |words: &str| Problem::Yaml(words.into());
    match error.without_snippet() {
        YamlError::AliasError { error, .. } => yaml_problem(error),
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. } => Problem::TooDeep,
        YamlError::ExternalMessage { msg, .. } if msg.contains("recursion") => Problem::TooDeep,
        YamlError::ExternalMessage { msg, .. } if msg.starts_with("unexpected character") => {
            invalid("a value cannot start with this character; quote it")
        }
        YamlError::ExternalMessage { msg, .. } | YamlError::Message { msg, .. } => invalid(msg),
        YamlError::Budget { .. }
        | YamlError::AliasReplayLimitExceeded { .. }
        | YamlError::AliasExpansionLimitExceeded { .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => Problem::Aliases,
        YamlError::NonFiniteFloat { value, location } => {
            Problem::Overflow { column: location.column(), length: value.len() }
        }
        YamlError::SerdeInvalidType { .. } => Problem::NotAnObject,
        YamlError::InvalidUtf8Input => Problem::Encoding,
        YamlError::IOError { cause } => Problem::Io(cause.kind().into()),
        YamlError::UnknownAnchor { .. } => invalid("an alias names no anchor in this document"),
        YamlError::RecursiveReferencesRequireWeakTypes { .. } => {
            invalid("an alias is in its anchor")
        }
        YamlError::MergeValueNotMapOrSeqOfMaps { .. } => invalid("`<<` needs a mapping"),
        YamlError::Eof { .. } => invalid("the document ends too early"),
        _ => invalid("this value does not fit its tag or its place"),
    }
}

/// Counts what a parser reads, and stops it within an object that is too large.
struct Metered<'a, R> {
    input: R,
    progress: &'a Progress,
    meter: &'a Meter,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Progress { bytes, passed_on, .. } = self.progress;
        if bytes.get() - passed_on.get() > OBJECT_BYTES {
            return Err(io::Error::other(
                self.meter.refuse::<serde_json::Error>(Problem::TooLarge),
            ));
        }
        let count = self.input.read(buffer)?;
        bytes.update(|sum| sum + count);
        self.progress.line_breaks.update(|sum| sum + line_breaks(&buffer[..count]));
        Ok(count)
    }
}
