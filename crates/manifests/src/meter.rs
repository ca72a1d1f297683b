//! How far the reading of one document has come, and what it has used of the limits.

use std::cell::Cell;

use serde::de;

use crate::{
    error::Problem,
    limits::{OBJECT_BYTES, OBJECT_VALUES},
};

/// Shared by a parser's input and by the visitors that build the values.
#[derive(Default)]
pub(crate) struct Meter {
    pub(crate) line_breaks: Cell<u64>,
    /// The line of the next value, from 1. Only YAML's parser, which reads ahead, reports it.
    pub(crate) next_line: Cell<Option<u64>>,
    pub(crate) bytes_read: Cell<usize>,
    /// `bytes_read` when the last object was passed on.
    pub(crate) passed_on: Cell<usize>,
    /// The values of the object that is being built, and the bytes of its text.
    pub(crate) object: Cell<(usize, usize)>,
    /// serde's errors are text, so the reason for a refusal waits here.
    pub(crate) problem: Cell<Option<Problem>>,
}

impl Meter {
    pub(crate) fn refuse<E: de::Error>(&self, problem: Problem) -> E {
        let error = E::custom(&problem);
        self.problem.set(self.problem.take().or(Some(problem)));
        error
    }

    /// Counts input. Fails within an object that is too large.
    pub(crate) fn count(&self, read: &[u8]) -> Result<(), Problem> {
        self.bytes_read.update(|sum| sum + read.len());
        self.line_breaks.update(|sum| sum + read.iter().filter(|it| **it == b'\n').count() as u64);
        let fits = self.bytes_read.get() - self.passed_on.get() <= OBJECT_BYTES;
        fits.then_some(()).ok_or(Problem::TooLarge)
    }

    /// Counts what is added to the object, which aliases can make more than the input.
    pub(crate) fn charge<E: de::Error>(&self, values: usize, bytes: usize) -> Result<(), E> {
        let (values, bytes) = (self.object.get().0 + values, self.object.get().1 + bytes);
        self.object.set((values, bytes));
        let fits = values <= OBJECT_VALUES && bytes <= OBJECT_BYTES;
        if fits { Ok(()) } else { Err(self.refuse(Problem::TooLarge)) }
    }

    /// How many lines of the document lie before the next value.
    pub(crate) fn lines_before(&self) -> u64 {
        self.next_line.get().map_or(self.line_breaks.get(), |line| line.saturating_sub(1))
    }

    /// Whether no object has been passed on yet.
    pub(crate) fn is_in_first(&self) -> bool {
        self.passed_on.get() == 0
    }
}
