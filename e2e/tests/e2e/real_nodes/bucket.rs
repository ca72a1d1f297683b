//! A Bucket fleet against SeaweedFS's S3. Its members are a tiny key-value service that knows its
//! bucket and credentials only from the variables that the operator gives it.

use fleetwright_cluster::{Image, RealCluster, find_program};
use fleetwright_e2e::drills::{Site, Store, curl};
use fleetwright_e2e::prelude::*;

const IMAGE: &str = "fleetwright.invalid/store:1";

/// Passes `GET` and `POST` of `/cgi-bin/store?KEY` on to the object of that name.
const HANDLER: &str = r#"#!/bin/sh
[ "$REQUEST_METHOD" = POST ] && set -- -X PUT -H Content-Type:text/plain --data-binary "$(head -c "$CONTENT_LENGTH")"
body=$(curl -fsS -m 10 --aws-sigv4 "aws:amz:$FLEET_BUCKET_REGION:s3" -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
  -H x-amz-content-sha256:UNSIGNED-PAYLOAD "$@" "$FLEET_BUCKET_ENDPOINT/${FLEET_BUCKET_URL#s3://}/$QUERY_STRING" 2>&1) ||
  printf 'Status: 502\r\n'
printf 'Content-Type: text/plain\r\n\r\n%s' "$body"
"#;

pub(super) async fn story(cluster: &RealCluster) -> Result<()> {
    let folder = tempfile::tempdir_in(cluster.control_plane().dir())?;
    let _store = Store::start(cluster.control_plane(), folder.path()).await?;
    let site = Site::open(cluster.control_plane(), "bucket", "store").await?;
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
        assert_eq!(Store::signed(&[&Store::url(&format!("data/store/{key}"))]).await?, key);
    }
    let stranger = curl(&[&Store::url("data/store/first")]).await;
    ensure!(
        stranger.is_err_and(|error| error.to_string().contains("403")),
        "S3 asks for no credentials"
    );
    assert_eq!(site.violations(), [""; 0]);
    Ok(())
}

async fn start_fleet(cluster: &RealCluster, site: &Site) -> Result<()> {
    let entrypoint = ["/bin/httpd", "-f", "-p", "8080", "-h", "/www"].map(String::from).into();
    let binaries = vec![find_program("curl").context("this test needs curl")?];
    cluster.load(&Image { name: IMAGE.into(), entrypoint, binaries }).await?;
    let keys = Store::keys();
    site.create(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"}, "stringData": keys})).await?;
    site.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "code"}, "data": {"store": HANDLER}})).await?;
    site.create(json!({
        "apiVersion": "fleetwright.dev/v1alpha1",
        "kind": "Fleet",
        "metadata": {"name": "store"},
        "spec": {
            "profile": "Bucket",
            "bucket": {"url": "s3://data/store", "endpoint": Store::url("").trim_end_matches('/'), "region": "local", "credentialsSecret": "s3"},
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
