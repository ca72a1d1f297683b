//! `fleetwright check` on files alone. Its tests against a cluster are in `e2e/tests/e2e/check`.

mod accept;
mod corpus;
mod files;
mod released;
mod releases;
mod reports;

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

const OLD: &str = "\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shops.example.com
spec:
  group: example.com
  names: {kind: Shop, plural: shops}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              region: {type: string}
              login: {type: object, properties: {token: {type: string}}}
";

const SECRET: &str = "hunter2";

/// `OLD` without `spec.login`.
fn new() -> String {
    OLD.lines().filter(|line| !line.contains("login")).map(|line| format!("{line}\n")).collect()
}

fn shop(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: example.com/v1\nkind: Shop\nmetadata:\n  name: {name}\n  namespace: town\n\
         spec: {spec}\n"
    )
}

/// A folder that starts with `old.yaml`, `new.yaml`, and `objects.yaml`, in which `a` loses a value.
struct Folder(TempDir);

#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        let harmed = shop("a", &format!("{{size: 1, login: {{token: {SECRET}}}}}"));
        folder.write("old.yaml", OLD).write("new.yaml", new());
        folder.write("objects.yaml", format!("{harmed}---\n{}", shop("b", "{size: 2}")));
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// `<FILE` in the line is standard input.
    fn command(&self, line: &str) -> Command {
        let (line, stdin) = match line.split_once(" <") {
            Some((line, file)) => (line, fs::File::open(self.path().join(file)).unwrap().into()),
            None => (line, Stdio::null()),
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_fleetwright"));
        command.arg("check").args(line.split(' ')).current_dir(self.path()).stdin(stdin);
        command.env("KUBECONFIG", self.path().join("no-kubeconfig"));
        command
    }

    fn check(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { code: output.status.code().unwrap(), stdout, stderr }
    }

    fn json(&self, line: &str) -> Value {
        let run = self.check(&format!("-o json {line}"));
        serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{line}: {run:?}"))
    }

    /// Each finding as `severity rule path object`.
    fn findings(&self, line: &str) -> Vec<String> {
        let words = |finding: &Value| {
            let keys = ["severity", "rule", "path", "object"];
            keys.iter().filter_map(|key| finding[key].as_str()).collect::<Vec<_>>().join(" ")
        };
        self.json(line)["findings"].as_array().unwrap().iter().map(words).collect()
    }

    #[track_caller]
    fn refuses(&self, line: &str, says: &str) {
        let run = self.check(line);
        assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(says), "{run:?}");
        assert!(!run.stderr.contains(SECRET), "{run:?}");
    }
}
