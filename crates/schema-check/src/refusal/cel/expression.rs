//! Checking the types of an expression, and estimating its cost, in one walk.

use kube_cel::cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, MapExpr, operators},
};

use super::{
    cost, functions,
    term::*,
    types::{self, Type},
};
use crate::{cel::CompileError, pattern::is_refused_pattern, schema::Schema};

const TYPE_NAMES: &str = "bool bytes double int list map null_type optional_type string type uint";

/// The cost of one run.
pub(super) fn estimate<'a>(
    expression: &IdedExpr,
    schema: &'a Schema,
    old_is_optional: bool,
    wanted: &Type<'a>,
) -> Result<u64, CompileError> {
    let Some(kind) = Type::of(schema) else { return invalid("its value has no type".into()) };
    let old = if old_is_optional { Type::Optional(kind.clone().into()) } else { kind.clone() };
    let variable = |name: &str, kind| (name.into(), Term::new(kind, 0, Source::Schema(schema)));
    let variables = vec![variable("self", kind), variable("oldSelf", old)];
    let term = Walk { root: schema, variables }.term(expression)?;
    if term.kind.to_string() != wanted.to_string() {
        return invalid(format!("it gives {}, and must give {wanted}", term.kind));
    }
    Ok(term.cost)
}

#[derive(Clone)]
pub(super) struct Walk<'a> {
    root: &'a Schema,
    pub(super) variables: Vec<(String, Term<'a>)>,
}

impl<'a> Walk<'a> {
    pub(super) fn term(&self, expression: &IdedExpr) -> Outcome<'a> {
        match &expression.expr {
            Expr::Literal(value) => Ok(literal(value)),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(_) if self.is_qualified_type(expression) => self.variable("type"),
            Expr::Select(select) => {
                let operand = self.term(&select.operand)?;
                let field = self.select(&operand, &select.field)?;
                Ok(if select.test { Term::computed(Type::BOOL, operand.cost, None) } else { field })
            }
            Expr::Call(call) => self.call(call),
            Expr::List(list) if list.optional_indices.is_empty() => {
                self.list(&list.elements, false)
            }
            Expr::Map(map) => self.map(map),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            _ => Err(CompileError::Unknown("its literals".into())),
        }
    }

    pub(super) fn terms(&self, expressions: &[IdedExpr]) -> Result<Vec<Term<'a>>, CompileError> {
        expressions.iter().map(|it| self.term(it)).collect()
    }

    fn variable(&self, name: &str) -> Outcome<'a> {
        match self.variables.iter().rfind(|(own, _)| own == name) {
            Some((_, term)) => Ok(Term { cost: 1, constant: None, ..term.clone() }),
            None if TYPE_NAMES.split(' ').any(|it| it == name) => {
                Ok(Term::new(Type::Named("type"), 1, Source::Schema(self.root)))
            }
            None => invalid(format!("there is no variable `{name}`")),
        }
    }

    /// Such as `google.protobuf.Duration`.
    fn is_qualified_type(&self, expression: &IdedExpr) -> bool {
        match &expression.expr {
            Expr::Select(select) => self.is_qualified_type(&select.operand),
            Expr::Ident(name) => {
                ["google", "kubernetes", "net"].contains(&name.as_str())
                    && self.variable(name).is_err()
            }
            _ => false,
        }
    }

    pub(super) fn within(
        &self,
        whole: &Term<'a>,
        part: impl FnOnce(&'a Schema) -> Option<Source<'a>>,
    ) -> Source<'a> {
        match whole.source {
            Source::Computed => Source::Schema(self.root),
            Source::Schema(schema) => part(schema).unwrap_or(Source::Nowhere),
            Source::Key | Source::Nowhere => Source::Nowhere,
        }
    }

    pub(super) fn element(&self, whole: &Term<'a>) -> Source<'a> {
        self.within(whole, |it| it.items.as_deref().or(it.map_values()).map(Source::Schema))
    }

    fn select(&self, operand: &Term<'a>, name: &str) -> Outcome<'a> {
        let source = self.within(operand, |it| types::field(it, name).map(Source::Schema));
        let step = matches!(operand.kind, Type::Object(_) | Type::Map(..));
        Ok(Term::new(field_type(&operand.kind, name)?, sum([operand.cost, step.into()]), source))
    }

    fn index(&self, whole: &Term<'a>, key: &Term<'a>, is_optional: bool) -> Outcome<'a> {
        let (container, is_optional) = match &whole.kind {
            Type::Optional(inner) => (&**inner, true),
            other => (other, is_optional),
        };
        let Some((_, item)) = entry_types(container).filter(|(it, _)| it.join(&key.kind).is_some())
        else {
            return invalid(format!("{} cannot be indexed by {}", whole.kind, key.kind));
        };
        let cost = sum([whole.cost, key.cost, 1]);
        if is_optional {
            return Ok(Term::computed(Type::Optional(item.into()), cost, None));
        }
        let term = Term::new(item, cost, self.element(whole));
        Ok(Term { size: whole.item_size.or(term.size), ..term })
    }

    /// Only the arguments of `format` may mix types.
    fn list(&self, elements: &[IdedExpr], may_mix: bool) -> Outcome<'a> {
        let items = self.terms(elements)?;
        let kind = if may_mix { Type::Dyn } else { common_type(&items)? };
        Ok(collection(Type::List(kind.into()), NEW_LIST, &items))
    }

    fn map(&self, map: &MapExpr) -> Outcome<'a> {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for entry in &map.entries {
            match &entry.expr {
                EntryExpr::MapEntry(entry) if !entry.optional => {
                    keys.push(self.term(&entry.key)?);
                    values.push(self.term(&entry.value)?);
                }
                _ => return Err(CompileError::Unknown("its literals".into())),
            }
        }
        let kind = Type::Map(common_type(&keys)?.into(), common_type(&values)?.into());
        Ok(collection(kind, sum(keys.iter().map(|key| key.cost).chain([NEW_MAP])), &values))
    }

    fn call(&self, call: &CallExpr) -> Outcome<'a> {
        let (name, receiver) = self.callee(call);
        if let Some(outcome) = self.macro_call(&name, call) {
            return outcome;
        }
        if functions::is_newer(&name) {
            return Err(CompileError::Unknown(format!("`{name}`, which only newer servers have")));
        }
        let mut arguments = Vec::new();
        for argument in receiver.into_iter().chain(&call.args) {
            arguments.push(match &argument.expr {
                Expr::List(list) if name == "format" => self.list(&list.elements, true)?,
                _ => self.term(argument)?,
            });
        }
        match (name.as_str(), &arguments[..], call.args.last().and_then(literal_text)) {
            (operators::INDEX, [whole, key], _) => self.index(whole, key, false),
            (operators::OPT_INDEX, [whole, key], _) => self.index(whole, key, true),
            (operators::OPT_SELECT, [operand, _], Some(field)) => {
                let kind = optional(field_type(&operand.kind, field)?);
                Ok(Term::computed(kind, sum([operand.cost, 1]), None))
            }
            ("matches" | "find" | "findAll", _, Some(pattern)) if is_refused_pattern(pattern) => {
                invalid(format!("`{pattern}` is no regular expression in Go's syntax"))
            }
            _ => apply(&name, receiver.is_some(), &arguments),
        }
    }

    /// The parser takes the `sets` of `sets.contains(a, b)` for a receiver.
    fn callee<'c>(&self, call: &'c CallExpr) -> (String, Option<&'c IdedExpr>) {
        if let Some(Expr::Ident(prefix)) = call.target.as_ref().map(|it| &it.expr)
            && let name = format!("{prefix}.{}", call.func_name)
            && functions::exists(&name)
        {
            return (name, None);
        }
        (call.func_name.clone(), call.target.as_deref())
    }
}

