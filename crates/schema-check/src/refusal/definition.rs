//! The demands on the parts of a CRD that lie outside its schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::{is_set, items, text};
use crate::{Crd, Version, schema::Type};

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMN_TYPES: [&str; 5] = ["integer", "number", "string", "boolean", "date"];
const COLUMN_FORMATS: [&str; 9] =
    ["", "int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
const SELECTABLE_FIELDS: usize = 8;
const ANNOTATION_BYTES: usize = 256 << 10;

/// The demands that are not met, each with the words for it.
#[derive(Default)]
struct Unmet(Vec<String>);

impl Unmet {
    fn demand(&mut self, holds: bool, words: impl ToString) {
        if !holds {
            self.0.push(words.to_string());
        }
    }

    /// kubectl has the server refuse a field that it does not know.
    fn only(&mut self, object: &Value, what: &str, fields: &str) {
        for name in object.as_object().into_iter().flat_map(|it| it.keys()) {
            let is_known = fields.split(' ').any(|field| field == name);
            self.demand(is_known, format_args!("{what} has the unknown field `{name}`"));
        }
    }
}

pub(super) fn reasons(crd: &Crd) -> Vec<String> {
    let (manifest, mut unmet) = (crd.manifest(), Unmet::default());
    unmet.only(
        &manifest["spec"],
        "spec",
        "group names scope versions conversion preserveUnknownFields",
    );
    unmet.only(
        &manifest["spec"]["names"],
        "spec.names",
        "kind listKind plural singular shortNames categories",
    );
    names(crd, &mut unmet);
    metadata(crd, &mut unmet);
    if !is_template(&manifest["spec"]["conversion"]) {
        conversion(&manifest["spec"]["conversion"], &mut unmet);
    }
    unmet.demand(
        !(crd.preserves_unknown_fields() && crd.converts_by_webhook()),
        "a conversion webhook needs spec.preserveUnknownFields to be false",
    );
    unmet.0
}

/// A template action that is valid YAML will be replaced before the server sees it.
fn is_template(value: &Value) -> bool {
    value.to_string().contains("{{")
}

fn is_label(name: &str) -> bool {
    name.len() <= 63
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

fn names(crd: &Crd, unmet: &mut Unmet) {
    let names = &crd.manifest()["spec"]["names"];
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('-') && !part.ends_with('-');
    let is_domain = crd.group().contains('.') && crd.group().split('.').all(is_part);
    unmet.demand(is_domain, "spec.group must be a domain with at least one dot");
    let kinds = ["kind", "listKind"].map(|key| text(&names[key]).to_lowercase());
    let plain = ["plural", "singular"].map(|key| text(&names[key])).into_iter();
    let lists = ["shortNames", "categories"].into_iter().flat_map(|key| items(&names[key]));
    let versions = || crd.versions().iter().map(Version::name);
    let all = plain.chain(kinds.iter().map(String::as_str)).filter(|name| !name.is_empty());
    for name in all.chain(lists.map(text)).chain(versions()) {
        unmet.demand(
            is_label(name),
            format_args!("the name `{name}` must be a DNS label that starts with a letter"),
        );
    }
    unmet.demand(
        names["kind"] != names["listKind"],
        "spec.names.listKind must differ from the kind",
    );
    unmet.demand(are_distinct(versions()), "two versions have the same name");
}

fn are_distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    names.all(|name| seen.insert(name))
}

fn metadata(crd: &Crd, unmet: &mut Unmet) {
    let metadata = &crd.manifest()["metadata"];
    let entries = |key: &str| metadata[key].as_object().into_iter().flatten();
    for (key, value) in entries("labels").chain(entries("annotations")) {
        let is_text = value.is_string() || value.is_null();
        unmet.demand(
            is_text,
            format_args!("the label or annotation `{key}` must be a string; quote it"),
        );
    }
    for (key, value) in entries("labels").filter(|(_, value)| !is_template(value)) {
        let (value, is_mark) = (text(value), |c| "-_.".contains(c));
        let fits = value.len() <= 63
            && value.trim_matches(is_mark) == value
            && value.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c));
        unmet.demand(fits, format_args!("the label `{key}` has a value that no label may have"));
    }
    let bytes: usize = entries("annotations").map(|(key, it)| key.len() + text(it).len()).sum();
    unmet.demand(bytes <= ANNOTATION_BYTES, "its annotations exceed 256 KiB");
    let group = format!(".{}", crd.group());
    let approval = text(&metadata["annotations"][APPROVAL]);
    unmet.demand(
        !(group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io"))
            || approval.starts_with("unapproved")
            || approval.contains("://"),
        format_args!("a group of Kubernetes' own needs the annotation `{APPROVAL}`, with a URL or `unapproved`"),
    );
}

