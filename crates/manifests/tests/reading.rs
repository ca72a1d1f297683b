//! Syntax, Lists, charts and limits.

use std::{fs, path::Path};

use flate2::{Compression, write::GzEncoder};
use fleetwright_manifests::{ChartPart, Document, Error, parse, read, read_all};
use serde_json::{Value, json};

const CRD: &str = "kind: CustomResourceDefinition\n";
const MIB: usize = 1 << 20;

fn places(documents: &[Document]) -> Vec<String> {
    documents.iter().map(|it| format!("{}@{}", it.kind(), it.origin.line)).collect()
}

#[track_caller]
fn refused(text: &str, says: &str) {
    let error = parse("f", text).map(|it| it.len()).unwrap_err().to_string();
    assert!(error.contains(says) && !error.contains("hunter2"), "{error}");
}

#[test]
fn each_object_has_its_line() {
    for (text, expected) in [
        ("# note\n\nkind: A\n---\n--- # note\nkind: B\n...\n", &["A@3", "B@6"][..]),
        ("%YAML 1.2\n--- {kind: A}\n", &["A@2"]),
        ("\u{feff}kind: A\n\u{feff}---\n\u{feff}kind: B", &["A@1", "B@3"]),
        ("kind: A\ntext: |\n  ---\n  kind: B\n", &["A@1"]),
        ("---\nitems:\n- kind: A\n  x: 1\n- kind: B\nkind: List\n", &["A@3", "B@5"]),
        ("kind: List\nitems:\n- &a {kind: A}\n- {<<: *a, x: 1}\n", &["A@3", "A@4"]),
        ("kind: List\nitems:\n- {kind: List, items: [{kind: A}]}\n", &["A@3"]),
        (
            "{\"items\": [\n{\"kind\": \"A\"},\n{\n\"kind\": \"B\"}], \"kind\": \"List\"}",
            &["A@2", "B@3"],
        ),
        (
            "{\"kind\": \"AList\", \"apiVersion\": \"v1\", \"items\": [{\"metadata\": {}}]}",
            &["A@1"],
        ),
        ("{\"kind\": \"A\"}\n{\"kind\": \"B\"}\n---\n{\"kind\": C}", &["A@1", "B@2", "C@4"]),
        ("[{\"kind\": \"A\"}]", &["A@1"]),
        ("items: []\nkind: List\n---\nkind: List\nitems:\n---\nnull", &[]),
        (
            "items: [a, b]\nkind: AllowList\n---\nkind: A\nitems: [{kind: B}]",
            &["AllowList@1", "A@4"],
        ),
    ] {
        assert_eq!(places(&parse("f", text).unwrap()), expected, "{text}");
    }
}

/// A comment that makes a document too long to be held, with characters across every boundary.
fn padding() -> String {
    format!("# {}\n", "é€".repeat(3 * MIB / 5))
}

/// The end-to-end test `check::cluster::kubectl_reads` holds the table to kubectl.
#[test]
fn values_are_read_as_kubectl_reads_them_in_a_list_of_any_size() {
    let rows = include_str!("values.txt").lines().map(|row| row.split_once(" | ").unwrap());
    let items: String = rows.clone().map(|(it, _)| format!("- kind: A\n  v: {it}\n")).collect();
    for padding in [String::new(), padding()] {
        let documents = parse("f", &format!("kind: List\n{padding}items:\n{items}")).unwrap();
        assert_eq!(documents.len(), rows.clone().count());
        for (document, (text, expected)) in documents.iter().zip(rows.clone()) {
            assert_eq!(document.value["v"], expected.parse::<Value>().unwrap(), "{text}");
        }
    }
    let hashes = parse("f", &format!("v: [{}]", "8e41235, ".repeat(1000))).unwrap();
    assert_eq!(hashes[0].value["v"], json!(vec!["8e41235"; 1000]));
}

#[test]
fn yaml_that_begins_like_json_is_read_at_any_size() {
    for text in [String::new(), "x".repeat(3 * MIB)] {
        let documents = parse("f", &format!("{{\"a\": \"{text}\", \"kind\": A}}")).unwrap();
        assert_eq!(places(&documents), ["A@1"]);
    }
    let commented = "{\"kind\": \"A\"} # one\n# two\n{\"kind\": \"B\"}";
    assert_eq!(places(&parse("f", commented).unwrap()), ["A@1", "B@3"]);
}

