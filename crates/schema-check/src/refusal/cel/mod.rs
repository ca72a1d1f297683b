//! The demands on `x-kubernetes-validations`: each rule compiles, and none costs too much.

mod cost;
mod expression;
mod functions;
mod macros;
mod term;
mod types;

use std::collections::HashMap;

use self::{expression::estimate, types::Type};
use super::refusals::Refusals;
use crate::{
    cel::{CelRule, CompileError, Program, parse},
    schema::{ListType, Schema},
};

/// The most that one rule may cost, for all the values of an object that it applies to.
const RULE_BUDGET: u64 = 10_000_000;
/// The most that all rules of a version may cost together.
const SCHEMA_BUDGET: u64 = 100_000_000;
const ADVICE: &str = "set maxItems, maxProperties and maxLength on what it reads and on the lists \
                      and maps above, or simplify it";
const REASONS: [&str; 4] =
    ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

/// Parsed expressions by their text. Parsing is slow, and CRDs repeat their rules.
pub(super) type Programs<'a> = HashMap<&'a str, Result<Program, CompileError>>;

pub(super) fn check<'a>(root: &'a Schema, programs: &mut Programs<'a>, out: &mut Refusals) {
    let mut walk = Walk { programs, total: 0, costliest: (0, String::new()) };
    walk.node(Place { schema: root, count: Some(1), has_old_self: true }, out);
    if walk.total > SCHEMA_BUDGET {
        let excess = excess(walk.total, SCHEMA_BUDGET);
        let reason =
            format!("its rules together have {excess}; the costliest is here, so {ADVICE}");
        out.below(&walk.costliest.1).add(&reason);
    }
}

fn excess(cost: u64, budget: u64) -> String {
    let amount =
        if cost >= u64::MAX / 1000 { "without bound".into() } else { format!("of {cost}") };
    format!("an estimated cost {amount}, and {budget} is allowed")
}

#[derive(Clone, Copy)]
struct Place<'a> {
    schema: &'a Schema,
    /// How many values an object can have here, if the lists and maps above all have a limit.
    count: Option<u64>,
    /// Whether a value here can be paired with its predecessor.
    has_old_self: bool,
}

impl<'a> Place<'a> {
    fn below(self, schema: &'a Schema, most: Option<f64>, is_paired: bool) -> Self {
        let count = self.count.zip(most).map(|(count, most)| count.saturating_mul(most as u64));
        Self { schema, count, has_old_self: self.has_old_self && is_paired }
    }
}

struct Walk<'a, 'b> {
    programs: &'b mut Programs<'a>,
    total: u64,
    /// The highest cost of a rule, and its path.
    costliest: (u64, String),
}

impl<'a> Walk<'a, '_> {
    fn node(&mut self, at: Place<'a>, out: &mut Refusals) {
        let schema = at.schema;
        for rule in &schema.rules {
            self.rule(rule, at, out);
        }
        for (name, property) in &schema.properties {
            self.node(at.below(property, Some(1.0), true), &mut out.field(name));
        }
        if let Some(items) = &schema.items {
            let is_paired = schema.list_type == ListType::Map;
            self.node(at.below(items, schema.max_items, is_paired), &mut out.below("[]"));
        }
        if let Some(values) = schema.map_values() {
            self.node(at.below(values, schema.max_properties, true), &mut out.below("{}"));
        }
    }

    fn rule(&mut self, rule: &'a CelRule, at: Place<'a>, out: &mut Refusals) {
        let mut compile = |source: &'a str, wanted| -> Result<_, CompileError> {
            let program = self.programs.entry(source).or_insert_with(|| parse(source));
            let Program { expression, is_transition } = program.as_ref().map_err(Clone::clone)?;
            Ok((estimate(expression, at.schema, rule.takes_optional(), &wanted)?, *is_transition))
        };
        let compiled = compile(&rule.rule, Type::BOOL);
        let message_expression = rule.message_expression.as_deref().filter(|it| !it.is_empty());
        let compiled_message = message_expression.map(|source| compile(source, Type::STRING));

        let subject = format!("the rule `{}`", rule.text());
        let uses_old_self = compiled.as_ref().ok().map(|it| it.1);
        let count = at.count.unwrap_or_else(|| types::most_in_a_request(at.schema));
        self.charge(&subject, compiled.map(|it| it.0.saturating_mul(count)), out);
        if let Some(compiled) = compiled_message {
            self.charge(
                &format!("the messageExpression of {subject}"),
                compiled.map(|it| it.0),
                out,
            );
        }

        let mut refuse_if =
            |is_so: bool, fault| out.demand(!is_so, format_args!("{subject} {fault}"));
        let message = rule.message.as_deref().unwrap_or_default().trim();
        refuse_if(message.contains(['\n', '\r']), "has a message of several lines");
        let is_long = rule.rule.trim().contains(['\n', '\r']);
        refuse_if(is_long && message.is_empty(), "has several lines, and so needs a message");
        let reason = rule.reason.as_deref();
        refuse_if(reason.is_some_and(|it| !REASONS.contains(&it)), "has an unknown reason");
        let field = at.schema.at_json_path(rule.field_path.as_deref().unwrap_or_default());
        refuse_if(field.is_none(), "has a fieldPath that names no field");
        refuse_if(
            uses_old_self == Some(true) && !at.has_old_self,
            "uses oldSelf within a list that lacks `x-kubernetes-list-type: map`",
        );
        let is_needless = uses_old_self == Some(false) && rule.optional_old_self.is_some();
        refuse_if(is_needless, "sets optionalOldSelf, and does not use oldSelf");
    }

    /// Counts an expression against both budgets, or says why it has no cost.
    fn charge(&mut self, subject: &str, cost: Result<u64, CompileError>, out: &mut Refusals) {
        match cost {
            Ok(cost) => {
                self.total = self.total.saturating_add(cost);
                if cost > self.costliest.0 {
                    self.costliest = (cost, out.path.clone());
                }
                if cost > RULE_BUDGET {
                    out.add(&format!("{subject} has {}; {ADVICE}", excess(cost, RULE_BUDGET)));
                }
            }
            Err(CompileError::Invalid(why)) => {
                out.add(&format!("{subject} does not compile, because {why}"));
            }
            Err(CompileError::Unknown(what)) => {
                out.add_unknown(&format!("{subject} cannot be compiled here, because of {what}"));
            }
        }
    }
}
