//! The demands on the parts of a CRD that lie outside its schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::refusals::{Refusals, is_set, items, text};
use crate::{Crd, Version, schema::Type};

const APPROVAL: &str = "api-approved.kubernetes.io";
const COLUMN_TYPES: [&str; 5] = ["integer", "number", "string", "boolean", "date"];
const COLUMN_FORMATS: [&str; 9] =
    ["", "int32", "int64", "float", "double", "byte", "date", "date-time", "password"];
const SELECTABLE_FIELDS: usize = 8;
const ANNOTATION_BYTES: usize = 256 << 10;

pub(super) fn check(crd: &Crd, out: &mut Refusals) {
    let spec = &crd.manifest()["spec"];
    only(spec, "spec", "group names scope versions conversion preserveUnknownFields", out);
    only(&spec["names"], "spec.names", "kind listKind plural singular shortNames categories", out);
    names(crd, out);
    metadata(crd, out);
    if !is_template(&spec["conversion"]) {
        conversion(&spec["conversion"], out);
    }
    if crd.preserves_unknown_fields() && crd.converts_by_webhook() {
        out.add("a conversion webhook needs spec.preserveUnknownFields to be false");
    }
}

/// kubectl has the server refuse a field that it does not know.
fn only(object: &Value, what: &str, fields: &str, out: &mut Refusals) {
    for name in object.as_object().into_iter().flat_map(|it| it.keys()) {
        let is_known = fields.split(' ').any(|field| field == name);
        out.demand(is_known, format_args!("{what} has the unknown field `{name}`"));
    }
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

fn names(crd: &Crd, out: &mut Refusals) {
    let names = &crd.manifest()["spec"]["names"];
    let is_part = |part: &str| !part.is_empty() && !part.starts_with('-') && !part.ends_with('-');
    let is_domain = crd.group().contains('.') && crd.group().split('.').all(is_part);
    out.demand(is_domain, "spec.group must be a domain with at least one dot");
    let kinds = ["kind", "listKind"].map(|key| text(&names[key]).to_lowercase());
    let plain = ["plural", "singular"].map(|key| text(&names[key])).into_iter();
    let lists = ["shortNames", "categories"].into_iter().flat_map(|key| items(&names[key]));
    let versions = || crd.versions().iter().map(Version::name);
    let all = plain.chain(kinds.iter().map(String::as_str)).filter(|name| !name.is_empty());
    for name in all.chain(lists.map(text)).chain(versions()).filter(|name| !is_label(name)) {
        out.add(&format!("the name `{name}` must be a DNS label that starts with a letter"));
    }
    out.demand(names["kind"] != names["listKind"], "spec.names.listKind must differ from the kind");
    out.demand(are_distinct(versions()), "two versions have the same name");
}

fn are_distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    names.all(|name| seen.insert(name))
}

fn metadata(crd: &Crd, out: &mut Refusals) {
    let metadata = &crd.manifest()["metadata"];
    let entries = |key: &str| metadata[key].as_object().into_iter().flatten();
    for (key, value) in entries("labels").chain(entries("annotations")) {
        let is_text = value.is_string() || value.is_null();
        out.demand(is_text, format!("the label or annotation `{key}` must be a string; quote it"));
    }
    for (key, value) in entries("labels").filter(|(_, value)| !is_template(value)) {
        let (value, is_mark) = (text(value), |c| "-_.".contains(c));
        let fits = value.len() <= 63
            && value.trim_matches(is_mark) == value
            && value.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c));
        out.demand(fits, format_args!("the label `{key}` has a value that no label may have"));
    }
    let bytes: usize = entries("annotations").map(|(key, it)| key.len() + text(it).len()).sum();
    out.demand(bytes <= ANNOTATION_BYTES, "its annotations exceed 256 KiB");
    let group = format!(".{}", crd.group());
    let approval = text(&metadata["annotations"][APPROVAL]);
    let is_protected = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    if is_protected && !approval.starts_with("unapproved") && !approval.contains("://") {
        out.add(&format!(
            "a group of Kubernetes' own needs the annotation `{APPROVAL}`, with a URL or `unapproved`"
        ));
    }
}

