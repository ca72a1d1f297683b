//! Real releases, and the cases of another checker. They belong to other projects, so they are read
//! from `../shared` beside the repository, and the tests are skipped without them.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::Folder;

/// The folders of a collection that have this file.
fn cases(collection: &str, file: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(collection);
    let Ok(entries) = fs::read_dir(folder) else {
        // The test harness would swallow `eprintln!`.
        let note = format!("skipped: ../shared/{collection} is absent\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
        return Vec::new();
    };
    let folders = entries.map(|entry| entry.unwrap().path());
    let cases: Vec<_> = folders.filter(|case| case.join(file).exists()).collect();
    assert!(!cases.is_empty(), "{collection} has no {file}");
    cases
}

fn findings(case: &Path, line: &str) -> Vec<Value> {
    let folder = Folder::new();
    std::os::unix::fs::symlink(case, folder.path().join("case")).unwrap();
    serde_json::from_value(folder.json(line)["findings"].take()).unwrap()
}

fn text<'a>(finding: &'a Value, key: &str) -> &'a str {
    finding[key].as_str().unwrap_or_default()
}

/// The lines of a file of expectations, each with the old version that its section names.
fn by_version(file: &Path) -> Vec<(String, String)> {
    let (mut version, mut lines) = (String::new(), Vec::new());
    for line in fs::read_to_string(file).unwrap().lines() {
        if line.starts_with("## ") {
            version = line.split([' ', ':']).nth(2).unwrap().into();
        } else if !line.starts_with('#') && !line.is_empty() {
            lines.push((version.clone(), line.into()));
        }
    }
    lines
}

#[test]
fn releases_have_the_listed_removals_and_changes() {
    for case in cases("crd-corpus", "removed.txt") {
        let found = findings(&case, "-f case/new.yaml --from case/old.yaml");
        let removed = found.iter().filter(|it| it["rule"] == "field-removed").map(|it| {
            let kept = if text(it, "message").contains("pruned") { "" } else { " (kept)" };
            (text(it, "version").to_owned(), format!("{}{kept}", text(it, "path")))
        });
        let expected = BTreeSet::from_iter(by_version(&case.join("removed.txt")));
        let removed: BTreeSet<_> = removed.collect();
        let differences: Vec<_> = removed.symmetric_difference(&expected).collect();
        assert!(differences.is_empty(), "{}: {differences:#?}", case.display());

        for (version, line) in by_version(&case.join("other-changes.txt")) {
            let (rule, path) = listed_change(&line);
            let is_it = |it: &Value| {
                it["version"] == version && it["rule"] == rule && text(it, "path") == path
            };
            assert!(found.iter().any(is_it), "{}: {version}: {line}", case.display());
        }
    }
}

fn listed_change(line: &str) -> (&'static str, String) {
    let words: Vec<_> = line.split(' ').collect();
    let path = words[1].replace("<root>", "");
    let rule = match words[0] {
        "required-added" => {
            return (
                "required-added",
                format!("{path}.{}", words[2]).trim_start_matches('.').into(),
            );
        }
        "cel-added-or-changed" => "cel-rule-added",
        "enum-introduced" | "enum-removed" => "enum-narrowed",
        "format" => "format-changed",
        "list-type" => "list-type-changed",
        "pattern" => "pattern-changed",
        "type" => "type-changed",
        _ => "bound-narrowed",
    };
    (rule, path)
}

#[test]
fn samples_lose_the_listed_values() {
    for case in cases("crd-corpus", "samples-pruned.txt") {
        let listed = fs::read_to_string(case.join("samples-pruned.txt")).unwrap();
        for line in listed.lines().filter(|line| !line.starts_with('#')) {
            let file = line.split(' ').next().unwrap();
            let expected = line.split(['[', ']']).nth(1).unwrap().split('\'').skip(1).step_by(2);
            let found = findings(
                &case,
                &format!("-f case/new.yaml --from case/old.yaml --objects case/{file}"),
            );
            let pruned = found.iter().filter(|it| it["rule"] == "value-pruned");
            assert_eq!(
                Vec::from_iter(pruned.map(|it| text(it, "path"))),
                Vec::from_iter(expected),
                "{line}"
            );
            assert!(found.iter().all(|it| it["rule"] != "unknown"), "{line}");
        }
    }
}

