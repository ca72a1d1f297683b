//! Go's regular expressions, run by Rust's engine.

use std::{fmt, iter::Peekable, str::Chars, sync::OnceLock};

use regex::Regex;
use regex_syntax::ast::{self, Ast, ErrorKind, RepetitionKind, RepetitionRange};
use serde::Deserialize;

/// Compiled on first use: a large CRD has hundreds, and a comparison runs none.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// `None` if the pattern uses syntax that only Go has.
    pub(crate) fn matches(&self, text: &str) -> Option<bool> {
        let compiled = self.compiled.get_or_init(|| Regex::new(&translate(&self.source)).ok());
        Some(compiled.as_ref()?.is_match(text))
    }
}

/// Whether a CRD can have this `pattern`, as far as can be told here.
pub fn is_pattern(source: &str) -> bool {
    Pattern::from(source.to_owned()).matches("").is_some()
}

/// Whether Go surely refuses this pattern.
pub(crate) fn is_refused_pattern(source: &str) -> bool {
    use ErrorKind::*;
    // Rust lacks these escapes, and nothing is known of what follows them.
    if [r"\Q", r"\C"].iter().any(|escape| source.contains(escape)) {
        return false;
    }
    // Go lacks this one. The split keeps an escaped backslash from being taken for its start.
    if source.split(r"\\").any(|part| part.contains(r"\u")) {
        return true;
    }
    let mut parser = ast::parse::ParserBuilder::new().octal(source.contains(r"\0")).build();
    match parser.parse(&translate(source)) {
        Ok(tree) => ast::visit(&tree, GoRepetitions).is_err(),
        Err(error) => matches!(
            error.kind(),
            UnsupportedLookAround
                | UnsupportedBackreference
                | GroupUnclosed
                | GroupUnopened
                | ClassUnclosed
                | ClassRangeInvalid
                | RepetitionMissing
                | RepetitionCountInvalid
                | EscapeUnexpectedEof
                | EscapeUnrecognized
                | FlagUnrecognized
        ),
    }
}

/// Fails on the repetitions that Rust takes and Go does not: over 1,000 times, or of another one.
struct GoRepetitions;

impl ast::Visitor for GoRepetitions {
    type Output = ();
    type Err = ();

    fn finish(self) -> Result<(), ()> {
        Ok(())
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), ()> {
        use RepetitionRange::{AtLeast, Bounded, Exactly};
        let Ast::Repetition(repetition) = node else { return Ok(()) };
        match repetition.op.kind {
            RepetitionKind::Range(Exactly(1001..) | AtLeast(1001..) | Bounded(_, 1001..)) => {
                Err(())
            }
            _ if matches!(*repetition.ast, Ast::Repetition(_)) => Err(()),
            _ => Ok(()),
        }
    }
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

/// In Go, `\d` and its kin are ASCII, a stray `{` is a letter, and classes have no set operations.
fn translate(source: &str) -> String {
    let (mut out, mut rest) = (String::new(), source.chars().peekable());
    while let Some(c) = rest.next() {
        match c {
            '\\' => escape(&mut rest, &mut out),
            '[' => class(&mut rest, &mut out),
            '{' if !is_repetition(rest.clone()) => out.push_str(r"\{"),
            _ => out.push(c),
        }
    }
    out
}

fn is_repetition(rest: Peekable<Chars>) -> bool {
    let inside: String = rest.clone().take_while(|c| c.is_ascii_digit() || *c == ',').collect();
    inside.starts_with(|c: char| c.is_ascii_digit()) && rest.clone().nth(inside.len()) == Some('}')
}

fn escape(rest: &mut Peekable<Chars>, out: &mut String) {
    match rest.next() {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[[:word:]]"),
        Some('W') => out.push_str("[[:^word:]]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some(c @ ('b' | 'B')) => out.push_str(&format!(r"(?-u:\{c})")),
        Some(c @ ('<' | '>')) => out.push(c),
        Some(c @ ('p' | 'P' | 'x')) if rest.peek() == Some(&'{') => {
            out.extend(['\\', c].into_iter().chain(rest.take_while(|c| *c != '}')).chain(['}']));
        }
        other => out.extend(['\\'].into_iter().chain(other)),
    }
}

fn class(rest: &mut Peekable<Chars>, out: &mut String) {
    out.push('[');
    out.extend(rest.next_if_eq(&'^'));
    let mut first = true;
    while let Some(c) = rest.next_if(|c| first || *c != ']') {
        first = false;
        let is_set = c == '\\' && rest.peek().is_some_and(|c| "dDwWsSpP".contains(*c));
        if c == '[' && rest.peek() == Some(&':') {
            out.extend(['['].into_iter().chain(rest.take_while(|c| *c != ']')).chain([']']));
            continue;
        }
        member(c, rest, out);
        let mut ahead = rest.clone();
        if let (false, Some('-'), Some(end)) = (is_set, ahead.next(), ahead.next())
            && end != ']'
        {
            *rest = ahead;
            out.push('-');
            member(end, rest, out);
        }
    }
    out.extend(rest.next());
}

fn member(c: char, rest: &mut Peekable<Chars>, out: &mut String) {
    match c {
        '\\' => escape(rest, out),
        _ => out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4]))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, text, expected) in [
            (r"^\d+$", "٣", Some(false)),
            (r"^\w+$", "é", Some(false)),
            (r"^[\w-.]+$", "a-b.c", Some(true)),
            (r"^[a-z[]+$", "a[", Some(true)),
            (r"^[]a]+$", "]a", Some(true)),
            (r"^[a&&b]+$", "&", Some(true)),
            (r"^[+--]$", ",", Some(true)),
            (r"^[[:alpha:]-]+$", "a-", Some(true)),
            (r"^{{.*}}$", "{{x}}", Some(true)),
            (r"^a{2,3}$", "aaaa", Some(false)),
            (r"^\<\p{Greek}\>$", "<α>", Some(true)),
            (r"b", "abc", Some(true)),
            (r"\Qa.b\E", "a.b", None),
        ] {
            assert_eq!(Pattern::from(pattern.to_owned()).matches(text), expected, "{pattern}");
        }
    }

    #[test]
    fn go_has_no_unicode_escape() {
        for (pattern, refused) in [
            (r"\u0041", true),
            (r"[\u0041-\u005a]", true),
            (r"\u{41}", true),
            (r"\\\u0041", true),
            (r"\\u0041", false),
            (r"\Q\u0041\E", false),
        ] {
            assert_eq!(is_refused_pattern(pattern), refused, "{pattern}");
        }
    }
}
