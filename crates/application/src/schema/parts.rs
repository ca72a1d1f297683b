//! All the schemas that speak of one value, with `$ref` and the combinators unfolded.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// One schema that speaks of a value.
#[derive(Clone)]
pub(super) struct Part<'a> {
    pub(super) schema: &'a Value,
    /// It always applies. One of several alternatives does not, and nor does a `then`.
    pub(super) certain: bool,
    /// The references that led here.
    via: Vec<&'a str>,
}

impl<'a> Part<'a> {
    pub(super) fn root(schema: &'a Value) -> Self {
        Self { schema, certain: true, via: Vec::new() }
    }

    fn inner(&self, schema: &'a Value, certain: bool) -> Self {
        Self { schema, certain: self.certain && certain, via: self.via.clone() }
    }

    fn follow(&self, reference: &'a str, root: &'a Value) -> Result<Self, String> {
        if self.via.contains(&reference) {
            return Err(format!("{reference} refers to itself"));
        }
        let local = reference.strip_prefix(root["$id"].as_str().unwrap_or_default());
        // A reference is a URI, in which `<` is written `%3C`.
        let pointer = local.unwrap_or(reference).strip_prefix('#').map(percent_decode_str);
        let found = pointer.and_then(|pointer| root.pointer(&pointer.decode_utf8_lossy()));
        let mut part = self.inner(found.ok_or(format!("{reference} is not in this schema"))?, true);
        part.via.push(reference);
        Ok(part)
    }

    fn combined(&self) -> Vec<Self> {
        let list = |key: &str| self.schema[key].as_array().into_iter().flatten();
        let mut parts: Vec<_> = list("allOf").map(|it| self.inner(it, true)).collect();
        for key in ["anyOf", "oneOf"] {
            // Every field may be null anyway.
            let choices: Vec<_> = list(key).filter(|it| it["type"] != "null").collect();
            parts.extend(choices.iter().map(|it| self.inner(it, choices.len() == 1)));
        }
        let dependent = ["dependencies", "dependentSchemas"].into_iter();
        let dependent = dependent.filter_map(|key| self.schema[key].as_object());
        let conditional = dependent.flat_map(|all| all.values());
        let conditional = conditional.chain(["then", "else"].map(|key| &self.schema[key]));
        parts.extend(conditional.filter(|it| it.is_object()).map(|it| self.inner(it, false)));
        parts
    }
}

/// The parts of one value. Those nearest to it are first.
pub(super) struct Parts<'a>(Vec<Part<'a>>);

impl<'a> Parts<'a> {
    /// Spends one of `budget` on each part. The error says what cannot be unfolded.
    pub(super) fn unfold(
        mut parts: Vec<Part<'a>>,
        root: &'a Value,
        budget: &mut usize,
    ) -> Result<Self, String> {
        let mut next = 0;
        while let Some(part) = parts.get(next).cloned() {
            *budget = budget.checked_sub(1 + part.via.len() / 16).ok_or_else(|| {
                *budget = 0;
                "the schema is too large"
            })?;
            if let Some(reference) = part.schema["$ref"].as_str() {
                parts.push(part.follow(reference, root)?);
            }
            parts.extend(part.combined());
            next += 1;
        }
        Ok(Self(parts))
    }

    /// The values that a keyword has in the parts that always apply.
    pub(super) fn certain(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(|it| it.certain).filter_map(move |it| it.schema.get(keyword))
    }

    /// The values that a keyword has in any part.
    pub(super) fn possible(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |it| it.schema.get(keyword))
    }

    /// Up to draft 7, a keyword beside a `$ref` does not count.
    pub(super) fn forbid_other_keys(&self) -> bool {
        let mut binding = self.0.iter().filter(|it| it.certain && it.schema["$ref"].is_null());
        binding.any(|it| it.schema["additionalProperties"] == false)
    }

    pub(super) fn has_alternatives(&self) -> bool {
        self.0.iter().any(|it| !it.certain)
    }

    /// The types of the alternatives, if each names its own.
    pub(super) fn alternative_types(&self) -> Option<BTreeSet<&'a str>> {
        let alternatives = self.0.iter().filter(|it| !it.certain && it.schema["$ref"].is_null());
        alternatives.map(|it| it.schema["type"].as_str()).collect()
    }

    /// The parts of something inside the value, which `pick` finds in each schema.
    pub(super) fn inside(&self, pick: impl Fn(&'a Value) -> &'a Value) -> Vec<Part<'a>> {
        let parts = self.0.iter().map(|part| part.inner(pick(part.schema), true));
        parts.filter(|part| part.schema.is_object()).collect()
    }
}
