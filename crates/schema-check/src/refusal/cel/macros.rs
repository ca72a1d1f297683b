//! The macros of CEL, such as `all` and `map`, which bind variables.

use kube_cel::cel::{
    IdedExpr,
    common::ast::{ComprehensionExpr, Expr},
};

use super::{
    expression::Walk,
    term::{
        Failure, NEW_LIST, NEW_MAP, Outcome, Source, Term, apply, entry_types, invalid, optional,
        sum,
    },
    types::Type,
};

impl<'a> Walk<'a> {
    fn with<T>(
        &mut self,
        variables: Vec<(&str, Term<'a>)>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let count = self.variables.len();
        self.variables.extend(variables.into_iter().map(|(name, term)| (name.into(), term)));
        let result = work(self);
        self.variables.truncate(count);
        result
    }

    /// The index or key of each round of a loop, and its item or value.
    fn entry(&self, range: &Term<'a>) -> Result<(Term<'a>, Term<'a>), Failure> {
        let Some((key, value)) = entry_types(&range.kind) else {
            return invalid(format!("a loop cannot go through {}", range.kind));
        };
        let source = self.within(range, |it| it.map_values().map(|_| Source::Key));
        Ok((Term::new(key, 0, source), Term::new(value, 0, self.element(range))))
    }

    pub(super) fn comprehension(&mut self, it: &ComprehensionExpr) -> Outcome<'a> {
        let (range, start) = (self.term(&it.iter_range)?, self.term(&it.accu_init)?);
        let (key, value) = self.entry(&range)?;
        let each = if matches!(range.kind, Type::List(_)) { value } else { key };
        let variables = vec![(it.accu_var.as_str(), start.clone()), (it.iter_var.as_str(), each)];
        let (condition, step, result) = self.with(variables, |walk| {
            Ok((walk.term(&it.loop_cond)?, walk.term(&it.loop_step)?, walk.term(&it.result)?))
        })?;
        let rounds = range.most().saturating_mul(sum([condition.cost, step.cost]));
        let cost = sum([range.cost, start.cost, rounds, result.cost]);
        Ok(match start.kind {
            Type::List(_) => Term { size: Some(range.most()), cost, ..step },
            _ => Term::computed(result.kind, cost, None),
        })
    }

    /// The macros that the parser leaves as calls. Each costs what the loop that it stands for does.
    pub(super) fn macro_call(
        &mut self,
        name: &str,
        receiver: &IdedExpr,
        arguments: &[IdedExpr],
    ) -> Option<Outcome<'a>> {
        let variable = |index: usize| match &arguments.get(index)?.expr {
            Expr::Ident(name) => Some(name.as_str()),
            _ => None,
        };
        let (once, each) = match (name, arguments) {
            ("optMap" | "optFlatMap", [_, body]) => {
                return Some(self.map_optional(name, receiver, variable(0)?, body));
            }
            ("all", [_, _, _]) => (1, 3),
            ("exists", [_, _, _]) => (1, 4),
            ("existsOne" | "exists_one", [_, _, _]) => (2, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (NEW_LIST + 1, NEW_LIST + 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (NEW_MAP + 1, 3),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (NEW_MAP + 1, 2),
            _ => return None,
        };
        Some(self.loop_over_entries(
            name,
            receiver,
            [variable(0)?, variable(1)?],
            &arguments[2..],
            (once, each),
        ))
    }

    fn loop_over_entries(
        &mut self,
        name: &str,
        range: &IdedExpr,
        names: [&str; 2],
        body: &[IdedExpr],
        (once, each): (u64, u64),
    ) -> Outcome<'a> {
        let range = self.term(range)?;
        let (key, value) = self.entry(&range)?;
        let variables = vec![(names[0], key.clone()), (names[1], value)];
        let body: Vec<_> = self.with(variables, |walk| {
            body.iter().map(|it| walk.term(it)).collect::<Result<_, _>>()
        })?;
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

    fn map_optional(
        &mut self,
        name: &str,
        receiver: &IdedExpr,
        variable: &str,
        body: &IdedExpr,
    ) -> Outcome<'a> {
        let value = apply("value", true, &[self.term(receiver)?])?;
        let body = self.with(vec![(variable, value.clone())], |walk| walk.term(body))?;
        let cost = sum([value.cost, value.cost, NEW_LIST, body.cost, u64::from(name == "optMap")]);
        Ok(Term::computed(optional(body.kind), cost, Some(u64::MAX)))
    }
}
