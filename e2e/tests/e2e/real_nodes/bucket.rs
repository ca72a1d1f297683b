//! A Bucket fleet against SeaweedFS's S3. Its members are a tiny key-value service that knows its
//! bucket and credentials only from the variables that the operator gives it.

use std::process::Command;

use fleetwright_cluster::{HUB, Image, Process, Program, RealCluster, find_program};
use fleetwright_e2e::drills::Site;
use fleetwright_e2e::prelude::*;

const IMAGE: &str = "fleetwright.invalid/store:1";
const ACCESS_KEY: &str = "fleet";
const SECRET_KEY: &str = "only-for-this-test";

/// Passes `GET` and `POST` of `/cgi-bin/store?KEY` on to the object of that name.
const HANDLER: &str = r#"#!/bin/sh
[ "$REQUEST_METHOD" = POST ] && set -- -X PUT -H Content-Type:text/plain --data-binary "$(head -c "$CONTENT_LENGTH")"
body=$(curl -fsS -m 10 --aws-sigv4 "aws:amz:$FLEET_BUCKET_REGION:s3" -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
  -H x-amz-content-sha256:UNSIGNED-PAYLOAD "$@" "$FLEET_BUCKET_ENDPOINT/${FLEET_BUCKET_URL#s3://}/$QUERY_STRING" 2>&1) ||
  printf 'Status: 502\r\n'
printf 'Content-Type: text/plain\r\n\r\n%s' "$body"
"#;

pub(super) async fn story(cluster: &RealCluster) -> Result<()> {
    let _s3 = start_s3(cluster).await?;
    let site = Site::open(cluster.control_plane(), "bucket", "store").await?;
    site.eventually("the bucket", async || signed(&["-X", "PUT", &s3("data")]).await).await?;
    start_fleet(cluster, &site).await?;
    let service = format!("http://{}:8080/cgi-bin/store", site.address().await?);
    let put = async |key: &str| {
        site.eventually("a write", async || curl(&["-d", key, &format!("{service}?{key}")]).await)
            .await
    };

    put("first").await?;
    let first_pods = site.pods().await?;
    site.restart().await?;
    site.ready().await?;
    put("after-rollout").await?;

    let pods = site.pods().await?;
    let victim = pods.iter().find(|pod| pod.is_available()).context("no member is Ready")?;
    cluster.power_off(victim.node()).await?;
    let has_moved = async || {
        let pods = site.pods().await?;
        let mut elsewhere =
            pods.iter().filter(|pod| pod.is_available() && pod.node() != victim.node());
        ensure!(elsewhere.clone().count() == 3, "a member is missing");
        ensure!(
            elsewhere.all(|pod| first_pods.iter().all(|first| first.uid() != pod.uid())),
            "a first Pod remains"
        );
        Ok(())
    };
    site.eventually("three members on live nodes", has_moved).await?;
    site.ready().await?;
    put("after-power-off").await?;

    for key in ["first", "after-rollout", "after-power-off"] {
        assert_eq!(
            site.eventually("a read", async || curl(&[&format!("{service}?{key}")]).await).await?,
            key
        );
        assert_eq!(signed(&[&s3(&format!("data/store/{key}"))]).await?, key);
    }
    let stranger = curl(&[&s3("data/store/first")]).await;
    ensure!(
        stranger.is_err_and(|error| error.to_string().contains("403")),
        "S3 asks for no credentials"
    );
    assert_eq!(site.violations(), [""; 0]);
    Ok(())
}

async fn start_s3(cluster: &RealCluster) -> Result<Process> {
    let plane = cluster.control_plane();
    let dir = plane.dir().join("s3");
    std::fs::create_dir(&dir)?;
    let credentials = json!([{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]);
    let users = json!({"identities": [{"name": "fleet", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}]});
    std::fs::write(dir.join("users.json"), users.to_string())?;
    std::fs::copy(plane.tools().path(Program::SeaweedFs).await?, dir.join("weed"))?;
    // It puts sockets with fixed names in /tmp, so it gets its own folder there.
    let mut weed = Command::new("unshare");
    weed.args([
        "--mount",
        "sh",
        "-c",
        r#"mount -n --bind . /tmp && cd /tmp && exec ./weed "$@""#,
        "sh",
    ]);
    weed.args(["server", "-dir=.", "-s3", "-s3.config=users.json", "-master.telemetry=false"]);
    weed.arg("-master.volumeSizeLimitMB=16").arg(format!("-ip={HUB}")).env_remove("TMPDIR");
    Process::spawn(weed.current_dir(&dir), plane.dir().join("seaweedfs.log"))
}

async fn start_fleet(cluster: &RealCluster, site: &Site) -> Result<()> {
    let entrypoint = ["/bin/httpd", "-f", "-p", "8080", "-h", "/www"].map(String::from).into();
    let binaries = vec![find_program("curl").context("this test needs curl")?];
    cluster.load(&Image { name: IMAGE.into(), entrypoint, binaries }).await?;
    let keys = json!({"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY});
    site.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"}, "stringData": keys})).await?;
    site.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"store": HANDLER}})).await?;
    site.create(json!({
        "apiVersion": "fleetwright.dev/v1alpha1",
        "kind": "Fleet",
        "metadata": {"name": "store"},
        "spec": {
            "profile": "Bucket",
            "bucket": {"url": "s3://data/store", "endpoint": s3("").trim_end_matches('/'), "region": "local", "credentialsSecret": "s3"},
            "ports": [{"name": "http", "port": 8080}],
            "template": {"spec": {
                "terminationGracePeriodSeconds": 1,
                "volumes": [{"name": "code", "configMap": {"name": "code", "defaultMode": 0o755}}],
                "containers": [{
                    "name": "store",
                    "image": IMAGE,
                    "volumeMounts": [{"name": "code", "mountPath": "/www/cgi-bin"}],
                    "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
                }],
            }},
        },
    }))
    .await?;
    site.ready().await
}

fn s3(path: &str) -> String {
    format!("http://{HUB}:8333/{path}")
}

async fn signed(arguments: &[&str]) -> Result<String> {
    let user = format!("{ACCESS_KEY}:{SECRET_KEY}");
    let signing = [
        "--aws-sigv4",
        "aws:amz:local:s3",
        "-u",
        &user,
        "-H",
        "x-amz-content-sha256:UNSIGNED-PAYLOAD",
    ];
    curl(&[&signing, arguments].concat()).await
}

async fn curl(arguments: &[&str]) -> Result<String> {
    let mut curl = tokio::process::Command::new("curl");
    curl.args([
        "-q",
        "-sS",
        "--fail-with-body",
        "--noproxy",
        "*",
        "--connect-timeout",
        "2",
        "-m",
        "30",
    ]);
    let output = curl.args(arguments).kill_on_drop(true).output().await?;
    let [body, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{complaint}{body}");
    Ok(body.into_owned())
}
