//! Adds constraints to a derived schema, by field path.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    JSONSchemaProps, JSONSchemaPropsOrArray, JSONSchemaPropsOrBool, ValidationRule,
};

/// A place in a schema.
pub(super) struct Node<'a> {
    pub(super) schema: &'a mut JSONSchemaProps,
}

impl Node<'_> {
    /// Descends a path such as `spec.disks[].size`. Panics if the types have no such field.
    pub(super) fn at(&mut self, path: &str) -> Node<'_> {
        let steps = path.replace("[]", ".[]");
        let mut steps = steps.trim_start_matches('.').split('.');
        let found = steps.try_fold(&mut *self.schema, |schema, step| match step {
            "[]" => items(&mut schema.items),
            name => schema.properties.as_mut()?.get_mut(name),
        });
        Node { schema: found.unwrap_or_else(|| panic!("the schema has no field {path}")) }
    }

    pub(super) fn rule(&mut self, cel: &str, fix: &str) -> &mut Self {
        self.add(cel, fix, None, None)
    }

    /// A rule that needs this whole object, but whose message belongs on one field.
    pub(super) fn rule_on(&mut self, field: &str, cel: &str, fix: &str) -> &mut Self {
        self.add(cel, fix, Some(field), Some("FieldValueForbidden"))
    }

    pub(super) fn require_unless(&mut self, field: &str, cel: &str, fix: &str) -> &mut Self {
        self.add(
            &format!("{cel} || has(self.{field})"),
            fix,
            Some(field),
            Some("FieldValueRequired"),
        )
    }

    pub(super) fn forbid_unless(&mut self, field: &str, cel: &str, fix: &str) -> &mut Self {
        self.rule_on(field, &format!("{cel} || !has(self.{field})"), fix)
    }

    /// Holds an optional field, with the CEL `default` standing for its absence. A rule on the
    /// field itself would not run when it is added or removed.
    pub(super) fn fix_field(&mut self, field: &str, default: &str, fix: &str) -> &mut Self {
        let value = |of| format!("(has({of}.{field}) ? {of}.{field} : {default})");
        self.rule_on(field, &format!("{} == {}", value("self"), value("oldSelf")), fix)
    }

    pub(super) fn matches(&mut self, max_length: i64, pattern: &str, fix: &str) -> &mut Self {
        self.max_length(max_length).rule(&format!("self.matches(r'^({pattern})$')"), fix)
    }

    pub(super) fn range(&mut self, least: i32, most: i32) {
        (self.schema.minimum, self.schema.maximum) = (Some(least.into()), Some(most.into()));
    }

    pub(super) fn max_length(&mut self, length: i64) -> &mut Self {
        self.schema.max_length = Some(length);
        self
    }

    pub(super) fn max_items(&mut self, count: i64) -> &mut Self {
        self.schema.max_items = Some(count);
        self
    }

    /// Lets server-side apply merge this list, and transition rules pair old and new items.
    pub(super) fn keyed_by(&mut self, key: &str) -> &mut Self {
        self.schema.x_kubernetes_list_type = Some("map".into());
        self.schema.x_kubernetes_list_map_keys = Some(vec![key.into()]);
        self
    }

    pub(super) fn unique(&mut self, field: &str, fix: &str) -> &mut Self {
        self.rule(&format!("self.all(a, self.exists_one(b, a.{field} == b.{field}))"), fix)
    }

    fn add(
        &mut self,
        cel: &str,
        fix: &str,
        field: Option<&str>,
        reason: Option<&str>,
    ) -> &mut Self {
        self.schema.x_kubernetes_validations.get_or_insert_default().push(ValidationRule {
            rule: cel.into(),
            message: Some(fix.into()),
            field_path: field.map(|field| format!(".{field}")),
            reason: reason.map(Into::into),
            ..ValidationRule::default()
        });
        self
    }
}

fn items(items: &mut Option<JSONSchemaPropsOrArray>) -> Option<&mut JSONSchemaProps> {
    match items {
        Some(JSONSchemaPropsOrArray::Schema(schema)) => Some(schema),
        _ => None,
    }
}

/// Removes what Rust's types leave in a schema and Kubernetes has no use for.
pub(super) fn tidy(schema: &mut JSONSchemaProps) {
    // Without `nullable` the API server drops a null, so that rules see it as absent.
    schema.nullable = None;
    schema.title = None;
    // Unknown fields are pruned, and a CRD may not say that they are refused.
    schema.additional_properties.take_if(|it| *it == JSONSchemaPropsOrBool::Bool(false));
    schema.enum_.iter_mut().for_each(|values| values.retain(|value| !value.0.is_null()));
    schema.format.take_if(|format| format.starts_with("uint"));
    schema.description = schema.description.as_deref().map(unwrap_lines);
    schema.properties.iter_mut().flat_map(|fields| fields.values_mut()).for_each(tidy);
    items(&mut schema.items).into_iter().for_each(tidy);
}

/// `kubectl explain` wraps text itself, and keeps a doc comment's line breaks on top.
fn unwrap_lines(text: &str) -> String {
    text.split("\n\n")
        .map(|paragraph| paragraph.replace('\n', " "))
        .collect::<Vec<_>>()
        .join("\n\n")
}