#[test]
fn an_unchanged_crd_and_its_samples_have_no_findings() {
    for case in cases("crd-corpus", "crd.yaml") {
        let found = findings(&case, "-f case/crd.yaml --from case/crd.yaml --objects case/samples");
        assert_eq!(found, [] as [Value; 0], "{}", case.display());
    }
}

#[test]
fn no_released_crd_is_taken_for_one_that_the_api_server_refuses() {
    for file in ["old.yaml", "new.yaml", "crd.yaml"] {
        for case in cases("crd-corpus", file) {
            for document in fleetwright_manifests::read_all(&[case.join(file)]).unwrap() {
                let crd = fleetwright_schema_check::Crd::parse(&document.value).unwrap();
                assert_eq!(crd.refusals(None), [], "{}", document.origin);
            }
        }
    }
}

/// Our rule and severity for an error of crdify. The manual lists those that are notices.
fn counterpart(check: &str, error: &str) -> &'static str {
    let says = |words| error.contains(words);
    match check {
        "default" if says("added") => "default-added breaking",
        "default" if says("removed") => "default-removed breaking",
        "default" => "default-changed breaking",
        "description" => "description-changed notice",
        "enum" if says("values added") => "loosened notice",
        "enum" => "enum-narrowed breaking",
        "nullable" if says("added") => "loosened notice",
        "nullable" => "nullable-removed breaking",
        "pattern" if says("removed") => "loosened notice",
        "pattern" => "pattern-changed breaking",
        "required" => "required-added",
        "type" | "unhandled" => "type-changed breaking",
        "scope" => "scope-changed breaking",
        "existingFieldRemoval" => "field-removed breaking",
        bound if bound.starts_with("min") || bound.starts_with("max") => "bound-narrowed breaking",
        other => panic!("crdify's check {other} has no counterpart"),
    }
}

/// Each error of crdify, as the path and the counterpart.
fn crdify_errors(expected: &Value) -> Vec<(String, &'static str)> {
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut results: Vec<_> =
        each(&expected["crdValidation"]).into_iter().map(|it| (String::new(), it)).collect();
    for property in each(&expected["sameVersionValidation"])
        .iter()
        .flat_map(|it| each(&it["propertyComparisons"]))
    {
        let path = text(&property, "property").trim_start_matches(['^', '.']);
        results
            .extend(each(&property["comparisonResults"]).into_iter().map(|it| (path.into(), it)));
    }
    let error = |(path, result): (String, Value)| {
        (path, counterpart(text(&result, "name"), result["errors"][0].as_str().unwrap()))
    };
    results.into_iter().map(error).collect()
}

#[test]
fn every_change_that_crdify_reports_is_found() {
    for case in cases("peer-cases/crdify", "expected.json") {
        let expected =
            serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        let (errors, found) =
            (crdify_errors(&expected), findings(&case, "-f case/b.yaml --from case/a.yaml"));
        if errors.is_empty() {
            assert!(found.iter().all(|it| it["severity"] == "notice"), "{}", case.display());
        }
        for (path, counterpart) in errors {
            let is_it = |it: &Value| {
                let ours = format!("{} {}", text(it, "rule"), text(it, "severity"));
                // crdify also reports each keyword of a removed field as removed.
                let is_gone = it["rule"] == "field-removed" && it["path"] == path;
                is_gone || (ours.starts_with(counterpart) && text(it, "path").starts_with(&path))
            };
            assert!(found.iter().any(is_it), "{}: {path} {counterpart}", case.display());
        }
    }
}
