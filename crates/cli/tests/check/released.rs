//! What users stored with each release fits today's CRDs. A release's folder is never edited.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

fn check(new: &Path, release: &Path) -> (Option<i32>, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fleetwright"));
    command.args(["check", "-o=json", "-f"]).arg(new).current_dir(release);
    command.arg("--accept").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/accepted.yaml"));
    let output = command.args(["--from=crds.json", "--objects=objects.yaml"]).output().unwrap();
    (
        output.status.code(),
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")),
    )
}

#[test]
fn todays_crds_pass_the_check_against_every_release() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (today, folder) = (package.join("../../crds"), tempfile::tempdir().unwrap());
    let fleets = fs::read_to_string(today.join("fleets.fleetwright.dev.yaml")).unwrap();
    fs::write(folder.path().join("lossy.yaml"), fleets.replace(" restartToken:", " token:"))
        .unwrap();
    let releases: Vec<_> =
        fs::read_dir(package.join("tests/released")).unwrap().flatten().collect();
    assert!(!releases.is_empty());
    for release in releases.iter().map(|entry| entry.path()) {
        let (code, report) = check(&today, &release);
        assert_eq!(code, Some(0), "{report:#}");

        let (code, report) = check(folder.path(), &release);
        assert!(
            code == Some(1) && report.to_string().contains("value-pruned"),
            "the control: {report:#}"
        );
    }
}
