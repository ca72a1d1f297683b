//! Tables of changes, and what each gives for the schema and for an object.

use fleetwright_schema_check::{Change, Crd, Finding, Requirement, Severity};
use serde_json::{Value, json};

fn yaml(text: &str) -> Value {
    fleetwright_manifests::parse("test", &format!("it: {text}")).unwrap()[0].value["it"].clone()
}

/// Each version is a name with `*` for storage or `-` for unserved, and the properties at the root.
fn crd(versions: &[(&str, &str)], webhook: bool) -> Crd {
    let version = |(name, properties): &(&str, &str)| {
        json!({"name": name.trim_end_matches(['*', '-']), "served": !name.ends_with('-'),
            "storage": name.ends_with('*'),
            "schema": {"openAPIV3Schema": {"type": "object", "properties": yaml(properties)}}})
    };
    let manifest = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "metadata": {"name": "shops.example.com"},
        "spec": {"group": "example.com", "names": {"kind": "Shop", "plural": "shops"},
            "scope": "Namespaced", "versions": Vec::from_iter(versions.iter().map(version)),
            "conversion": {"strategy": if webhook { "Webhook" } else { "None" }}},
    });
    Crd::parse(&manifest).unwrap()
}

/// The field `a` changes from one schema to another.
fn change(old: &str, new: &str) -> Change {
    let crd = |schema: &str| {
        let schema = schema
            .replace("PRESERVE", "x-kubernetes-preserve-unknown-fields: true")
            .replace("OBJECT", "type: object, properties")
            .replace("MAP", "type: object, additionalProperties")
            .replace("LIST", "type: array, items")
            .replace("CEL", "x-kubernetes-validations")
            .replace("TEXT", "type: string");
        crd(&[("v1*", &format!("{{a: {{{schema}}}}}"))], false)
    };
    Change::new(crd(old), crd(new))
}

fn shop(a: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "x"}, "a": yaml(a)})
}

fn brief(findings: &[Finding]) -> String {
    let words =
        |it: &Finding| format!("{} {} {}", it.severity, it.rule, it.path.as_deref().unwrap_or("-"));
    findings.iter().map(words).collect::<Vec<_>>().join(", ")
}

/// The rows of a table, split at `|`.
fn rows<const N: usize>(table: &str) -> impl Iterator<Item = [&str; N]> {
    table
        .trim()
        .lines()
        .map(|row| Vec::from_iter(row.split('|').map(str::trim)).try_into().unwrap())
}

#[test]
fn schema_changes() {
    let table = "
TEXT | TEXT |
OBJECT: {b: {TEXT}, c: {TEXT}} | OBJECT: {b: {TEXT}} | breaking field-removed a.c
LIST: {MAP: {OBJECT: {b: {OBJECT: {c: {TEXT}}}}}} | LIST: {MAP: {type: object}} | breaking field-removed a[]{}.b, breaking field-removed a[]{}.b.c
OBJECT: {b: {TEXT}} | type: object, PRESERVE | notice loosened a, notice field-removed a.b
OBJECT: {b: {TEXT}} | LIST: {OBJECT: {b: {TEXT}}} | breaking type-changed a, breaking field-removed a.b
type: integer | type: number | notice type-changed a
x-kubernetes-int-or-string: true | TEXT | breaking type-changed a
LIST: {TEXT} | LIST: {TEXT}, x-kubernetes-list-type: set | breaking list-type-changed a
LIST: {TEXT} | LIST: {TEXT}, x-kubernetes-list-type: atomic |
type: object | type: object, x-kubernetes-map-type: atomic | breaking map-type-changed a
type: object, PRESERVE | type: object | breaking unknown-fields-pruned a
MAP: {TEXT} | OBJECT: {b: {TEXT}} | breaking unknown-fields-pruned a
type: object, PRESERVE | OBJECT: {b: {TEXT}}, PRESERVE | breaking field-added a.b
type: object, x-kubernetes-embedded-resource: true | type: object | breaking embedded-resource-changed a
OBJECT: {b: {TEXT}} | OBJECT: {b: {TEXT}}, required: [b] | breaking required-added a.b
OBJECT: {b: {TEXT, default: x}} | OBJECT: {b: {TEXT, default: x}}, required: [b] | notice required-added a.b
type: object | OBJECT: {b: {OBJECT: {c: {TEXT}}, required: [c]}} | notice field-added a.b
TEXT, enum: [a, b] | TEXT, enum: [b, c] | breaking enum-narrowed a, notice loosened a
TEXT, enum: [a] | TEXT | notice loosened a
minimum: 1 | minimum: 1, exclusiveMinimum: true | breaking bound-narrowed a
maximum: 1, multipleOf: 4 | maximum: 2, multipleOf: 2 | notice loosened a, notice loosened a
TEXT | TEXT, minLength: 0, maxLength: 9 | breaking bound-narrowed a
TEXT | TEXT, pattern: a, format: date | breaking pattern-changed a, breaking format-changed a
TEXT, nullable: true | TEXT | breaking nullable-removed a
TEXT | TEXT, not: {enum: [a]} | breaking combination-changed a
CEL: [{rule: a}] | CEL: [{rule: b}] | breaking cel-rule-added a, notice loosened a
CEL: [{rule: a}] | CEL: [{rule: a, message: b}] |
OBJECT: {b: {TEXT, default: x}}, PRESERVE | type: object, PRESERVE | notice field-removed a.b, breaking default-removed a.b
TEXT | TEXT, default: a | breaking default-added a
default: a | default: b | breaking default-changed a
TEXT, default: a | TEXT | breaking default-removed a
description: a | description: b | notice description-changed a
";
    for [old, new, expected] in rows(table) {
        assert_eq!(brief(&change(old, new).schema_findings()), expected, "{old} -> {new}");
    }
}

