//! Files as people have them, and input that must be refused.

use serde_json::{Value, json};

use crate::{Folder, OLD, SECRET, new};

const ALL: &str = "-f new.yaml --from old.yaml --objects objects.yaml";
const OTHER: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {a: '{{ b }}'}\n";

fn values(text: &str) -> Vec<Value> {
    let documents = fleetwright_manifests::parse("text", text).unwrap();
    documents.into_iter().map(|document| document.value).collect()
}

fn list(text: &str) -> Value {
    json!({"apiVersion": "v1", "items": values(text), "kind": "List", "metadata": {}})
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

type Form = fn(&str) -> Vec<u8>;

#[test]
fn every_form_of_the_same_files_gives_the_same_report() {
    let forms: [(&str, Form); 11] = [
        ("CRLF", |text| text.replace('\n', "\r\n").into()),
        ("byte-order mark", |text| format!("\u{feff}{text}").into()),
        ("UTF-16", utf16),
        ("comments", |text| format!("# top\n{}", text.replace('\n', " # end\n# line\n")).into()),
        ("empty documents", |text| format!("---\n---\n# none\n---\n{text}---\n\n...\n").into()),
        ("other resources", |text| format!("{OTHER}---\n{text}---\n{OTHER}").into()),
        ("JSON", |text| {
            values(text).iter().map(|it| format!("{it:#}\n")).collect::<String>().into()
        }),
        ("JSON List", |text| list(text).to_string().into()),
        ("YAML List", |text| serde_saphyr::to_string(&list(text)).unwrap().into()),
        ("anchors", |text| {
            let text = text.replace("region: {type: string}", "region: &text {type: string}");
            text.replace("token: {type: string}", "token: *text")
                .replace("size: {type: integer}", "size: {<<: {type: integer}}")
                .into()
        }),
        ("no last line break", |text| text.trim_end().into()),
    ];
    let expected = Folder::new().json(ALL);
    assert_eq!(expected["findings"].as_array().unwrap().len(), 3);
    for (name, form) in forms {
        let folder = Folder::new();
        for file in ["old.yaml", "new.yaml", "objects.yaml"] {
            folder.write(file, form(&std::fs::read_to_string(folder.path().join(file)).unwrap()));
        }
        assert_eq!(folder.json(ALL), expected, "{name}");
    }
}

#[test]
fn crds_come_from_standard_input_folders_and_several_files() {
    let folder = Folder::new();
    folder
        .write("crds/deep/shop.yml", new())
        .write("crds/README.md", "# No: [YAML")
        .write("x.yaml", OTHER);
    for source in ["-f - <new.yaml", "-f crds", "-f x.yaml -f new.yaml -f crds"] {
        let report = folder.json(&format!("--from old.yaml --objects objects.yaml {source}"));
        assert_eq!(report, folder.json(ALL), "{source}");
    }
}

#[test]
fn unrendered_templates_exit_2() {
    for (text, line) in [
        (format!("{{{{- if .Values.crds }}}}\n{OLD}{{{{- end }}}}\n"), 1),
        (OLD.replace("name: shops.example.com", "name: {{ .Values.name }}"), 4),
        (
            OLD.replace(
                "metadata:\n",
                "metadata:\n  labels:\n    {{- include \"x\" . | nindent 4 }}\n",
            ),
            5,
        ),
        (OLD.replace("group: example.com", "group: \"{{ .Values.group }}\""), 1),
    ] {
        let says = format!("new.yaml:{line}: this is an unrendered Helm template");
        Folder::new().write("new.yaml", text).refuses(ALL, &says);
    }
}

#[test]
fn input_without_a_usable_crd_exits_2() {
    for (text, says) in [
        (String::new(), "no CRD (CustomResourceDefinition) in new.yaml"),
        (OTHER.into(), "only ConfigMap"),
        ("replicas: 3\n".into(), "new.yaml:1 has no `kind`"),
        ("404: Not Found".into(), "has no `kind`"),
        ("<html>Sign in</html>".into(), "new.yaml:1: expected a Kubernetes object"),
        (OLD.replace("k8s.io/v1", "k8s.io/v1beta1"), "must be apiextensions.k8s.io/v1"),
        (OLD.replace("storage: true", "storage: false"), "exactly one version"),
        (OLD.replace("type: integer", "type: int"), "properties.size.type: unknown variant"),
        (OLD.replace("example.com", "a/../b"), "only lower-case letters"),
        (format!("{OLD}---\n{}", new()), "new.yaml:24: shops.example.com differs from its copy"),
    ] {
        Folder::new().write("new.yaml", text).refuses(ALL, says);
    }
    Folder::new().write("old.yaml", OTHER).refuses(ALL, "in old.yaml");
}

#[test]
fn bad_usage_exits_2() {
    let folder = Folder::new();
    folder.write("broken.yaml", format!("kind: Shop\n---\nkind: Shop\ntoken: {SECRET}: x\n"));
    folder.refuses(
        "-f new.yaml --from old.yaml --objects broken.yaml",
        "broken.yaml:4: invalid YAML",
    );
    folder.refuses("-f absent.yaml --from old.yaml", "absent.yaml: cannot be read");
    folder.refuses("-f - --from -", "only once");
    folder.refuses("--from old.yaml", "--filename");
    folder.refuses("--from old.yaml --require spec.size", "write CRD:PATH");
    folder.refuses("-f new.yaml", "cannot load the kubeconfig");
}

#[test]
fn an_object_of_a_misspelt_kind_is_named_as_unseen() {
    let folder = Folder::new();
    folder.write("more.yaml", crate::shop("c", "{}").replace("Shop", "SHOP"));
    let report =
        folder.json("-f new.yaml --from old.yaml --objects objects.yaml --objects more.yaml");
    assert!(report["unseen"].to_string().contains("SHOP.example.com"), "{report}");
}
