//! Cutting a stream into documents at `---`, before any parser sees it, as kubectl does.

use std::io::{self, BufRead, Read};

/// A line is taken in pieces, because minified JSON is all one line.
pub(crate) const PIECE_BYTES: u64 = 64 * 1024;

/// Reads as one document. After its end, [`Self::advance`] moves to the next.
pub(crate) struct Documents<R> {
    input: R,
    piece: Vec<u8>,
    served: usize,
    /// The line of `piece`.
    line: u64,
    /// `piece` belongs to the next document.
    at_boundary: bool,
    exhausted: bool,
}

impl<R: BufRead> Documents<R> {
    pub(crate) fn new(input: R) -> Self {
        Self { input, piece: Vec::new(), served: 0, line: 1, at_boundary: true, exhausted: false }
    }

    /// The line on which the next document begins, if there is one.
    pub(crate) fn advance(&mut self) -> Option<u64> {
        self.at_boundary = false;
        (!self.exhausted).then_some(self.line)
    }

    fn fetch(&mut self) -> io::Result<()> {
        let new_line = self.piece.last().is_none_or(|last| *last == b'\n');
        self.line += u64::from(new_line && !self.piece.is_empty());
        self.piece.clear();
        self.served = 0;
        self.exhausted =
            (&mut self.input).take(PIECE_BYTES).read_until(b'\n', &mut self.piece)? == 0;
        if new_line {
            // Files that were joined with `cat` have a byte-order mark each.
            if self.piece.starts_with("\u{feff}".as_bytes()) {
                self.piece.drain(..3);
            }
            self.at_boundary = self.blank_marker();
        }
        Ok(())
    }

    /// Replaces a leading `---` or `...`, so that what follows may also be JSON.
    fn blank_marker(&mut self) -> bool {
        let marked = (self.piece.starts_with(b"---") || self.piece.starts_with(b"..."))
            && self.piece.get(3).is_none_or(u8::is_ascii_whitespace);
        if marked {
            self.piece[..3].fill(b' ');
        } else if self.piece.starts_with(b"%YAML ") {
            self.piece[0] = b'#';
        }
        marked
    }
}

impl<R: BufRead> Read for Documents<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.served == self.piece.len() && !self.exhausted {
            self.fetch()?;
        }
        if self.at_boundary {
            return Ok(0);
        }
        let count = (&self.piece[self.served..]).read(buffer)?;
        self.served += count;
        Ok(count)
    }
}