#[test]
fn likely_renames_are_suggested() {
    let table = "
timeout: {TEXT} | timeoutSeconds: {type: integer} | a.timeoutSeconds
admin: {TEXT, description: Who} | superuser: {TEXT, description: Who}, other: {TEXT} | a.superuser
token: {TEXT} | login: {OBJECT: {token: {TEXT}}} | a.login.token
token: {TEXT} | tokenA: {TEXT}, tokenB: {TEXT} |
token: {TEXT} | colour: {TEXT} |
";
    for [old, new, expected] in rows(table) {
        let [old, new] = [old, new].map(|fields| format!("OBJECT: {{{fields}}}"));
        let message = change(&old, &new).schema_findings().remove(0).message;
        assert_eq!(message.split('`').nth(1).unwrap_or_default(), expected, "{old} -> {new}");
    }
}

#[test]
fn what_happens_to_an_object() {
    let table = r#"
LIST: {OBJECT: {b: {MAP: {TEXT}}}} | LIST: {type: object} | [{}, {b: {c: d}}] | loss value-pruned a[1].b |
MAP: {TEXT} | type: object | {x.y: z} | loss value-pruned a["x.y"] |
type: object | type: object | {never: stored} | |
TEXT, nullable: true | TEXT | null | loss value-pruned a | This null
TEXT | TEXT, maxLength: 1 | ab | breaking object-invalid a | Ratcheting lets updates through
TEXT, maxLength: 1 | TEXT, maxLength: 1 | ab | notice object-invalid a | already
type: object, PRESERVE | OBJECT: {b: {TEXT}}, PRESERVE, required: [b] | {c: d} | breaking object-invalid a.b | every update is refused
TEXT | TEXT, CEL: [{rule: "size(self) == 1"}] | é | |
TEXT | TEXT, CEL: [{rule: "self == oldSelf"}] | b | |
TEXT | TEXT, CEL: [{rule: "self != oldSelf && true"}, {rule: "self == 'a'"}] | b | breaking object-invalid a | every update is refused
TEXT | TEXT, CEL: [{rule: "cel.bind(x, self, x == 'b')"}] | b | breaking unknown a | Only the API server
TEXT | TEXT, CEL: [{rule: "self ==="}] | b | breaking unknown a |
TEXT, CEL: [{rule: "mystery(self)"}] | TEXT, CEL: [{rule: "mystery(self)"}] | b | |
OBJECT: {b: {TEXT, default: x}} | OBJECT: {b: {TEXT, default: z}} | {} | breaking default-relied-on a.b | would be "z"
OBJECT: {b: {TEXT, default: x}} | OBJECT: {b: {TEXT}} | {b: x} | breaking default-relied-on a.b | would be unset
OBJECT: {b: {TEXT, default: x}} | OBJECT: {b: {TEXT}} | {b: own} | |
OBJECT: {b: {TEXT}} | OBJECT: {b: {TEXT, default: x}} | {} | notice default-relied-on a.b |
"#;
    for [old, new, value, expected, says] in rows(table) {
        let findings = change(old, new).object_findings(&shop(value));
        assert_eq!(brief(&findings), expected, "{old} -> {new}");
        assert!(findings.iter().all(|it| it.message.contains(says)), "{findings:?}");
    }
}

#[test]
fn a_default_that_a_writer_owns_is_stored() {
    let mut object = shop("x");
    object["metadata"]["managedFields"] = json!([{"fieldsV1": {"f:a": {}}}]);
    let findings = change("TEXT, default: x", "TEXT").object_findings(&object);
    assert_eq!(brief(&findings), "notice default-relied-on a");
}

