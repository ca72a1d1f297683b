//! Reading one document as JSON.

use std::io::{self, BufRead, BufReader, Read};

use serde::Deserializer;

use crate::{
    error::{Failure, Problem},
    list::TopLevel,
    meter::Meter,
};

/// Reads one value after another, as `jq '.items[]'` prints them.
pub(crate) fn read(input: &mut dyn Read, top: &mut TopLevel) -> Result<(), Failure> {
    let meter = top.meter;
    let mut input = Metered { input: BufReader::new(input), meter };
    while input.skip_to_value().map_err(|error| (0, error.into()))? {
        meter.object.take();
        let lines_before = meter.line_breaks.get();
        let mut parser = serde_json::Deserializer::from_reader(&mut input);
        parser.deserialize_any(&mut *top).map_err(|error| {
            let words = error.to_string();
            let words = words.rsplit_once(" at line ").map_or(&*words, |(words, _)| words);
            let problem = match error.is_data() && words.starts_with("invalid type") {
                true => Problem::NotAnObject,
                false => Problem::Json(words.into()),
            };
            (lines_before + error.line() as u64, problem)
        })?;
    }
    Ok(())
}

/// Counts what the parser reads, and stops it within an object that is too large.
struct Metered<'a, R> {
    input: R,
    meter: &'a Meter,
}

impl<R: BufRead> Metered<'_, R> {
    /// Passes white space, and the comments that a YAML file may have between its objects.
    fn skip_to_value(&mut self) -> io::Result<bool> {
        let mut in_comment = false;
        while let Some(&byte) = self.input.fill_buf()?.first() {
            in_comment = byte == b'#' || (in_comment && byte != b'\n');
            if !in_comment && !byte.is_ascii_whitespace() {
                return Ok(true);
            }
            self.read_exact(&mut [0])?;
        }
        Ok(false)
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let refuse = |problem| io::Error::other(self.meter.refuse::<serde_json::Error>(problem));
        self.meter.count(&buffer[..count]).map_err(refuse)?;
        Ok(count)
    }
}
