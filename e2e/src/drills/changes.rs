//! Changes to a service's disks and configuration, while it takes writes.

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::RealCluster;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::Patch;
use serde_json::{Value, json};

use super::leader::check_handed_over;
use super::ledger::Ledger;
use super::service::settled;
use super::{Audit, Service, Site};
use crate::{PodExt, Status, binary, user};

/// The member does not start on the mode `bad`.
const CHECK_MODE: &str = "[ \"$MODE\" != bad ] || exit 1\n";

/// Adds a disk, moves every member to a smaller one, and rolls a bad configuration and a good one.
pub async fn changes(
    cluster: &RealCluster,
    service: &'static dyn Service,
    say: &dyn Fn(&str),
) -> Result<Audit> {
    let site = Site::open(cluster.control_plane(), "changes", service.name()).await?;
    let (metadata, data) = (json!({"name": "settings"}), json!({"MODE": "first"}));
    site.create(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
    )
    .await?;
    let manifest = with_settings(service.manifest()?)?;
    let disk = manifest["spec"]["disks"][0].clone();
    let mut ledger = service.start_as(manifest, cluster, &site).await?;
    let story = Story { cluster, site: &site, ledger: &ledger };

    say("Adding a second disk.");
    let second = json!({"name": "second", "mountPath": "/second", "size": "1Gi"});
    story.change_disks(json!([disk, second])).await?;
    let has_it = |pod: &Pod| json!(pod.spec)["containers"].to_string().contains("/second");
    ensure!(site.pods().await?.iter().all(has_it), "a member lacks the disk");
    story.check_deleted(0)?;

    say("Moving each member to a smaller disk.");
    let smaller = json!({"name": disk["name"], "mountPath": disk["mountPath"], "size": "5Gi"});
    story.change_disks(json!([smaller, second])).await?;
    story.run(&["replace", "--outdated", "--yes"]).await?;
    story
        .until("every member to move", |it| !it.json.to_string().contains("outdatedClaims"))
        .await?;
    settled(&site, &ledger).await?;
    story.check_deleted(6)?;

    say("Rolling out a configuration on which no member starts.");
    story.try_bad_configuration().await?;

    say("Correcting it, and trying that on one member first.");
    site.patch(json!({"rollout": {"pauseAfter": 1}, "healing": {"replacementDelay": "5m"}}))
        .await?;
    story.set_mode("second").await?;
    story.until("a request for approval", |it| it.reason_of("Ready") == "AwaitingApproval").await?;
    story.run(&["continue"]).await?;
    settled(&site, &ledger).await?;
    story.check_deleted(0)?;

    ensure!(site.violations().is_empty(), "{:?}", site.violations());
    site.eventually("the writes to be read", async || ledger.audit().await).await
}

fn with_settings(mut fleet: Value) -> Result<Value> {
    fleet["spec"]["rollout"] = json!({"restartOn": {"configMaps": ["settings"]}});
    let container = &mut fleet["spec"]["template"]["spec"]["containers"][0];
    let script = container["args"][0].as_str().context("the example has no start script")?;
    container["args"][0] = json!(format!("{CHECK_MODE}{script}"));
    container["envFrom"] = json!([{"configMapRef": {"name": "settings"}}]);
    Ok(fleet)
}

struct Story<'a> {
    cluster: &'a RealCluster,
    site: &'a Site,
    ledger: &'a Ledger,
}

impl Story<'_> {
    async fn change_disks(&self, disks: Value) -> Result<()> {
        self.site.recorder.mark();
        self.site.patch(json!({"disks": disks})).await?;
        settled(self.site, self.ledger).await?;
        check_handed_over(&self.site.history())
    }

    /// It is left in place for longer than the replacement delay, and meanwhile another member's
    /// Pod is deleted. That one must come back on the configuration that it had.
    async fn try_bad_configuration(&self) -> Result<()> {
        let (site, service) = (self.site, self.ledger.service());
        let delay = service.replacement_delay();
        site.recorder.mark();
        self.set_mode("bad").await?;
        self.until("the rollout to stop", |it| it.reason_of("Stalled") == "RolloutFailed").await?;
        let pods = site.api::<Pod>();
        let old = pods.get(&service.member(0)).await?.metadata.uid;
        pods.delete(&service.member(0), &Default::default()).await?;
        let is_back = async || {
            let pod = pods.get(&service.member(0)).await?;
            ensure!(pod.metadata.uid != old && pod.is_available(), "{}", site.recent_history());
            Ok(())
        };
        site.eventually("the member to come back", is_back).await?;
        site.patch(json!({"healing": {"replacementDelay": format!("{}s", delay.as_secs())}}))
            .await?;
        let end = Timestamp::now() + 2 * delay;
        let has_passed = async || (Timestamp::now() > end).then_some(()).context("not yet");
        site.eventually("the replacement delay to pass", has_passed).await?;
        self.check_deleted(0)
    }

    async fn set_mode(&self, mode: &str) -> Result<()> {
        let patch = Patch::Merge(json!({"data": {"MODE": mode}}));
        self.site.api::<ConfigMap>().patch("settings", &Default::default(), &patch).await?;
        Ok(())
    }

    async fn until(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Result<()> {
        let check = async || {
            let status = self.site.status().await?;
            ensure!(status.is_current() && holds(&status), "it {status}");
            Ok(())
        };
        self.site.eventually(what, check).await
    }

    async fn run(&self, arguments: &[&str]) -> Result<()> {
        let mut command = self.cluster.control_plane().command(binary("fleetwright")?);
        command.args(arguments).args([self.ledger.service().name(), "-n", self.site.namespace()]);
        let output = user::finish(command, "").await?;
        ensure!(output.code == 0, "fleetwright {}: {}", arguments.join(" "), output.stderr.trim());
        Ok(())
    }

    fn check_deleted(&self, count: usize) -> Result<()> {
        let deleted = self.site.history().deleted_claims();
        ensure!(deleted.len() == count, "the claims {deleted:?} were deleted");
        Ok(())
    }
}