fn conversion(conversion: &Value, unmet: &mut Unmet) {
    let (client, reviews) = (
        &conversion["webhook"]["clientConfig"],
        items(&conversion["webhook"]["conversionReviewVersions"]),
    );
    if conversion["strategy"] != "Webhook" {
        let is_none = conversion.is_null() || conversion["strategy"] == "None";
        unmet.demand(is_none, "spec.conversion.strategy must be None or Webhook");
        let is_bare = client.is_null() && reviews.is_empty();
        return unmet.demand(is_bare, "spec.conversion.webhook needs the strategy Webhook");
    }
    let (url, service) = (&client["url"], &client["service"]);
    unmet.demand(
        url.is_null() != service.is_null(),
        "the conversion webhook needs either a url or a service",
    );
    unmet.demand(
        url.as_str().is_none_or(|url| url.starts_with("https://") && !url.contains(['?', '#'])),
        "the conversion webhook's url must start with https, and have no query",
    );
    unmet.demand(
        service.is_null() || (is_set(&service["name"]) && is_set(&service["namespace"])),
        "the conversion webhook's service needs a name and a namespace",
    );
    unmet.demand(
        reviews.iter().any(|it| it == "v1" || it == "v1beta1")
            && are_distinct(reviews.iter().map(text)),
        "conversionReviewVersions must have v1 or v1beta1, and no version twice",
    );
}

pub(super) fn version_reasons(version: &Version, source: &Value) -> Vec<String> {
    let mut unmet = Unmet::default();
    let fields = "name served storage deprecated deprecationWarning schema subresources \
                  additionalPrinterColumns selectableFields";
    unmet.only(source, "the version", fields);
    unmet.only(&source["subresources"], "`subresources`", "status scale");
    if let Some(warning) = source["deprecationWarning"].as_str() {
        unmet.demand(source["deprecated"] == true, "a deprecationWarning needs `deprecated: true`");
        let fits = (1..=256).contains(&warning.len()) && !warning.contains(char::is_control);
        unmet.demand(fits, "a deprecationWarning must be one line of 1 to 256 bytes");
    }
    for column in items(&source["additionalPrinterColumns"]) {
        unmet.only(column, "a printer column", "name type format description priority jsonPath");
        let name = text(&column["name"]);
        unmet.demand(
            !name.is_empty()
                && text(&column["jsonPath"]).starts_with('.')
                && COLUMN_TYPES.contains(&text(&column["type"]))
                && COLUMN_FORMATS.contains(&text(&column["format"])),
            format_args!(
                "the printer column `{name}` needs a name, a jsonPath that starts with a dot, one of \
                 the types {}, and a known format or none",
                COLUMN_TYPES.join(", ")
            ),
        );
    }
    subresources(version, &source["schema"]["openAPIV3Schema"], &mut unmet);
    selectable_fields(version, &mut unmet);
    unmet.0
}

fn subresources(version: &Version, root: &Value, unmet: &mut Unmet) {
    let is_under = |key: &str, parent: &str| text(&version.scale()[key]).starts_with(parent);
    let selector = "labelSelectorPath";
    unmet.demand(
        version.scale().is_null()
            || (is_under("specReplicasPath", ".spec.")
                && is_under("statusReplicasPath", ".status.")
                && (!is_set(&version.scale()[selector])
                    || is_under(selector, ".spec.")
                    || is_under(selector, ".status."))),
        "the scale subresource needs specReplicasPath under .spec, statusReplicasPath under \
         .status, and labelSelectorPath under either",
    );
    let keywords = "allOf anyOf oneOf not enum default minProperties maxProperties \
                    x-kubernetes-map-type x-kubernetes-embedded-resource";
    for keyword in keywords.split_whitespace().filter(|_| version.has_status_subresource()) {
        unmet.demand(
            !is_set(&root[keyword]),
            format_args!("with the status subresource, the schema's root cannot have `{keyword}`"),
        );
    }
}

fn selectable_fields(version: &Version, unmet: &mut Unmet) {
    for path in version.selectable_fields() {
        let field = version.schema().at_json_path(path).filter(|_| !path.contains('['));
        unmet.demand(
            field.is_some_and(|it| matches!(it.kind, Type::String | Type::Integer | Type::Boolean))
                && !path.starts_with(".metadata."),
            format_args!("the selectable field `{path}` must be a string, integer or boolean outside the metadata"),
        );
    }
    unmet.demand(
        version.selectable_fields().count() <= SELECTABLE_FIELDS
            && are_distinct(version.selectable_fields()),
        format_args!("there can be {SELECTABLE_FIELDS} selectable fields, and none twice"),
    );
}
