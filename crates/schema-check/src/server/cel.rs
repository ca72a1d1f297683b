//! The rules in `x-kubernetes-validations`.

use std::{
    cell::RefCell,
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
};

use kube_cel::{
    KubeCelExt,
    cel::{
        self, Context, ExecutionError, FunctionContext, IdedExpr, extractors::This,
        objects::OptionalValue, parser::Parser,
    },
};
use serde::Deserialize;
use serde_json::Value;

use super::{Before, Pattern, cel_value::typed, scalar::Fault};
use crate::schema::Schema;

/// Patterns may come from objects, so their cache needs a bound.
const CACHED_PATTERNS: usize = 256;

/// The library recurses for each operator, and with large frames for each bracket or condition.
const OPERATORS: usize = 1000;
const CONDITIONS: usize = 64;
const NESTING: usize = 24;

thread_local! {
    static FUNCTIONS: Context<'static> = {
        let mut context = Context::default().with_all();
        context.add_function("size", size);
        context.add_function("matches", matches);
        context
    };
    static PATTERNS: RefCell<HashMap<Arc<String>, Pattern>> = RefCell::default();
}

/// Parsed on first use, which is slow. `messageExpression` is never run: it can quote values.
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
    parsed: OnceLock<Option<Parsed>>,
}

#[derive(Debug)]
struct Parsed {
    expression: IdedExpr,
    is_transition: bool,
}

/// Rules that differ only in their message or their indentation refuse the same values.
impl PartialEq for CelRule {
    fn eq(&self, other: &Self) -> bool {
        self.rule.lines().map(str::trim).eq(other.rule.lines().map(str::trim))
            && self.takes_optional() == other.takes_optional()
    }
}

enum Verdict {
    Holds,
    Fails { is_transition: bool },
    MissingField,
    Unknown,
}

pub(super) fn faults(schema: &Schema, value: &Value, before: Before) -> Vec<Fault> {
    if schema.rules.is_empty() {
        return Vec::new();
    }
    FUNCTIONS.with(|functions| {
        let mut scope = functions.new_inner_scope();
        scope.add_variable_from_value("self", typed(Some(schema), value));
        let old = before.value().filter(|it| !it.is_null()).map(|it| typed(Some(schema), it));
        let fault = |rule: &CelRule| match rule.judge(&scope, old.as_ref()) {
            Verdict::Holds => None,
            Verdict::Fails { is_transition: false } if before.is_unchanged(schema, value) => None,
            Verdict::Fails { .. } => Some(Fault::new(rule.demand())),
            Verdict::MissingField => {
                Some(Fault::new(format!("lacks a field that the rule `{}` reads", rule.text())))
            }
            Verdict::Unknown => Some(Fault { reason: rule.demand(), unknown: true }),
        };
        schema.rules.iter().filter_map(fault).collect()
    })
}

impl CelRule {
    /// The rule on one line.
    pub(crate) fn text(&self) -> String {
        self.rule.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn demand(&self) -> String {
        let message = self.message.as_ref().map(|it| format!(" ({})", it.trim()));
        format!("must satisfy `{}`{}", self.text(), message.unwrap_or_default())
    }

    pub(crate) fn takes_optional(&self) -> bool {
        self.optional_old_self == Some(true)
    }

    fn parse(&self) -> Option<Parsed> {
        let expression = parse_cel(&self.rule).ok()?;
        Some(Parsed { is_transition: expression.references().has_variable("oldSelf"), expression })
    }

    fn judge(&self, scope: &Context, old: Option<&cel::Value>) -> Verdict {
        let Some(Parsed { expression, is_transition }) = self.parsed.get_or_init(|| self.parse())
        else {
            return Verdict::Unknown;
        };
        let mut scope = scope.new_inner_scope();
        match old.cloned() {
            _ if !is_transition => {}
            old if self.takes_optional() => {
                let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
                scope.add_variable_from_value("oldSelf", cel::Value::Opaque(Arc::new(optional)));
            }
            Some(old) => scope.add_variable_from_value("oldSelf", old),
            None => return Verdict::Holds,
        }
        match unless_it_panics(|| scope.resolve(expression)) {
            Some(Ok(cel::Value::Bool(true))) => Verdict::Holds,
            Some(Ok(cel::Value::Bool(false))) => Verdict::Fails { is_transition: *is_transition },
            Some(Err(ExecutionError::NoSuchKey(_))) => Verdict::MissingField,
            _ => Verdict::Unknown,
        }
    }
}

#[derive(Debug)]
pub(crate) enum Unparsed {
    Invalid,
    /// The API server may take it.
    Unsupported,
}

pub(crate) fn parse_cel(source: &str) -> Result<IdedExpr, Unparsed> {
    let parse = || Parser::new().enable_optional_syntax(true).parse(source);
    let parsed = if is_too_deep(source) { None } else { unless_it_panics(parse) };
    parsed.ok_or(Unparsed::Unsupported)?.map_err(|failure| {
        // The library cannot decode some literals that are valid, such as a quote in triple quotes.
        let is_literal = |it: &str| it.contains("string literal") || it.contains("bytes literal");
        let is_valid = failure.errors.iter().all(|error| is_literal(&error.msg));
        if is_valid { Unparsed::Unsupported } else { Unparsed::Invalid }
    })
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
fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// The library's own counts a string's bytes.
fn size(call: &FunctionContext, This(value): This<cel::Value>) -> Result<i64, ExecutionError> {
    match value {
        cel::Value::String(text) => Ok(text.chars().count() as i64),
        other => cel::functions::size(call, This(other)),
    }
}

/// The library's own compiles the pattern on every call, and as Rust reads it.
fn matches(
    call: &FunctionContext,
    This(text): This<Arc<String>>,
    pattern: Arc<String>,
) -> Result<bool, ExecutionError> {
    PATTERNS.with_borrow_mut(|cache| {
        if cache.len() > CACHED_PATTERNS {
            cache.clear();
        }
        let pattern = cache.entry(pattern).or_insert_with_key(|it| it.to_string().into());
        pattern.matches(&text).ok_or_else(|| call.error("unsupported pattern"))
    })
}
