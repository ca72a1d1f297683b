//! The demand that a CRD serves a field.

use std::str::FromStr;

use crate::{
    Crd, Finding, Rule, Version,
    schema::{Schema, Type},
};

/// `CRD:PATH` or `CRD/VERSION:PATH`, with `[]` for list items and `{}` for map values.
#[derive(Debug, Clone)]
pub struct Requirement {
    crd: String,
    version: Option<String>,
    path: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "write CRD:PATH or CRD/VERSION:PATH, such as clusters.books.example.com:spec.rules[].timeout"
)]
pub struct InvalidRequirement;

impl FromStr for Requirement {
    type Err = InvalidRequirement;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (crd, path) = text.split_once(':').ok_or(InvalidRequirement)?;
        let (crd, version) = crd.split_once('/').map_or((crd, None), |(a, b)| (a, Some(b.into())));
        let path = path.strip_prefix('.').unwrap_or(path);
        let is_name = |step: &str| !step.is_empty() && !step.contains(['[', ']', '{', '}']);
        let is_path = path.split('.').all(|step| is_name(split_marks(step).0));
        let is_crd = crd.split('.').all(|label| {
            !label.is_empty() && label.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        });
        let requirement = Self { crd: crd.into(), version, path: path.into() };
        (is_crd && crd.contains('.') && is_path).then_some(requirement).ok_or(InvalidRequirement)
    }
}

/// Splits `rules[]{}` after `rules`.
fn split_marks(step: &str) -> (&str, &str) {
    let mut name = step;
    while let Some(shorter) = name.strip_suffix("[]").or(name.strip_suffix("{}")) {
        name = shorter;
    }
    step.split_at(name.len())
}

impl Requirement {
    pub fn crd(&self) -> &str {
        &self.crd
    }

    /// `crd` is the CRD of that name as it will be, if there will be one.
    pub fn check(&self, crd: Option<&Crd>) -> Option<Finding> {
        let unmet =
            |message| Rule::RequirementUnmet.breaking(message).in_crd(&self.crd).at(&self.path);
        let Some(crd) = crd else {
            return Some(unmet("It is required, but there is no such CRD."));
        };
        let version = self.version.as_ref().map_or(crd.readable_version(), |it| crd.version(it));
        let Some(version) = version.filter(|version| version.is_served()) else {
            return Some(unmet("It is required, but the version is not served."));
        };
        let message = if !self.is_kept_by(version) {
            "It is required, but is not in the schema, so its values are pruned."
        } else if !crd.converts_by_webhook() && !self.is_kept_by(crd.storage_version()) {
            "It is required, but is not in the storage version, so its values are pruned."
        } else {
            return None;
        };
        Some(unmet(message).in_version(version.name()))
    }

    fn is_kept_by(&self, version: &Version) -> bool {
        let marks = |step| {
            let (name, marks) = split_marks(step);
            std::iter::once(name).chain((0..marks.len()).step_by(2).map(|at| &marks[at..at + 2]))
        };
        keeps(version.schema(), false, &self.path.split('.').flat_map(marks).collect::<Vec<_>>())
    }
}

fn keeps(schema: &Schema, inherited: bool, steps: &[&str]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let preserved = inherited || schema.preserves_unknown;
    let (child, container) = match *step {
        "[]" => (schema.items.as_deref(), Type::Array),
        "{}" => (schema.map_values(), Type::Object),
        name if schema.is_resource_field(name) => return true,
        name => (schema.field(name), Type::Object),
    };
    match child {
        Some(child) => keeps(child, preserved && container == Type::Array, rest),
        None => preserved && schema.value_type().includes(container),
    }
}
