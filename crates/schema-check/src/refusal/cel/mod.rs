//! The demands on `x-kubernetes-validations`: each rule compiles, and none costs too much.

mod cost;
mod expression;
mod functions;
mod macros;
mod term;
mod types;

use std::collections::HashMap;

use kube_cel::cel::IdedExpr;

use self::{expression::compile, term::Failure, types::Type};
use super::Refusal;
use crate::{
    path::join,
    schema::{ListType, Schema},
    server::{CelRule, Unparsed, parse_cel},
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
pub(super) type Programs<'a> = HashMap<&'a str, Result<IdedExpr, Unparsed>>;

pub(super) fn refusals<'a>(root: &'a Schema, programs: &mut Programs<'a>) -> Vec<Refusal> {
    let mut walk = Walk { programs, refusals: Vec::new(), total: 0, dearest: (0, String::new()) };
    walk.node(root, &Place { path: String::new(), count: Some(1), has_old_self: true });
    let Walk { mut refusals, total, dearest: (_, dearest), .. } = walk;
    if total > SCHEMA_BUDGET {
        let reason = format!(
            "its rules together have {}; the dearest is here, so {ADVICE}",
            excess(total, SCHEMA_BUDGET)
        );
        refusals.push(Refusal::new(&dearest, reason));
    }
    refusals
}

fn excess(cost: u64, budget: u64) -> String {
    match cost {
        cost if cost >= u64::MAX / 1000 => {
            format!("an estimated cost without bound, and {budget} is allowed")
        }
        cost => format!("an estimated cost of {cost}, and {budget} is allowed"),
    }
}

struct Place {
    path: String,
    /// How many values an object can have here, if the lists and maps above all have a limit.
    count: Option<u64>,
    /// Whether a value here can be paired with its predecessor.
    has_old_self: bool,
}

impl Place {
    fn below(&self, path: String, most: Option<f64>, is_paired: bool) -> Self {
        let count = self.count.zip(most).map(|(count, most)| count.saturating_mul(most as u64));
        Self { path, count, has_old_self: self.has_old_self && is_paired }
    }
}

struct Walk<'a, 'b> {
    programs: &'b mut Programs<'a>,
    refusals: Vec<Refusal>,
    total: u64,
    dearest: (u64, String),
}

impl<'a> Walk<'a, '_> {
    fn node(&mut self, schema: &'a Schema, at: &Place) {
        for rule in &schema.rules {
            self.rule(rule, schema, at);
        }
        for (name, property) in &schema.properties {
            self.node(property, &at.below(join(&at.path, name), Some(1.0), true));
        }
        if let Some(items) = &schema.items {
            let is_paired = schema.list_type == ListType::Map;
            self.node(items, &at.below(format!("{}[]", at.path), schema.max_items, is_paired));
        }
        if let Some(values) = schema.map_values() {
            self.node(values, &at.below(format!("{}{{}}", at.path), schema.max_properties, true));
        }
    }

    fn rule(&mut self, rule: &'a CelRule, schema: &'a Schema, at: &Place) {
        let subject = format!("the rule `{}`", rule.text());
        let count = at.count.unwrap_or_else(|| types::most_in_a_request(schema));
        let uses_old_self =
            self.expression(&subject, &rule.rule, (rule, schema, at), Type::BOOL, count);
        if let Some(source) = rule.message_expression.as_deref().filter(|it| !it.is_empty()) {
            let subject = format!("the messageExpression of {subject}");
            self.expression(&subject, source, (rule, schema, at), Type::STRING, 1);
        }
        let message = rule.message.as_deref().unwrap_or_default().trim();
        let field_path = rule.field_path.as_deref().filter(|it| !it.is_empty());
        let faults = [
            (message.contains(['\n', '\r']), "has a message of several lines"),
            (
                message.is_empty() && rule.rule.trim().contains(['\n', '\r']),
                "has several lines, and so needs a message",
            ),
            (
                rule.reason.as_deref().is_some_and(|it| !REASONS.contains(&it)),
                "has an unknown reason",
            ),
            (
                field_path.is_some_and(|it| schema.at_json_path(it).is_none()),
                "has a fieldPath that names no field",
            ),
            (
                uses_old_self == Some(true) && !at.has_old_self,
                "uses oldSelf within a list that lacks `x-kubernetes-list-type: map`",
            ),
            (
                uses_old_self == Some(false) && rule.optional_old_self.is_some(),
                "sets optionalOldSelf, and does not use oldSelf",
            ),
        ];
        let found = faults.into_iter().filter(|(is_so, _)| *is_so);
        self.refusals
            .extend(found.map(|(_, fault)| Refusal::new(&at.path, format!("{subject} {fault}"))));
    }

    /// Returns whether it uses `oldSelf`, if it compiles.
    fn expression(
        &mut self,
        subject: &str,
        source: &'a str,
        (rule, schema, at): (&CelRule, &'a Schema, &Place),
        wanted: Type<'a>,
        count: u64,
    ) -> Option<bool> {
        let compiled = match self.programs.entry(source).or_insert_with(|| parse_cel(source)) {
            Ok(program) => compile(program, schema, rule.takes_optional(), &wanted),
            Err(Unparsed::Invalid) => Err(Failure::Invalid("its syntax is wrong".into())),
            Err(Unparsed::Unsupported) => Err(Failure::Unknown("its syntax".into())),
        };
        let refusal = |reason| Refusal::new(&at.path, reason);
        match compiled {
            Ok((cost, uses_old_self)) => {
                let cost = cost.saturating_mul(count);
                self.total = self.total.saturating_add(cost);
                if cost > self.dearest.0 {
                    self.dearest = (cost, at.path.clone());
                }
                if cost > RULE_BUDGET {
                    let reason = format!("{subject} has {}; {ADVICE}", excess(cost, RULE_BUDGET));
                    self.refusals.push(refusal(reason));
                }
                return Some(uses_old_self);
            }
            Err(Failure::Invalid(why)) => {
                self.refusals.push(refusal(format!("{subject} does not compile, because {why}")));
            }
            Err(Failure::Unknown(what)) => {
                let reason = format!("{subject} cannot be compiled here, because of {what}");
                self.refusals.push(Refusal { unknown: true, ..refusal(reason) });
            }
        }
        None
    }
}
