//! The macros of CEL, such as `all` and `map`, which bind variables.

use kube_cel::cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, Expr},
};

use super::{
    expression::{Walk, apply},
    term::{NEW_LIST, NEW_MAP, Outcome, Source, Term, entry_types, invalid, optional, sum},
    types::Type,
};
use crate::cel::CompileError;

impl<'a> Walk<'a> {
    /// A walk in which these variables exist too.
    fn with<const N: usize>(&self, variables: [(&str, Term<'a>); N]) -> Self {
        let mut inner = self.clone();
        inner.variables.extend(variables.map(|(name, term)| (name.into(), term)));
        inner
    }

    /// The index or key of each round of a loop, and its item or value.
    fn entry(&self, range: &Term<'a>) -> Result<(Term<'a>, Term<'a>), CompileError> {
        let Some((key, value)) = entry_types(&range.kind) else {
            return invalid(format!("a loop cannot go through {}", range.kind));
        };
        let source = self.within(range, |it| it.map_values().map(|_| Source::Key));
        Ok((Term::new(key, 0, source), Term::new(value, 0, self.element(range))))
    }

    pub(super) fn comprehension(&self, it: &ComprehensionExpr) -> Outcome<'a> {
        let (range, start) = (self.term(&it.iter_range)?, self.term(&it.accu_init)?);
        let (key, value) = self.entry(&range)?;
        let each = if matches!(range.kind, Type::List(_)) { value } else { key };
        let inner = self.with([(&it.accu_var, start.clone()), (&it.iter_var, each)]);
        let (condition, step) = (inner.term(&it.loop_cond)?, inner.term(&it.loop_step)?);
        let result = inner.term(&it.result)?;
        let rounds = range.most().saturating_mul(sum([condition.cost, step.cost]));
        let cost = sum([range.cost, start.cost, rounds, result.cost]);
        Ok(match start.kind {
            Type::List(_) => Term { size: Some(range.most()), cost, ..step },
            _ => Term::computed(result.kind, cost, None),
        })
    }

    /// The macros that the parser leaves as calls. Each costs what the loop that it stands for does.
    pub(super) fn macro_call(&self, name: &str, call: &CallExpr) -> Option<Outcome<'a>> {
        let variable = |index: usize| match &call.args.get(index)?.expr {
            Expr::Ident(name) => Some(name.as_str()),
            _ => None,
        };
        let receiver = call.target.as_deref()?;
        let costs = match (name, call.args.len()) {
            ("optMap" | "optFlatMap", 2) => {
                return Some(self.map_optional(name, receiver, variable(0)?, &call.args[1]));
            }
            ("all", 3) => (1, 3),
            ("exists", 3) => (1, 4),
            ("existsOne" | "exists_one", 3) => (2, 2),
            ("transformList", 3 | 4) => (NEW_LIST + 1, NEW_LIST + 2),
            ("transformMap", 3 | 4) => (NEW_MAP + 1, 3),
            ("transformMapEntry", 3 | 4) => (NEW_MAP + 1, 2),
            _ => return None,
        };
        let variables = [variable(0)?, variable(1)?];
        Some(self.loop_over_entries(name, receiver, variables, &call.args[2..], costs))
    }

    fn loop_over_entries(
        &self,
        name: &str,
        range: &IdedExpr,
        names: [&str; 2],
        body: &[IdedExpr],
        (once, each): (u64, u64),
    ) -> Outcome<'a> {
        let range = self.term(range)?;
        let (key, value) = self.entry(&range)?;
        let body = self.with([(names[0], key.clone()), (names[1], value)]).terms(body)?;
        let round = sum(body.iter().map(|it| it.cost).chain([each]));
        let cost = sum([range.cost, once, range.most().saturating_mul(round)]);
        let last = body[body.len() - 1].kind.clone();
        let kind = match name {
            "transformList" => Type::List(last.into()),
            "transformMap" => Type::Map(key.kind.into(), last.into()),
            "transformMapEntry" => last,
            _ if last.join(&Type::BOOL).is_some() => {
                return Ok(Term::computed(Type::BOOL, cost, None));
            }
            _ => return invalid(format!("`{name}` needs a condition, and is given {last}")),
        };
        Ok(Term::computed(kind, cost, Some(range.most())))
    }

    fn map_optional(&self, name: &str, it: &IdedExpr, each: &str, body: &IdedExpr) -> Outcome<'a> {
        let value = apply("value", true, &[self.term(it)?])?;
        let body = self.with([(each, value.clone())]).term(body)?;
        let cost = sum([value.cost, value.cost, NEW_LIST, body.cost, u64::from(name == "optMap")]);
        Ok(Term::computed(optional(body.kind), cost, Some(u64::MAX)))
    }
}
