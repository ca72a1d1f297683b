//! A repository, and fleets that are backed up to it.

use std::fs;
use std::path::PathBuf;

use fleetwright_cluster::{Program, Tools};
use fleetwright_e2e::{Manifest, Output, binary, prelude::*};
use tokio::process::Command;

/// What a shell or Kubernetes would expand, if it were not kept as text.
const REPOSITORY: &str = "it's $(FLEET_NAME) `here` $$";
const PASSWORD: &str = "only-for-this-test";

/// A file named `hold-HOOK` holds a hook, `kill-HOOK` kills its container, and `fail-MEMBER` fails it.
const PRELUDE: &str = r#"
cd "$FOLDER"
step() {
  echo "$1 $FLEET_MEMBER $FLEET_REASON" >>ran
  while [ -e "hold-$1" ]; do sleep 0.1; done
  [ ! -e "kill-$1" ] || kill -s KILL 0
  [ ! -e "fail-$FLEET_MEMBER" ] || { echo secret-output | tee /dev/stderr >>"$FLEETWRIGHT_REPORT"; exit 1; }
}"#;

/// It starts only on whole data, and "answers" with a file beside the dump's folder.
const SERVICE: &str =
    r#"grep -qx end "$DATA/rows" && echo "$FLEET_STATE $FLEET_PEERS" >"$DATA/answer""#;

pub(super) struct Store<'t> {
    t: &'t TestContext,
    pub(super) folder: PathBuf,
    pub(super) restic: PathBuf,
}

impl<'t> Store<'t> {
    /// The Secret `keys` opens the repository, and `wrong-keys` does not. With either, a program
    /// in the test's folder takes the place of any other.
    pub(super) async fn new(t: &'t TestContext) -> Result<Self> {
        let (folder, restic) = (t.own_folder()?, Tools::new()?.path(Program::Restic).await?);
        t.sim.keep_files_in(&t.namespace, &folder);
        let path = format!(
            "{}:{}:/usr/bin:/bin",
            folder.display(),
            restic.parent().context("no folder")?.display()
        );
        for (name, password) in [("keys", PASSWORD), ("wrong-keys", "guess")] {
            let data = json!({"RESTIC_PASSWORD": password, "PATH": path});
            let metadata = json!({"name": name});
            t.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}))
                .await?;
        }
        Ok(Self { t, folder, restic })
    }

    pub(super) fn repository(&self) -> PathBuf {
        self.folder.join(REPOSITORY)
    }

    /// A fleet that is led by its first member, and keeps one snapshot. Its data is the file `rows`.
    pub(super) fn fleet(&self, name: &str) -> Manifest<'t> {
        let data = json!({"name": "DATA", "value": "/data"});
        let hooks = json!({
            "env": [{"name": "FOLDER", "value": self.folder}, data],
            "prelude": PRELUDE,
            "status": r#"[ "$FLEET_MEMBER" = "$FLEET_NAME-0" ] && echo role=leader || echo role=follower"#,
            "dump": r#"step dump; cp rows "$FLEET_BACKUP_DIR""#,
            "load": r#"[ -z "$(ls -A "$DATA")" ]; mv "$FLEET_BACKUP_DIR/rows" "$DATA"; step load"#,
            "verify": r#"[ ! -e kill-verify ] || step verify; grep -x "new $FLEET_HOST" "$FLEET_BACKUP_DIR/../disk-data/answer""#,
        });
        let backup = json!({
            "schedule": "0 0 29 2 *",
            "repository": self.repository(),
            "credentialsSecret": "keys",
            "keep": {"last": 1},
        });
        let service = json!({"name": "service", "image": V1, "env": [data], "command": ["sh", "-c", SERVICE],
            "readinessProbe": {"tcpSocket": {"port": 4222}}});
        let spec = json!({"hooks": hooks, "peers": {}, "backup": backup});
        self.t.persistent(name).with(spec).with_pod(json!({"containers": [service]}))
    }

    pub(super) fn put(&self, file: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.join(file), text)?)
    }

    pub(super) fn remove(&self, file: &str) -> Result<()> {
        Ok(fs::remove_file(self.folder.join(file))?)
    }

    /// Empty if there is no such file. A claim's folder has the claim's name.
    pub(super) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap_or_default()
    }

    /// Waits until a hook has begun, as `HOOK MEMBER REASON`.
    pub(super) async fn ran(&self, line: &str) -> Result<()> {
        let has_run = async || self.read("ran").contains(line).then_some(()).context("it has not");
        self.t.eventually(&format!("the hook {line} to run"), has_run).await
    }

    pub(super) async fn cli(&self, line: &str) -> Result<Output> {
        self.t.run(binary("fleetwright")?, &Vec::from_iter(line.split(' ')), "").await
    }

    /// Takes a backup of these rows, and returns the ID of its snapshot.
    pub(super) async fn back_up(&self, fleet: &str, rows: &str) -> Result<String> {
        self.put("rows", rows)?;
        let output = self.cli(&format!("backup now {fleet} -o json")).await?;
        output.expect(0, &["Verified"]);
        let run: Value = serde_json::from_str(&output.stdout)?;
        Ok(run["snapshot"].as_str().context("no snapshot")?.into())
    }

    /// Plain restic, as a user would run it.
    pub(super) fn restic(&self) -> Command {
        let mut restic = Command::new(&self.restic);
        restic.env_clear().env("RESTIC_PASSWORD", PASSWORD).kill_on_drop(true);
        restic.arg("--no-cache").arg("--repo").arg(self.repository());
        restic
    }

    /// The IDs of all snapshots, the oldest first.
    pub(super) async fn snapshots(&self) -> Result<Vec<String>> {
        self.snapshots_with(&[]).await
    }

    pub(super) async fn snapshots_with(&self, flags: &[&str]) -> Result<Vec<String>> {
        let list = ["snapshots", "--json", "--no-lock"];
        let output = self.restic().args(list).args(flags).output().await?;
        let all: Vec<Value> = serde_json::from_slice(&output.stdout)?;
        Ok(all.iter().filter_map(|it| it["short_id"].as_str().map(Into::into)).collect())
    }
}
