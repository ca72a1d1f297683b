//! What is known of an expression before it runs, and how that follows from its parts.

use kube_cel::cel::common::ast::LiteralValue;

use super::types::{self, Type};
use crate::{cel::CompileError, schema::Schema};

pub(super) const NEW_LIST: u64 = 10;
pub(super) const NEW_MAP: u64 = 30;

pub(super) type Outcome<'a> = Result<Term<'a>, CompileError>;

pub(super) fn invalid<T>(why: String) -> Result<T, CompileError> {
    Err(CompileError::Invalid(why))
}

#[derive(Clone)]
pub(super) struct Term<'a> {
    pub(super) kind: Type<'a>,
    pub(super) cost: u64,
    /// Its most bytes, items or entries.
    pub(super) size: Option<u64>,
    /// The same of each item, for a list or map that the rule makes.
    pub(super) item_size: Option<u64>,
    /// The value of a literal integer, or the length of a literal string.
    pub(super) constant: Option<u64>,
    pub(super) source: Source<'a>,
}

/// Where the API server looks up the size of a value.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// The rule computes it. The server takes any part of such a value to be as large as `self`.
    Computed,
    Schema(&'a Schema),
    /// The server counts a map's keys as empty.
    Key,
    Nowhere,
}

impl<'a> Term<'a> {
    pub(super) fn new(kind: Type<'a>, cost: u64, source: Source<'a>) -> Self {
        let size = match source {
            Source::Schema(schema) => Some(types::size(schema)),
            Source::Key => Some(0),
            Source::Computed | Source::Nowhere => kind.has_fixed_size().then_some(1),
        };
        Self { kind, cost, size, item_size: None, constant: None, source }
    }

    pub(super) fn computed(kind: Type<'a>, cost: u64, size: Option<u64>) -> Self {
        let term = Self::new(kind, cost, Source::Computed);
        Self { size: size.or(term.size), ..term }
    }

    pub(super) fn most(&self) -> u64 {
        self.size.unwrap_or(u64::MAX)
    }

    pub(super) fn most_in_item(&self) -> u64 {
        let Source::Schema(list) = self.source else { return u64::MAX };
        list.items.as_deref().map_or(u64::MAX, types::size)
    }
}

pub(super) fn sum(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

pub(super) fn literal<'a>(value: &LiteralValue) -> Term<'a> {
    let length = |text: &str| Some(text.chars().count() as u64);
    let (name, size, constant) = match value {
        LiteralValue::String(text) => ("string", length(text), length(text)),
        LiteralValue::Bytes(bytes) => ("bytes", Some(bytes.len() as u64), None),
        LiteralValue::Int(value) => ("int", None, Some(**value as u64)),
        LiteralValue::UInt(_) => ("uint", None, None),
        LiteralValue::Double(_) => ("double", None, None),
        LiteralValue::Boolean(_) => ("bool", None, None),
        LiteralValue::Null => ("null", Some(1), None),
    };
    Term { constant, ..Term::computed(Type::Named(name), 0, size) }
}

pub(super) fn collection<'a>(kind: Type<'a>, cost: u64, items: &[Term<'a>]) -> Term<'a> {
    let cost = sum(items.iter().map(|it| it.cost).chain([cost]));
    let item_size = Some(items.iter().map(Term::most).max().unwrap_or_default());
    Term { item_size, ..Term::computed(kind, cost, Some(items.len() as u64)) }
}

pub(super) fn common_type<'a>(items: &[Term<'a>]) -> Result<Type<'a>, CompileError> {
    items.iter().try_fold(Type::Open, |kind, item| {
        let mixed = || CompileError::Invalid(format!("a literal mixes {kind} and {}", item.kind));
        kind.join(&item.kind).ok_or_else(mixed)
    })
}

pub(super) fn optional(kind: Type) -> Type {
    if matches!(kind, Type::Optional(_)) { kind } else { Type::Optional(kind.into()) }
}

/// The types of the indices or keys, and of the items or values.
pub(super) fn entry_types<'a>(whole: &Type<'a>) -> Option<(Type<'a>, Type<'a>)> {
    match whole {
        Type::List(item) => Some((Type::INT, (**item).clone())),
        Type::Map(key, value) => Some(((**key).clone(), (**value).clone())),
        Type::Dyn | Type::Open => Some((Type::Dyn, Type::Dyn)),
        _ => None,
    }
}

pub(super) fn field_type<'a>(whole: &Type<'a>, name: &str) -> Result<Type<'a>, CompileError> {
    match whole {
        Type::Optional(inner) => field_type(inner, name).map(optional),
        Type::Map(_, value) => Ok((**value).clone()),
        Type::Dyn | Type::Open => Ok(Type::Dyn),
        // A reserved word, such as `namespace`, also passes as it is.
        Type::Object(schema) => {
            let kind =
                types::field(schema, name).or(schema.properties.get(name)).and_then(Type::of);
            kind.map_or_else(
                || invalid(format!("the schema has no typed field `{name}` there")),
                Ok,
            )
        }
        other => invalid(format!("{other} has no field `{name}`")),
    }
}