#[test]
fn errors_name_the_line_and_no_value() {
    for (text, says) in [
        ("a: 1\n---\nb: 1\nc: hunter2: x\n", "f:4: invalid YAML"),
        ("a: 1\nb: \"hunter2\n", "f:2: invalid YAML"),
        ("a:\n\tb: hunter2\n", "f:2: invalid YAML"),
        ("a: *hunter2\n", "f:1: invalid YAML"),
        ("a: 1\nb: -.inf\n", "f:2: Kubernetes has no infinite"),
        ("a: {<<: hunter2}\n", "f:1: invalid YAML: `<<` needs a mapping"),
        ("a: !!int hunter2\n", "f:1: invalid YAML"),
        ("a: '{{ .x }}'\n\n\nb: hunter2: x\n", "f:4: invalid YAML"),
        ("a: 1\n---\n{\"a\": 1,\n\"b\": \"hunter2\"]", "f:4: invalid JSON"),
        ("{\"a\": 1} \"hunter2\"", "expected a Kubernetes object"),
        ("hunter2", "f:1: expected a Kubernetes object"),
        ("kind: List\nitems:\n- kind: A\n- hunter2", "f:4: expected a Kubernetes object"),
        ("kind: A\nkind: B\n", "`kind` appears twice"),
        ("apiVersion: v1\nitems:\n- kind: A\n", "cut short"),
        ("a: 1\nb: {{ .Values.hunter2 }}\n", "f:2: this is an unrendered Helm template"),
    ] {
        refused(text, says);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let laughs = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    refused(&format!("a0: &a0 x\n{}", laughs.collect::<String>()), "aliases expand");
    let long = "x".repeat(MIB / 4);
    refused(&format!("a: &a {long}\nb: [{}]", "*a,".repeat(9999)), "exceeds the limit of 16 MiB");
    let items = "- {kind: A, a: *a}\n".repeat(9999);
    refused(&format!("a: &a {long}\nkind: List\nitems:\n{items}"), "aliases expand");
    refused("a: &a [*a]", "f:1");
    for open in ["[", "{\"a\": "] {
        refused(&format!("a: {}", open.repeat(100_000)), "100 levels");
        refused(&format!("{{\"a\": {}", open.repeat(100_000)), "100 levels");
    }
    refused(&(0..200).map(|n| format!("{}a:\n", " ".repeat(n))).collect::<String>(), "100 levels");
    refused(&format!("{{\"a\": \"{}\"}}", "x".repeat(17 * MIB)), "exceeds the limit of 16 MiB");
    refused(&format!("{{\"a\": [{}1]}}", "1,".repeat(1_100_000)), "500000 values");
}

#[test]
fn the_items_of_a_long_list_are_passed_on_before_its_end_is_read() {
    let (folder, padding) = (tempfile::tempdir().unwrap(), "x".repeat(1000));
    let yaml = format!("items:\n{}]", format!("- {{kind: A, a: {padding}}}\n").repeat(2200));
    let json = format!(
        "{{\"items\": [\n{}]",
        format!("{{\"kind\": \"A\", \"a\": \"{padding}\"}},\n").repeat(2200)
    );
    for text in [yaml, json] {
        let (path, mut lines) = (folder.path().join("list"), Vec::new());
        fs::write(&path, text).unwrap();
        let error = read(&[path], |it| -> Result<(), Error> {
            lines.push(it.origin.line);
            Ok(())
        });
        assert!(
            error.as_ref().unwrap_err().to_string().contains("list:2202: invalid"),
            "{error:?}"
        );
        assert_eq!(lines[..2199], Vec::from_iter(2..2201));
    }
}

fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, format!("chart/{name}"), *content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// Reads the files as a chart's folder and as its archive.
fn read_chart(files: &[(&str, &[u8])]) -> [Result<Vec<Document>, Error>; 2] {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join("chart").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    fs::write(folder.path().join("chart.tgz"), archive(files)).unwrap();
    ["chart", "chart.tgz"].map(|name| read_all(&[folder.path().join(name)]))
}

#[test]
fn a_chart_gives_its_crds_and_those_of_its_subcharts() {
    let packed = archive(&[("Chart.yaml", b""), ("crds/a.yaml", b"kind: Packed")]);
    for documents in read_chart(&[
        ("Chart.yaml", b"name: chart"),
        ("charts/a-1.0.tgz", &packed),
        ("charts/b/crds/b.yaml", b"kind: Sub"),
        ("crds/README.md", b"["),
        ("crds/deep/a.yaml", b"kind: Own\ndescription: '{{ .x }}'"),
        ("templates/crd.yaml", CRD.as_bytes()),
        ("templates/pod.yaml", b"kind: Pod\n{{ end }}"),
        ("values.yaml", b"kind: Values"),
    ]) {
        let documents = documents.unwrap();
        assert_eq!(
            places(&documents),
            ["Packed@1", "Sub@1", "Own@1", "CustomResourceDefinition@1"]
        );
        assert_eq!(documents[2].origin.chart_part, Some(ChartPart::Crds));
        assert_eq!(documents[3].origin.chart_part, Some(ChartPart::Templates));
    }
}

#[test]
fn a_chart_with_templated_crds_is_refused() {
    for template in [&format!("{CRD}{{{{ end }}}}"), "\n{{ .Files.Get \"files/crds.yaml\" }}"] {
        for outcome in read_chart(&[("Chart.yaml", b""), ("templates/a.yaml", template.as_bytes())])
        {
            assert!(outcome.unwrap_err().to_string().contains("a.yaml:2: this is an unrendered"));
        }
    }
}

fn read_bytes(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read_all(&[file.path().into()]).unwrap_err().to_string()
}

#[test]
fn bad_archives_and_encodings_are_refused() {
    let chart = |name: &str, content: &[u8]| archive(&[("Chart.yaml", b""), (name, content)]);
    let nested = (0..6).fold(Vec::new(), |inner, _| chart("charts/a.tgz", &inner));
    assert!(read_bytes(&nested).contains("5 nested archives"));
    let part = chart("padding", &vec![0; 4 * MIB]);
    assert!(read_bytes(&archive(&[("charts/a.tgz", &part[..]); 26])).contains("100 MiB"));
    assert!(read_bytes(&part[..part.len() - 4]).contains("no chart archive"));
    assert!(read_bytes(&archive(&[("a.yaml", b"")])).contains("no chart archive"));
    assert!(read_bytes(b"a: 1\nb: caf\xe9\n").contains(":2: this is not text in UTF-8"));
}

#[test]
fn a_folder_is_read_once_despite_links_and_hidden_copies() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    assert!(read_all(&[at("")]).unwrap_err().to_string().contains("no .yaml"));
    fs::create_dir(at("..data")).unwrap();
    fs::write(at("..data/a.yaml"), CRD).unwrap();
    std::os::unix::fs::symlink(Path::new("..data/a.yaml"), at("a.yaml")).unwrap();
    std::os::unix::fs::symlink(Path::new("."), at("loop")).unwrap();
    assert_eq!(read_all(&[at("")]).unwrap().len(), 1);
}
