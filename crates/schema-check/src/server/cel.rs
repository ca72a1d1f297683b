//! Evaluating the rules in `x-kubernetes-validations`.

use std::{cell::RefCell, collections::HashMap, sync::Arc};

use kube_cel::{
    KubeCelExt,
    cel::{
        self, Context, ExecutionError, FunctionContext, extractors::This, objects::OptionalValue,
    },
};
use serde_json::Value;

use super::{OldValue, Violation, cel_value::typed};
use crate::{
    cel::{CelRule, Program, unless_it_panics},
    pattern::Pattern,
    schema::Schema,
};

/// Patterns may come from objects, so their cache needs a bound.
const CACHED_PATTERNS: usize = 256;

thread_local! {
    static FUNCTIONS: Context<'static> = {
        let mut context = Context::default().with_all();
        context.add_function("size", size);
        context.add_function("matches", matches);
        context
    };
    static PATTERNS: RefCell<HashMap<Arc<String>, Pattern>> = RefCell::default();
}

/// The rules of `schema` that `value` breaks, or may break.
pub(super) fn violations(schema: &Schema, value: &Value, old: OldValue) -> Vec<Violation> {
    if schema.rules.is_empty() {
        return Vec::new();
    }
    FUNCTIONS.with(|functions| {
        let mut scope = functions.new_inner_scope();
        scope.add_variable_from_value("self", typed(Some(schema), value));
        let old_self = old.value().filter(|it| !it.is_null()).map(|it| typed(Some(schema), it));
        let is_unchanged = || old.is_unchanged(schema, value);
        let violation = |rule| evaluate(rule, &scope, old_self.as_ref(), is_unchanged);
        schema.rules.iter().filter_map(violation).collect()
    })
}

/// `messageExpression` is never run: it can quote values.
fn demand(rule: &CelRule) -> String {
    let message = rule.message.as_ref().map(|it| format!(" ({})", it.trim()));
    format!("must satisfy `{}`{}", rule.text(), message.unwrap_or_default())
}

fn evaluate(
    rule: &CelRule,
    scope: &Context,
    old_self: Option<&cel::Value>,
    is_unchanged: impl Fn() -> bool,
) -> Option<Violation> {
    let unknown = || Violation::unless(None, || demand(rule));
    let Ok(Program { expression, is_transition }) = rule.program() else { return unknown() };
    let mut scope = scope.new_inner_scope();
    match old_self.cloned() {
        _ if !is_transition => {}
        old if rule.takes_optional() => {
            let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
            scope.add_variable_from_value("oldSelf", cel::Value::Opaque(Arc::new(optional)));
        }
        Some(old) => scope.add_variable_from_value("oldSelf", old),
        None => return None,
    }
    match unless_it_panics(|| scope.resolve(expression)) {
        Some(Ok(cel::Value::Bool(true))) => None,
        Some(Ok(cel::Value::Bool(false))) if !is_transition && is_unchanged() => None,
        Some(Ok(cel::Value::Bool(false))) => Some(Violation::new(demand(rule))),
        Some(Err(ExecutionError::NoSuchKey(_))) => {
            Some(Violation::new(format!("lacks a field that the rule `{}` reads", rule.text())))
        }
        _ => unknown(),
    }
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