#[test]
fn versions_come_and_go() {
    let table = "
v1* v2 | v2* | | breaking stored-version-removed -, notice storage-version-changed -, breaking version-removed -, breaking field-removed a | loss value-pruned a
v1* v2 | v1- v2* | | notice storage-version-changed -, breaking version-unserved -, breaking field-removed a | loss value-pruned a
v1* | v1 v2* | | notice storage-version-changed -, breaking field-not-stored a, notice version-added - | loss value-pruned a
v1* | v1 v2* | webhook | notice conversion-changed -, notice storage-version-changed -, notice version-added - | breaking unknown -
v1* | v1* v2 | webhook | notice conversion-changed -, notice version-added - |
v0- v1* | v1* | | notice version-removed -, notice field-added a |
";
    let parse = |names: &str, webhook| {
        let fields = |name: &str| if name.starts_with("v1") { "{a: {type: string}}" } else { "{}" };
        crd(&Vec::from_iter(names.split(' ').map(|name| (name, fields(name)))), webhook)
    };
    for [old, new, webhook, schema, object] in rows(table) {
        let change = Change::new(parse(old, false), parse(new, !webhook.is_empty()));
        assert_eq!(brief(&change.schema_findings()), schema, "{old} -> {new}");
        assert_eq!(brief(&change.object_findings(&shop("x"))), object, "{old} -> {new}");
    }
}

/// Each version is a name and a letter for its schema. `@` adds a webhook.
fn versioned(versions: &str) -> Crd {
    let schema = |letter| match letter {
        "A" => "{a: {type: object, properties: {b: {type: string}}}}",
        "P" => "{a: {type: object, x-kubernetes-preserve-unknown-fields: true}}",
        "E" => "{a: {type: object}}",
        "S" => "{a: {type: string}}",
        "D" => "{a: {type: object, properties: {b: {type: string, default: x}}}}",
        _ => "{}",
    };
    let pairs = versions.split(' ').filter_map(|word| word.split_once(':'));
    crd(&Vec::from_iter(pairs.map(|(name, letter)| (name, schema(letter)))), versions.contains('@'))
}

fn edited(crd: &Crd, edit: impl FnOnce(&mut Value)) -> Crd {
    let mut manifest = crd.manifest().clone();
    edit(&mut manifest);
    Crd::parse(&manifest).unwrap()
}

fn breaking(mut findings: Vec<Finding>) -> String {
    findings.retain(|it| it.severity > Severity::Notice);
    brief(&findings).replace("breaking ", "")
}

#[test]
fn versions_that_no_webhook_converts_must_agree() {
    let table = "
v1*:A | v1*:A v2:A | |
v1*:A | v1*:A v2-:E | |
v1*:A | v1*:A v2:E @ | |
v1*:A v2:E | v1*:A v2:E | |
v1*:A | v1*:A v2:E | field-not-served a.b | loss value-pruned a.b
v1*:A v2-:E | v1*:A v2:E | field-not-served a.b | loss value-pruned a.b
v1*:A | v1*:A v2:S | versions-differ a, field-not-served a.b | loss value-pruned a.b
v1*:A | v1*:A v2:D | versions-differ a.b |
v1*:P | v1*:P v2:E | field-not-served a | loss value-pruned a.b
v1*:E | v1*:E v2:A | field-not-stored a.b |
v1*:A | v1*:A v2:P | field-not-stored a, field-not-stored a.b |
v1*:P | v1:P v2*:E | field-not-stored a | loss value-pruned a.b
v1*:E v2:E | v1*:A v2:E | field-not-served a.b |
v1*:E v2:A | v1:E v2*:A | field-not-served a.b |
v1*:A v2:A | v1*:A v2:E | field-removed a.b | loss value-pruned a.b
v1*:A v2:E @ | v1*:A v2:E | conversion-changed -, field-not-served a.b |
";
    for [old, new, schema, object] in rows(table) {
        let change = Change::new(versioned(old), versioned(new));
        assert_eq!(breaking(change.schema_findings()), schema, "{old} -> {new}");
        assert_eq!(breaking(change.object_findings(&shop("{b: x}"))), object, "{old} -> {new}");
    }
}

#[test]
fn a_version_prunes_what_is_stored_in_it() {
    let table = "
v0-:A v1*:A | v0-:A v1*:A | |
v0-:A v1*:A | v0-:E v1*:A | field-not-stored a.b | loss value-pruned a.b
v0-:A v1*:A @ | v0-:E v1*:A @ | field-not-stored a.b | unknown -
v0:A v1*:A @ | v0:E v1*:A @ | field-removed a.b | unknown -
";
    for [old, new, schema, object] in rows(table) {
        let stored = |it: &mut Value| it["status"] = json!({"storedVersions": ["v0", "v1"]});
        let change = Change::new(edited(&versioned(old), stored), versioned(new));
        assert_eq!(breaking(change.schema_findings()), schema, "{old} -> {new}");
        assert_eq!(breaking(change.object_findings(&shop("{b: x}"))), object, "{old} -> {new}");
    }
}

