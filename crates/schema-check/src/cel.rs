//! The rules in `x-kubernetes-validations`, and parsing them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::OnceLock,
};

use kube_cel::cel::{IdedExpr, parser::Parser};
use serde::Deserialize;

/// The library recurses for each operator, and with large frames for each bracket or condition.
const OPERATORS: usize = 1000;
const CONDITIONS: usize = 64;
const NESTING: usize = 24;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CelRule {
    pub(crate) rule: String,
    pub(crate) message: Option<String>,
    pub(crate) message_expression: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) field_path: Option<String>,
    pub(crate) optional_old_self: Option<bool>,
    #[serde(skip)]
    program: OnceLock<Result<Program, CompileError>>,
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(crate) expression: IdedExpr,
    /// Whether it uses `oldSelf`.
    pub(crate) is_transition: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum CompileError {
    /// The API server refuses it. Completes "because ...".
    Invalid(String),
    /// The API server may take it. Completes "because of ...".
    Unknown(String),
}

/// Rules that differ only in their message or their indentation refuse the same values.
impl PartialEq for CelRule {
    fn eq(&self, other: &Self) -> bool {
        self.rule.lines().map(str::trim).eq(other.rule.lines().map(str::trim))
            && self.takes_optional() == other.takes_optional()
    }
}

impl CelRule {
    /// The rule on one line.
    pub(crate) fn text(&self) -> String {
        self.rule.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn takes_optional(&self) -> bool {
        self.optional_old_self == Some(true)
    }

    /// Parsed on first use, which is slow.
    pub(crate) fn program(&self) -> &Result<Program, CompileError> {
        self.program.get_or_init(|| parse(&self.rule))
    }
}

pub(crate) fn parse(source: &str) -> Result<Program, CompileError> {
    let parse = || Parser::new().enable_optional_syntax(true).parse(source);
    let parsed = if is_too_deep(source) { None } else { unless_it_panics(parse) };
    // The library cannot decode some literals that are valid, such as a quote in triple quotes.
    let is_literal = |it: &str| it.contains("string literal") || it.contains("bytes literal");
    match parsed {
        Some(Ok(expression)) => {
            let is_transition = expression.references().has_variable("oldSelf");
            Ok(Program { expression, is_transition })
        }
        Some(Err(failure)) if !failure.errors.iter().all(|error| is_literal(&error.msg)) => {
            Err(CompileError::Invalid("its syntax is wrong".into()))
        }
        _ => Err(CompileError::Unknown("its syntax".into())),
    }
}

fn is_too_deep(source: &str) -> bool {
    let count = |marks: &str| source.matches(|c| marks.contains(c)).count();
    let mut depths = source.chars().scan(0_usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(")]}".contains(c).into());
        Some(*depth)
    });
    count(".[+-*/%<>=") > OPERATORS
        || count("?").min(count(":")) > CONDITIONS
        || depths.any(|depth| depth > NESTING)
}

/// The library panics on some syntax that it has yet to implement.
pub(crate) fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
