//! What is printed, and the exit code.

use std::process::Stdio;

use fleetwright_schema_check::Rule;
use serde_json::json;

use crate::{Folder, SECRET, new, shop};

const ALL: &str = "-f new.yaml --from old.yaml --objects objects.yaml";

#[test]
fn json_has_each_removed_field_and_each_topmost_lost_value() {
    let removed = |path| {
        json!({"crd": "shops.example.com", "version": "v1", "rule": "field-removed", "path": path,
            "severity": "breaking", "message": "It leaves the schema, so its values are pruned."})
    };
    let pruned = json!({"crd": "shops.example.com", "version": "v1", "rule": "value-pruned",
        "severity": "loss", "path": "spec.login", "object": "town/a",
        "message": "This value would be pruned."});
    let expected = json!({
        "safe": false,
        "findings": [removed("spec.login"), removed("spec.login.token"), pruned],
        "objectsChecked": 2,
        "unseen": ["Objects in the cluster, and values held in Git or in Helm values."],
    });
    assert_eq!(Folder::new().json(ALL), expected);
}

#[test]
fn yaml_holds_what_the_json_does() {
    let folder = Folder::new();
    let yaml = folder.check(&format!("{ALL} -o yaml")).stdout;
    assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&yaml).unwrap(), folder.json(ALL));
}

#[test]
fn text_folds_descendants_under_their_parent() {
    let expected = "\
shops.example.com v1
  loss      value-pruned  spec.login
            This value would be pruned.
              town/a
  breaking  field-removed  spec.login
            It leaves the schema, so its values are pruned.
              .token

Not seen:
  Objects in the cluster, and values held in Git or in Helm values.

Not safe: 1 loss, 2 breaking changes, 0 notices. 2 objects checked.
";
    assert_eq!(Folder::new().check(ALL).stdout, expected);
}

#[test]
fn markdown_keeps_the_crds_text_as_text() {
    let folder = Folder::new();
    let hostile = r#"region: {type: string, enum: ["<img src=x> @team *b*"]}"#;
    folder.write("new.yaml", new().replace("region: {type: string}", hostile));
    let markdown = folder.check(&format!("{ALL} -o markdown")).stdout;
    for expected in [
        "### `shops.example.com v1`\n",
        "- **loss** `spec.login` (value-pruned): This value would be pruned.\n  - `town/a`\n",
        r#"one of "\<img src=x\> \@team \*b\*"."#,
    ] {
        assert!(markdown.contains(expected), "{markdown}");
    }
}

#[test]
fn values_are_printed_only_on_request() {
    let folder = Folder::new();
    let strict = r#"region: {type: string, enum: [a], pattern: ^a, format: date, x-kubernetes-validations: [
                {rule: "self == 'a'", messageExpression: "self"}, {rule: "int(self) > 0"}]}"#;
    folder.write("new.yaml", new().replace("region: {type: string}", strict));
    folder.write(
        "objects.yaml",
        shop("a", &format!("{{region: {SECRET}, login: {{token: {SECRET}}}}}")),
    );
    for format in ["text", "json", "markdown"] {
        let quiet = folder.check(&format!("{ALL} -o {format}"));
        assert!(quiet.stdout.contains("object-invalid") && !format!("{quiet:?}").contains(SECRET));
        assert!(folder.check(&format!("{ALL} -o {format} --show-values")).stdout.contains(SECRET));
    }
}

#[test]
fn the_exit_code_follows_fail_on_and_require() {
    let folder = Folder::new();
    folder.write("spared.yaml", shop("b", "{size: 2}")).write("none.yaml", "kind: List\nitems: []");
    folder.write("wrong.yaml", "apiVersion: v1\nkind: Pod");
    for (line, code) in [
        ("-f old.yaml --objects objects.yaml", 0),
        ("-f old.yaml --fail-on loss", 0),
        ("-f new.yaml --objects spared.yaml", 1),
        ("-f new.yaml --objects spared.yaml --fail-on loss", 0),
        ("-f new.yaml --objects none.yaml --fail-on loss", 0),
        ("-f new.yaml --objects objects.yaml --fail-on loss", 1),
        ("-f new.yaml --objects wrong.yaml --fail-on loss", 1),
        ("-f new.yaml --fail-on loss", 1),
        ("--require shops.example.com:spec.login.token", 0),
        ("--require shops.example.com:spec.logon", 1),
        ("--require stalls.example.com:spec", 1),
        ("-f new.yaml --objects none.yaml --fail-on loss --require shops.example.com:spec.size", 0),
        (
            "-f new.yaml --objects none.yaml --fail-on loss --require shops.example.com:spec.login",
            1,
        ),
    ] {
        let run = folder.check(&format!("--from old.yaml {line}"));
        assert_eq!(run.code, code, "{line}: {run:?}");
    }
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let folder = Folder::new();
    for format in ["text", "json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&format!("{ALL} -o {format}"));
        assert_eq!(command.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(1));
    }
}

#[test]
fn a_migration_leaves_what_its_rules_do_not_handle() {
    let folder = Folder::new();
    let rules = |kind: &str, rule: &str| {
        let from = format!("{{apiVersion: example.com/v1, kind: {kind}}}");
        folder.write(
            "rules.yaml",
            format!("kind: Migration\nspec: {{from: {from}, fields: [{rule}]}}"),
        );
    };
    let line = format!("{ALL} --migration rules.yaml");
    let harm =
        || folder.findings(&line).into_iter().filter(|it| it.contains("town/")).collect::<Vec<_>>();
    rules("Shop", "{drop: {path: spec.login}}");
    assert_eq!(folder.check(&line).code, 0);
    rules("Shop", "{move: {from: spec.login.token, to: spec.region}}");
    assert!(harm().is_empty());
    rules("Shop", "{move: {from: spec.login, to: spec.logon}}");
    assert_eq!(harm(), ["loss value-pruned spec.logon town/a"]);
    rules("Shop", "{move: {from: spec.login.token, to: spec.size}}");
    assert_eq!(
        harm(),
        ["loss value-overwritten spec.size town/a", "breaking object-invalid spec.size town/a"]
    );
    rules("Stall", "{drop: {path: spec.login}}");
    folder.refuses(&line, "none of the CRDs");
}

#[test]
fn the_manual_has_every_rule() {
    let manual = include_str!("../../../../docs/check.md");
    // serde's complaint of an unknown name lists all the others.
    let complaint = serde_json::from_value::<Rule>(json!("unheard-of")).unwrap_err().to_string();
    let rules: Vec<_> = complaint.split('`').skip(3).step_by(2).collect();
    assert!(rules.contains(&"value-pruned") && rules.contains(&"description-changed"), "{rules:?}");
    for rule in rules {
        assert!(manual.contains(&format!("`{rule}`")), "{rule}");
    }
}
