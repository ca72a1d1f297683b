//! `--accept`: reviewed findings pass, and nothing else does.

use std::fs;

use serde_json::json;

use crate::{Folder, OLD, SECRET, new, shop};

const FILES: &str = "-f new.yaml --from old.yaml --objects objects.yaml";
const ACCEPT: &str = "-f new.yaml --from old.yaml --objects objects.yaml --accept ok.yaml";

impl Folder {
    /// Returns the file.
    fn update_accepted(&self) -> String {
        let run = self.check(&format!("{ACCEPT} --update-accepted"));
        assert_eq!(run.code, 0, "{run:?}");
        fs::read_to_string(self.path().join("ok.yaml")).unwrap()
    }
}

fn with_region(schema: &str) -> String {
    OLD.replace("region: {type: string}", &format!("region: {{type: string, {schema}}}"))
}

#[test]
fn the_file_is_written_for_review_and_then_lets_its_findings_pass() {
    let folder = Folder::new();
    let expected = "\
findings:
- crd: shops.example.com
  version: v1
  rule: value-pruned
  severity: loss
  path: spec.login
  objects:
  - town/a
  message: This value would be pruned.
  reason: \"\"
";
    let file = folder.update_accepted();
    assert!(file.contains(expected) && !file.contains(SECRET), "{file}");
    assert_eq!(folder.update_accepted(), file);
    folder.write("ok.yaml", file.replace("reason: \"\"", "reason: Tokens are in *Secrets* now."));
    for (flags, says) in [
        ("", "  accepted loss  value-pruned  spec.login\n"),
        ("", "Reason: Tokens are in *Secrets* now.\n"),
        (" --fail-on loss", "Nothing new: 0 losses, 0 breaking changes, 0 notices, 3 accepted."),
        (" -o markdown", "- accepted loss `spec.login` (value-pruned): "),
        (" -o markdown", r"Reason: Tokens are in \*Secrets\* now."),
    ] {
        let run = folder.check(&format!("{ACCEPT}{flags}"));
        assert!(run.code == 0 && run.stdout.contains(says), "{run:?}");
    }
    let report = folder.json(ACCEPT);
    assert_eq!(json!([report["safe"], report["accepted"], report["stale"]]), json!([false, 3, []]));
    assert_eq!(report["findings"][2]["accepted"], true);
    assert_eq!(report["findings"][2]["reason"], "Tokens are in *Secrets* now.");
}

#[test]
fn a_new_or_worse_change_still_fails() {
    let rule = |text: &str| format!("x-kubernetes-validations: [{{rule: \"{text}\"}}]");
    for (reviewed, later, code) in [
        ("maxLength: 9", "maxLength: 9, description: Where", 0),
        ("maxLength: 9", "maxLength: 8", 1),
        ("maxLength: 9", "maxLength: 9, minLength: 1", 1),
        ("enum: [a, b]", "enum: [a]", 1),
        ("pattern: '^[\"#é]: '", "pattern: '^[\"#é]: '", 0),
        ("pattern: '8e41235'", "pattern: '8e41235'", 0),
        ("pattern: '0X1F'", "pattern: '0X1F'", 0),
        ("pattern: a", "pattern: ab", 1),
        ("default: a", "default: b", 1),
        ("not: {enum: [a]}", "not: {enum: [a, b]}", 1),
        (&rule("self != 'a'"), &rule("self != 'b'"), 1),
    ] {
        let folder = Folder::new();
        let file = folder.write("new.yaml", with_region(reviewed)).update_accepted();
        let run = folder.write("new.yaml", with_region(later)).check(ACCEPT);
        assert_eq!(run.code, code, "{later}: {file}{run:?}");
    }
}

#[test]
fn another_object_fails_unless_every_object_is_accepted() {
    let folder = Folder::new();
    let file = folder.update_accepted().replace("reason: \"\"", "reason: Reviewed");
    folder.write("ok.yaml", &file).write("objects.yaml", shop("c", "{login: {}}"));
    let run = folder.check(&format!("{ACCEPT} --fail-on loss"));
    assert!(run.code == 1 && run.stdout.contains("Not safe: 1 loss"), "{run:?}");
    folder.write("ok.yaml", file.replace("- town/a", "- '*'"));
    assert_eq!(folder.check(ACCEPT).code, 0);
    assert!(!folder.update_accepted().contains("town/c"));
}

#[test]
fn stale_entries_are_told_and_an_update_drops_them_and_keeps_the_other_reasons() {
    let folder = Folder::new();
    let file = folder.update_accepted().replace("reason: \"\"", "reason: Reviewed");
    folder.write("ok.yaml", file).write("objects.yaml", shop("a", "{size: 1}"));
    for format in ["text", "markdown"] {
        let run = folder.check(&format!("{ACCEPT} -o {format}"));
        let (_, stale) = run.stdout.split_once("no longer found").unwrap();
        assert!(run.code == 0 && stale.contains("v1 value-pruned spec.login town/a"), "{run:?}");
    }
    assert_eq!(folder.json(ACCEPT)["stale"][0]["objects"], json!(["town/a"]));
    let file = folder.update_accepted();
    assert!(!file.contains("town/a") && file.matches("reason: Reviewed").count() == 2, "{file}");
}

#[test]
fn a_json_report_serves_as_the_file_and_its_notices_accept_nothing() {
    let folder = Folder::new();
    folder.write("ok.yaml", folder.json(FILES).to_string());
    assert_eq!(folder.check(ACCEPT).code, 0);

    let keeps =
        "x-kubernetes-preserve-unknown-fields: true\n            properties:\n              size";
    folder.write("new.yaml", new().replace("properties:\n              size", keeps));
    folder.write("ok.yaml", folder.json(FILES).to_string()).write("new.yaml", new());
    assert_eq!(folder.json(ACCEPT)["accepted"], 0);
}

#[test]
fn a_check_that_did_not_take_place_cannot_be_accepted() {
    let (folder, line) = (Folder::new(), "-f new.yaml --from old.yaml --fail-on loss");
    folder.write("ok.yaml", folder.json(line).to_string());
    assert_eq!(folder.check(&format!("{line} --accept ok.yaml")).code, 0);
    folder.write("new.yaml", new().replace("size: {type: integer}", ""));
    assert_eq!(folder.check(&format!("{line} --accept ok.yaml")).code, 1);
    let unmet = format!("{ACCEPT} --update-accepted --require shops.example.com:spec.size");
    assert_eq!(folder.check(&unmet).code, 1);
}

#[test]
fn a_bad_file_exits_2_and_is_left_as_it_is() {
    let folder = Folder::new();
    folder.refuses(ACCEPT, "ok.yaml does not exist; add --update-accepted");
    for (text, says) in [
        (OLD, "ok.yaml is no file of accepted findings: it has no list of `findings`"),
        ("findings: [{crd: a, rule: field-gone}]", "findings[0].rule: there is no rule"),
        ("findings: [{rule: field-removed}]", "findings[0]: missing field `crd`"),
        ("findings: [{crd: a, rule: value-pruned, objets: [b]}]", "unknown field `objets`"),
        ("findings: [field-removed]", "expected an entry with `crd` and `rule`"),
        ("findings: [\n", "invalid YAML"),
    ] {
        folder.write("ok.yaml", text).refuses(&format!("{ACCEPT} --update-accepted"), says);
        assert_eq!(fs::read_to_string(folder.path().join("ok.yaml")).unwrap(), text);
    }
    folder.refuses(&format!("{FILES} --accept - --update-accepted"), "to name a file");
    assert_eq!(folder.write("ok.yaml", "# None yet.\n").check(ACCEPT).code, 1);
}
