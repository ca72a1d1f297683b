//! Reading one document as YAML.
//!
//! The parser's events are used directly. A general YAML library settles the type of a scalar by
//! its own rules, and does not pass on the text from which kubectl's could be applied.

use std::{
    io::{BufRead, BufReader, Read},
    iter,
};

use granit_parser::{ErrorKind, Parser};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor, value::Error};

use crate::{
    error::{Failure, Problem},
    list::TopLevel,
    meter::Meter,
    scalar::Scalar,
    split::PIECE_BYTES,
    tokens::{Events, Token, Tokens},
};

/// Reads a document that is at hand as a whole. The parser is faster on that.
pub(crate) fn read(text: &str, top: &mut TopLevel) -> Result<(), Failure> {
    top.meter.bytes_read.set(text.len());
    read_events(&mut Parser::new_from_str(text), top)
}

pub(crate) fn stream(input: &mut dyn Read, top: &mut TopLevel) -> Result<(), Failure> {
    let (mut input, meter) = (BufReader::new(input), top.meter);
    let (mut piece, mut served) = (String::new(), 0);
    let characters = iter::from_fn(|| {
        if served == piece.len() {
            match next_piece(&mut input, meter).map_err(|it| meter.refuse::<Error>(it)) {
                Ok(next) => (piece, served) = (next, 0),
                Err(error) => return Some(Err(ErrorKind::Custom(error.to_string()))),
            }
        }
        piece[served..].chars().next().inspect(|c| served += c.len_utf8()).map(Ok)
    });
    read_events(&mut Parser::new_from_fallible_iter(characters), top)
}

fn read_events(events: Events, top: &mut TopLevel) -> Result<(), Failure> {
    let mut reader = Reader { tokens: Tokens::new(events), meter: top.meter };
    reader.document(top).map_err(|_| match top.meter.problem.take() {
        Some(Problem::Encoding) => (top.meter.line_breaks.get() + 1, Problem::Encoding),
        // What is not ours is serde's complaint of a value where an object must be.
        problem => (reader.tokens.line, problem.unwrap_or(Problem::NotAnObject)),
    })
}

/// A line, or a part of a long one that ends between two characters.
fn next_piece(input: &mut impl BufRead, meter: &Meter) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    input.take(PIECE_BYTES).read_until(b'\n', &mut bytes)?;
    let is_cut = |bytes: &[u8]| str::from_utf8(bytes).is_err_and(|it| it.error_len().is_none());
    while is_cut(&bytes) && input.take(1).read_to_end(&mut bytes)? == 1 {}
    let piece = String::from_utf8(bytes).map_err(|_| Problem::Encoding)?;
    meter.count(piece.as_bytes())?;
    Ok(piece)
}

struct Reader<'a, 'text> {
    tokens: Tokens<'a, 'text>,
    meter: &'a Meter,
}

impl Reader<'_, '_> {
    fn document(&mut self, top: &mut TopLevel) -> Result<(), Error> {
        while !self.is_at_end()? {
            self.deserialize_any(&mut *top)?;
        }
        Ok(())
    }

    /// Takes an end, and nothing else.
    fn is_at_end(&mut self) -> Result<bool, Error> {
        let ends = matches!(self.tokens.peek().map_err(|it| self.meter.refuse(it))?, Token::End);
        self.meter.next_line.set(Some(self.tokens.line));
        Ok(ends && self.tokens.take().is_ok())
    }
}

impl<'de> Deserializer<'de> for &mut Reader<'_, '_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.tokens.take().map_err(|problem| self.meter.refuse(problem))? {
            Token::Scalar(Scalar::Null) => visitor.visit_unit(),
            Token::Scalar(Scalar::Bool(value)) => visitor.visit_bool(value),
            Token::Scalar(Scalar::Integer(value)) => visitor.visit_i64(value),
            Token::Scalar(Scalar::Float(value)) => visitor.visit_f64(value),
            Token::Scalar(Scalar::Text(text)) => visitor.visit_str(&text),
            Token::Scalar(Scalar::Merge) => visitor.visit_str("<<"),
            Token::Sequence => visitor.visit_seq(self),
            Token::Mapping => visitor.visit_map(self),
            Token::End => Err(de::Error::custom("a value is missing")),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Reader<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.is_at_end()? { Ok(None) } else { seed.deserialize(self).map(Some) }
    }
}

impl<'de> MapAccess<'de> for Reader<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let refuse = |problem| self.meter.refuse(problem);
        while matches!(self.tokens.peek().map_err(refuse)?, Token::Scalar(Scalar::Merge)) {
            self.tokens.merge().map_err(refuse)?;
        }
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }
}
