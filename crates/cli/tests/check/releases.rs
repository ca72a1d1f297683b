//! CRDs that come and go with a release.

use crate::{Folder, OLD};

const DELETED: [&str; 3] =
    ["breaking crd-removed", "loss object-deleted town/a", "loss object-deleted town/b"];

fn stalls() -> String {
    OLD.replace("shop", "stall").replace("Shop", "Stall")
}

fn with_metadata(crd: &str, metadata: &str) -> String {
    crd.replace("metadata:\n", &format!("metadata:\n  {metadata}\n"))
}

fn installed(crd: &str, release: &str) -> String {
    with_metadata(crd, &format!("uid: a\n  annotations: {{meta.helm.sh/release-name: {release}}}"))
}

#[test]
fn a_crd_that_leaves_takes_its_objects_along() {
    let kept = with_metadata(OLD, "annotations: {helm.sh/resource-policy: keep}");
    for (shops, stalls_before, flags, expected) in [
        (OLD.into(), stalls(), "", &DELETED[..]),
        (OLD.into(), stalls(), " --partial", &[]),
        (kept, stalls(), "", &["notice crd-removed"]),
        (installed(OLD, "town"), installed(&stalls(), "town"), "", &DELETED),
        (installed(OLD, "other"), installed(&stalls(), "town"), "", &[]),
        (installed(OLD, "other"), installed(&stalls(), "town"), " --release other", &DELETED),
    ] {
        let folder = Folder::new();
        folder
            .write("old.yaml", format!("{shops}---\n{stalls_before}"))
            .write("new.yaml", stalls());
        let line = format!("-f new.yaml --from old.yaml --objects objects.yaml{flags}");
        assert_eq!(folder.findings(&line), expected, "{shops}{flags}");
    }
}

#[test]
fn a_crd_that_moves_from_templates_to_crds_leaves_the_release() {
    let folder = Folder::new();
    folder.write("old.yaml", format!("---\n# Source: town/templates/shop.yaml\n{OLD}"));
    folder.write("chart/Chart.yaml", "name: town").write("chart/crds/shop.yaml", OLD);
    assert_eq!(folder.findings("-f chart --from old.yaml --objects objects.yaml"), DELETED);
    assert!(folder.findings("-f old.yaml --from chart --objects objects.yaml").is_empty());
}

#[test]
fn a_crd_that_the_api_server_would_refuse_is_not_safe_even_if_it_is_new() {
    let folder = Folder::new();
    let costly = "tags: {type: array, items: {type: string}, x-kubernetes-validations: \
                  [{rule: \"self.all(a, a.contains(self[0]))\"}]}";
    folder.write("stalls.yaml", stalls().replace("size: {type: integer}", costly));
    let line = "-f old.yaml -f stalls.yaml --from old.yaml";
    let refused = "breaking crd-refused spec.tags";
    assert_eq!(folder.findings(line), ["notice crd-added", refused, refused]);
    let run = folder.check(line);
    assert!(run.code == 1 && run.stdout.contains("set maxItems"), "{run:?}");
}

#[test]
fn a_renamed_crd_is_compared_and_a_new_one_is_a_notice() {
    let folder = Folder::new();
    folder
        .write("moved.yaml", OLD.replace("example.com", "example.org"))
        .write("stalls.yaml", stalls());
    let renamed = ["breaking crd-removed", "breaking crd-renamed"];
    assert_eq!(folder.findings("-f moved.yaml --from old.yaml"), renamed);
    assert_eq!(folder.findings("-f old.yaml -f stalls.yaml --from old.yaml"), ["notice crd-added"]);
}