#[test]
fn pruning_is_switched_on() {
    let table = "
A keeps | A | unknown-fields-pruned - | loss value-pruned a.c
none | A | unknown-fields-pruned -, field-added a | loss value-pruned a.c
A keeps | P | unknown-fields-pruned - |
A keeps | E keeps | |
none | none | |
A | A keeps | crd-refused - |
";
    let parse = |words: &str| {
        edited(&versioned(&format!("v1*:{words}")), |crd| {
            crd["spec"]["preserveUnknownFields"] = json!(words.len() > 1);
            if words == "none" {
                crd["spec"]["versions"][0].as_object_mut().unwrap().remove("schema");
            }
        })
    };
    for [old, new, schema, object] in rows(table) {
        let change = Change::new(parse(old), parse(new));
        let findings = [change.schema_findings(), parse(new).refusals(Some(change.old()))].concat();
        let mut findings = Vec::from_iter(breaking(findings).split(", ").map(String::from));
        findings.sort_by(|a, b| b.cmp(a));
        assert_eq!(findings.join(", "), schema, "{old} -> {new}");
        let findings = change.object_findings(&shop("{b: x, c: z}"));
        assert_eq!(breaking(findings), object, "{old} -> {new}");
    }
}

#[test]
fn what_clients_call_changes() {
    let table = "
subresources | {scale: {specReplicasPath: .spec.a}} | {scale: {specReplicasPath: .spec.b}} | subresource-changed -
subresources | {scale: {specReplicasPath: .spec.a}} | {scale: {specReplicasPath: .spec.a, labelSelectorPath: .spec.b}} |
selectableFields | [{jsonPath: .a.b}] | [] | selectable-field-removed a.b
selectableFields | [] | [{jsonPath: .a.b}] |
";
    for [key, old, new, expected] in rows(table) {
        let with =
            |value| edited(&versioned("v1*:A"), |it| it["spec"]["versions"][0][key] = yaml(value));
        assert_eq!(
            breaking(Change::new(with(old), with(new)).schema_findings()),
            expected,
            "{new}"
        );
    }
}

#[test]
fn a_fault_is_excused_only_if_the_installed_crd_has_it() {
    let faulty = crd(
        &[("v1*", "{a: {type: array, items: {type: object}, x-kubernetes-list-type: set}}")],
        false,
    );
    let installed = edited(&faulty, |it| it["metadata"]["uid"] = json!("1"));
    assert_eq!(breaking(faulty.refusals(Some(&faulty))), "crd-refused a");
    assert_eq!(breaking(faulty.refusals(Some(&installed))), "");
}

#[test]
fn a_new_rule_that_cannot_be_compiled_here_is_unknown() {
    let chain = format!("1{} > 0", " + 1".repeat(2000));
    let nested = format!("{}true{}", "(".repeat(200), ")".repeat(200));
    for rule in ["self.sort() == self", r#"self[0] == """a"b""""#, &chain, &nested] {
        let change = change("LIST: {TEXT}", &format!("LIST: {{TEXT}}, CEL: [{{rule: '{rule}'}}]"));
        let (old, new) = (change.old(), change.new_crd());
        assert_eq!(breaking(new.refusals(Some(old))), "unknown a");
        assert_eq!(breaking(new.refusals(Some(new))), "");
    }
}

#[test]
fn an_owner_reference_needs_its_version() {
    let change =
        Change::new(crd(&[("v1", "{}"), ("v2*", "{}")], false), crd(&[("v2*", "{}")], false));
    let owner = |api_version| json!({"apiVersion": api_version, "kind": "Shop"});
    let owners = ["example.com/v2", "example.com/v1", "example.org/v1"].map(owner);
    let findings = change.owner_findings(&json!({"metadata": {"ownerReferences": owners}}));
    assert_eq!(brief(&findings), "breaking owner-version-gone metadata.ownerReferences[1]");
}

#[test]
fn a_requirement_is_met_by_a_field_that_is_kept() {
    let change =
        change("TEXT", "OBJECT: {b: {LIST: {MAP: {TEXT}}}, free: {type: object, PRESERVE}}");
    for (tail, met) in [
        (":a.b[]{}", true),
        ("/v1:.a.free.x.y", true),
        (":a.b.x", false),
        (":a.c", false),
        ("/v2:a", false),
    ] {
        let requirement: Requirement = format!("shops.example.com{tail}").parse().unwrap();
        assert_eq!(requirement.check(Some(change.new_crd())).is_none(), met, "{tail}");
    }
}