fn conversion(conversion: &Value, out: &mut Refusals) {
    let client = &conversion["webhook"]["clientConfig"];
    let reviews = items(&conversion["webhook"]["conversionReviewVersions"]);
    if conversion["strategy"] != "Webhook" {
        let is_none = conversion.is_null() || conversion["strategy"] == "None";
        out.demand(is_none, "spec.conversion.strategy must be None or Webhook");
        let is_bare = client.is_null() && reviews.is_empty();
        return out.demand(is_bare, "spec.conversion.webhook needs the strategy Webhook");
    }
    let (url, service) = (&client["url"], &client["service"]);
    let has_one_address = url.is_null() != service.is_null();
    out.demand(has_one_address, "the conversion webhook needs either a url or a service");
    if url.as_str().is_some_and(|url| !url.starts_with("https://") || url.contains(['?', '#'])) {
        out.add("the conversion webhook's url must start with https, and have no query");
    }
    let is_named = service.is_null() || (is_set(&service["name"]) && is_set(&service["namespace"]));
    out.demand(is_named, "the conversion webhook's service needs a name and a namespace");
    let has_known = reviews.iter().any(|it| it == "v1" || it == "v1beta1");
    if !has_known || !are_distinct(reviews.iter().map(text)) {
        out.add("conversionReviewVersions must have v1 or v1beta1, and no version twice");
    }
}

pub(super) fn check_version(version: &Version, source: &Value, out: &mut Refusals) {
    let fields = "name served storage deprecated deprecationWarning schema subresources \
                  additionalPrinterColumns selectableFields";
    only(source, "the version", fields, out);
    only(&source["subresources"], "`subresources`", "status scale", out);
    if let Some(warning) = source["deprecationWarning"].as_str() {
        out.demand(source["deprecated"] == true, "a deprecationWarning needs `deprecated: true`");
        let fits = (1..=256).contains(&warning.len()) && !warning.contains(char::is_control);
        out.demand(fits, "a deprecationWarning must be one line of 1 to 256 bytes");
    }
    for column in items(&source["additionalPrinterColumns"]) {
        only(column, "a printer column", "name type format description priority jsonPath", out);
        let name = text(&column["name"]);
        out.demand(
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
    subresources(version, &source["schema"]["openAPIV3Schema"], out);
    selectable_fields(version, out);
}

fn subresources(version: &Version, root: &Value, out: &mut Refusals) {
    let is_under = |key: &str, parent: &str| text(&version.scale()[key]).starts_with(parent);
    let selector = "labelSelectorPath";
    let selector_fits = !is_set(&version.scale()[selector])
        || is_under(selector, ".spec.")
        || is_under(selector, ".status.");
    let replicas_fit =
        is_under("specReplicasPath", ".spec.") && is_under("statusReplicasPath", ".status.");
    out.demand(
        version.scale().is_null() || (replicas_fit && selector_fits),
        "the scale subresource needs specReplicasPath under .spec, statusReplicasPath under \
         .status, and labelSelectorPath under either",
    );
    let keywords = "allOf anyOf oneOf not enum default minProperties maxProperties \
                    x-kubernetes-map-type x-kubernetes-embedded-resource";
    let is_refused = |keyword: &&str| version.has_subresource("status") && is_set(&root[keyword]);
    for keyword in keywords.split_whitespace().filter(is_refused) {
        out.add(&format!("with the status subresource, the schema's root cannot have `{keyword}`"));
    }
}

fn selectable_fields(version: &Version, out: &mut Refusals) {
    for path in version.selectable_fields() {
        let field = version.schema().at_json_path(path).filter(|_| !path.contains('['));
        out.demand(
            field.is_some_and(|it| matches!(it.kind, Type::String | Type::Integer | Type::Boolean))
                && !path.starts_with(".metadata."),
            format_args!("the selectable field `{path}` must be a string, integer or boolean outside the metadata"),
        );
    }
    out.demand(
        version.selectable_fields().count() <= SELECTABLE_FIELDS
            && are_distinct(version.selectable_fields()),
        format_args!("there can be {SELECTABLE_FIELDS} selectable fields, and none twice"),
    );
}