pub(super) fn apply<'a>(name: &str, is_method: bool, arguments: &[Term<'a>]) -> Outcome<'a> {
    let kinds: Vec<_> = arguments.iter().map(|it| &it.kind).collect();
    let overloads = functions::overloads(name, is_method, &kinds);
    let kind = match &overloads[..] {
        [] if !functions::exists(name) => return invalid(format!("there is no function `{name}`")),
        [] => {
            let kinds = Vec::from_iter(kinds.iter().map(ToString::to_string)).join(" and ");
            return invalid(format!("`{}` does not take {kinds}", name.trim_matches(['_', '@'])));
        }
        [first, rest @ ..] if rest.iter().all(|it| it.result.join(&first.result).is_some()) => {
            first.result.clone()
        }
        _ => Type::Dyn,
    };
    let estimates = || overloads.iter().map(|overload| cost::of_call(name, overload, arguments));
    let own = estimates().map(|(cost, _)| cost).max().unwrap_or_default();
    let cost = match arguments {
        [test, a, b] if name == operators::CONDITIONAL => sum([test.cost, a.cost.max(b.cost)]),
        _ => sum(arguments.iter().map(|it| it.cost).chain([own])),
    };
    let item_size = match arguments {
        [.., a, b] if [operators::ADD, operators::CONDITIONAL].contains(&name) => {
            a.item_size.zip(b.item_size).map(|(a, b)| a.max(b))
        }
        _ => None,
    };
    let size = estimates().filter_map(|(_, size)| size).max();
    Ok(Term { item_size, ..Term::computed(kind, cost, size) })
}

fn literal_text(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text),
        _ => None,
    }
}
