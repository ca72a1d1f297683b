//! A YAML document as a flat run of tokens, with its aliases and merge keys written out.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use granit_parser::{ErrorKind, Event, ScanError, Span};

use crate::{
    error::Problem,
    limits::{ALIASED_VALUES, OBJECT_BYTES, OBJECT_VALUES},
    scalar::{self, Scalar},
};

#[derive(Clone)]
pub(crate) enum Token {
    Scalar(Scalar),
    Sequence,
    Mapping,
    /// Of a sequence, a mapping or the input.
    End,
}

pub(crate) type Events<'a, 'text> =
    &'a mut dyn Iterator<Item = Result<(Event<'text>, Span), ScanError>>;

pub(crate) struct Tokens<'a, 'text> {
    events: Events<'a, 'text>,
    /// Where the parser's last event or error is, from 1.
    pub(crate) line: u64,
    ahead: VecDeque<Token>,
    depth: usize,
    anchors: Anchors,
}

/// The tokens of every node that has an anchor.
#[derive(Default)]
struct Anchors {
    tape: Vec<Token>,
    bytes: usize,
    /// The anchors whose node has yet to end, each with its depth and its start on the tape.
    open: Vec<(usize, usize, usize)>,
    closed: HashMap<usize, Range<usize>>,
    replayed: usize,
}

impl<'a, 'text> Tokens<'a, 'text> {
    pub(crate) fn new(events: Events<'a, 'text>) -> Self {
        Self { events, line: 1, ahead: VecDeque::new(), depth: 0, anchors: Anchors::default() }
    }

    pub(crate) fn peek(&mut self) -> Result<&Token, Problem> {
        while self.ahead.is_empty() {
            self.fetch()?;
        }
        Ok(&self.ahead[0])
    }

    pub(crate) fn take(&mut self) -> Result<Token, Problem> {
        self.peek()?;
        Ok(self.ahead.pop_front().unwrap_or(Token::End))
    }

    /// Replaces the `<<` that comes next, and its value, by the entries that they stand for.
    ///
    /// As for kubectl, those replace the keys before them, and the first of several mappings wins.
    pub(crate) fn merge(&mut self) -> Result<(), Problem> {
        self.take()?;
        let mut mappings = Vec::new();
        if matches!(self.peek()?, Token::Sequence) {
            self.take()?;
            while !matches!(self.peek()?, Token::End) {
                mappings.push(self.entries()?);
            }
            self.take()?;
        } else {
            mappings.push(self.entries()?);
        }
        let backwards = mappings.into_iter().flat_map(|entries| entries.into_iter().rev());
        backwards.for_each(|token| self.ahead.push_front(token));
        Ok(())
    }

    /// The tokens inside the mapping that comes next.
    fn entries(&mut self) -> Result<Vec<Token>, Problem> {
        if !matches!(self.take()?, Token::Mapping) {
            return Err(Problem::Yaml("`<<` needs a mapping".into()));
        }
        let (mut entries, mut depth) = (Vec::new(), 0);
        while entries.len() <= 2 * OBJECT_VALUES {
            let token = self.take()?;
            match token {
                Token::End if depth == 0 => return Ok(entries),
                Token::End => depth -= 1,
                Token::Sequence | Token::Mapping => depth += 1,
                Token::Scalar(_) => {}
            }
            entries.push(token);
        }
        Err(Problem::TooLarge)
    }

    fn fetch(&mut self) -> Result<(), Problem> {
        let Some(next) = self.events.next() else {
            self.ahead.push_back(Token::End);
            return Ok(());
        };
        let marker = next.as_ref().map_or_else(ScanError::marker, |(_, span)| &span.start);
        self.line = marker.line() as u64;
        let (token, anchor) = match next.map_err(|error| syntax_problem(error.kind()))?.0 {
            Event::Scalar(text, style, anchor, tag) => {
                (Token::Scalar(scalar::resolve(&text, style, tag.as_deref())?), anchor)
            }
            Event::SequenceStart(_, anchor, _) => (Token::Sequence, anchor),
            Event::MappingStart(_, anchor, _) => (Token::Mapping, anchor),
            Event::SequenceEnd | Event::MappingEnd => (Token::End, 0),
            Event::Alias(anchor) => {
                return self.anchors.replay(anchor)?.into_iter().try_for_each(|it| self.emit(it));
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.anchors.open.push((anchor, self.depth, self.anchors.tape.len()));
        }
        self.emit(token)
    }

    fn emit(&mut self, token: Token) -> Result<(), Problem> {
        match token {
            Token::Sequence | Token::Mapping => self.depth += 1,
            Token::End => self.depth -= 1,
            Token::Scalar(_) => {}
        }
        self.anchors.record(&token, self.depth)?;
        self.ahead.push_back(token);
        Ok(())
    }
}

impl Anchors {
    fn record(&mut self, token: &Token, depth: usize) -> Result<(), Problem> {
        if self.open.is_empty() {
            return Ok(());
        }
        self.tape.push(token.clone());
        if let Token::Scalar(Scalar::Text(text)) = token {
            self.bytes += text.len();
        }
        if let Some((anchor, _, start)) = self.open.pop_if(|(_, opened_at, _)| *opened_at == depth)
        {
            self.closed.insert(anchor, start..self.tape.len());
        }
        let fits = self.tape.len() <= 2 * OBJECT_VALUES && self.bytes <= OBJECT_BYTES;
        fits.then_some(()).ok_or(Problem::Aliases)
    }

    fn replay(&mut self, anchor: usize) -> Result<Vec<Token>, Problem> {
        let within = || Problem::Yaml("an alias is in its anchor".into());
        let tokens = &self.tape[self.closed.get(&anchor).ok_or_else(within)?.clone()];
        self.replayed += tokens.iter().filter(|token| !matches!(token, Token::End)).count();
        (self.replayed <= ALIASED_VALUES).then(|| tokens.to_vec()).ok_or(Problem::Aliases)
    }
}

fn syntax_problem(kind: &ErrorKind) -> Problem {
    Problem::Yaml(match kind {
        ErrorKind::RecursionLimitExceeded => return Problem::TooDeep,
        ErrorKind::UnknownAnchor => "an alias names no anchor in this document".into(),
        // The parser's own words would repeat the character.
        ErrorKind::UnexpectedCharacter { .. } => {
            "a value cannot start with this character; quote it".into()
        }
        other => other.to_string(),
    })
}
