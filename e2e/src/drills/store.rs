//! SeaweedFS as an S3 store that the Pods on real nodes can reach.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use fleetwright_cluster::{ControlPlane, HUB, Process, Program, wait_for};
use serde_json::{Value, json};

const ACCESS_KEY: &str = "fleet";
const SECRET_KEY: &str = "only-for-this-test";

/// It has the bucket `data`, and ends when this is dropped.
pub struct Store {
    _process: Process,
}

impl Store {
    /// Keeps its objects in `folder`, where a store of a later cluster can find them.
    pub async fn start(plane: &ControlPlane, folder: &Path) -> Result<Self> {
        let credentials = json!([{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]);
        let user = json!({"name": "fleet", "credentials": credentials, "actions": ["Admin", "Read", "Write"]});
        fs::write(folder.join("users.json"), json!({"identities": [user]}).to_string())?;
        // It puts sockets with fixed names in /tmp, so it gets its own folder there, which may hide
        // the program. The shell copies that, since a child that another thread of ours forked
        // meanwhile would hold the copy open for writing, and so keep it from being run.
        let script = r#"cp -f "$0" weed && mount -n --bind . /tmp && cd /tmp && exec ./weed "$@""#;
        let program = plane.tools().path(Program::SeaweedFs).await?;
        let mut weed = Command::new("unshare");
        weed.args(["--mount", "sh", "-c", script]).arg(program);
        weed.current_dir(folder).env_remove("TMPDIR");
        weed.args(["server", "-dir=.", "-s3", "-s3.config=users.json", "-master.telemetry=false"]);
        weed.args(["-master.volumeSizeLimitMB=1024", "-volume.max=32", &format!("-ip={HUB}")]);
        let process = Process::spawn(&weed, plane.dir().join("seaweedfs.log"))?;
        let has_bucket = || async {
            process.ensure_running()?;
            let bucket = Self::url("data");
            if Self::signed(&["--head", &bucket]).await.is_err() {
                Self::signed(&["-X", "PUT", &bucket]).await?;
            }
            Ok(Some(()))
        };
        wait_for("the store's bucket", Duration::from_secs(300), has_bucket).await?;
        Ok(Self { _process: process })
    }

    pub fn url(path: &str) -> String {
        format!("http://{HUB}:8333/{path}")
    }

    /// The variables that a client needs.
    pub fn keys() -> Value {
        json!({"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY})
    }

    /// Like [`curl`], with the store's keys.
    pub async fn signed(arguments: &[&str]) -> Result<String> {
        let user = format!("{ACCESS_KEY}:{SECRET_KEY}");
        let payload = "x-amz-content-sha256:UNSIGNED-PAYLOAD";
        let signing = ["--aws-sigv4", "aws:amz:local:s3", "-u", &user, "-H", payload];
        curl(&[&signing, arguments].concat()).await
    }
}

/// The body of the answer, unless its status is an error.
pub async fn curl(arguments: &[&str]) -> Result<String> {
    let mut curl = tokio::process::Command::new("curl");
    curl.args(["-q", "-sS", "--fail-with-body", "--noproxy", "*"]);
    curl.args(["--connect-timeout", "2", "-m", "30"]);
    let output = curl.args(arguments).kill_on_drop(true).output().await?;
    let [body, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{complaint}{body}");
    Ok(body.into_owned())
}
