//! A namespace in which a user makes a Fleet with `fleetwright new`, and backs it up to the store.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::BACKUP_CURRENT;
use fleetwright_cluster::{Image, RealCluster};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::core::Selector;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Member, Service, Site, Store, credentials};
use crate::binary;

/// The Secret with restic's password and the store's keys.
pub(super) const CREDENTIALS: &str = "backups";

pub(super) struct BackupSite<'a> {
    pub(super) site: Site,
    cluster: &'a RealCluster,
    service: &'static dyn Service,
    fleet: &'static str,
}

impl<'a> BackupSite<'a> {
    pub(super) async fn open(
        cluster: &'a RealCluster,
        service: &'static dyn Service,
        fleet: &'static str,
    ) -> Result<Self> {
        let plane = cluster.control_plane();
        service.load_image(cluster).await?;
        cluster.load(&Image::restic(plane.tools()).await?).await?;
        let site = Site::open(plane, &format!("backup-{fleet}"), fleet).await?;
        let mut keys = Store::keys();
        keys["RESTIC_PASSWORD"] = json!("only for this story");
        let metadata = json!({"name": CREDENTIALS});
        site.create(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys}),
        )
        .await?;
        Ok(Self { site, cluster, service, fleet })
    }

    /// Creates the Fleet with `backup` and `changes` to its spec, and waits until it is Ready.
    /// Without `passwords`, it gets the random ones that were printed.
    pub(super) async fn start(&self, passwords: Option<Value>, changes: Value) -> Result<()> {
        let printed = self.fleetwright(&["new", self.service.name(), self.fleet]).await?;
        let mut objects: Vec<Value> = serde_saphyr::from_multiple(&printed)?;
        objects.sort_by_key(|it| it["kind"] == "Fleet");
        let mut fleet = objects.pop().context("nothing was printed")?;
        for mut object in objects {
            if let Some((own, wanted)) = object.get_mut("stringData").zip(passwords.clone()) {
                *own = wanted;
            }
            self.site.create(object).await?;
        }
        self.service.adapt_to_tests(&mut fleet["spec"]);
        // The schedule is the 29th of February, so that only the story starts a backup.
        fleet["spec"]["backup"] = json!({
            "schedule": "0 0 29 2 *",
            "repository": repository("backups"),
            "credentialsSecret": CREDENTIALS,
            "keep": {"last": 1},
        });
        json_patch::merge(&mut fleet["spec"], &changes);
        self.site.create(fleet).await?;
        self.explained(self.site.ready().await).await
    }

    /// If the example has the hook, which logs in. A restored fleet finds the user in its data.
    pub(super) async fn grant_a_credential(&self) -> Result<()> {
        if self.service.manifest()?["spec"]["hooks"]["grant"].is_null() {
            return Ok(());
        }
        let reader = json!({"name": "reader", "scopes": ["read"], "secretName": "reader"});
        self.site.patch(json!({"credentials": [reader]})).await?;
        self.explained(credentials::granted(&self.site, 1).await).await
    }

    /// Returns the ID of the snapshot, once the Fleet and `backup list` show that it is verified.
    pub(super) async fn back_up(&self, say: &dyn Fn(&str)) -> Result<String> {
        let run = self.fleetwright(&["backup", "now", self.fleet, "-ojson"]).await;
        let run: Value = serde_json::from_str(&self.explained(run).await?)?;
        let snapshot = run["snapshot"].as_str().context("the backup has no snapshot")?;
        let is_current = async || {
            let status = self.site.status().await?;
            ensure!(status.is(BACKUP_CURRENT), "the Fleet {status}");
            Ok(())
        };
        self.site.eventually("the backup to be reported", is_current).await?;
        self.check_isolation(run["job"].as_str().context("the backup has no Job")?).await?;
        let list = self.fleetwright(&["backup", "list", self.fleet]).await?;
        let id = format!("{snapshot:.8}");
        ensure!(list.lines().any(|it| it.contains(&id) && it.contains("Verified")), "{list}");
        list.lines().for_each(|line| say(&format!("  {line}")));
        Ok(snapshot.into())
    }

    /// These nodes enforce no NetworkPolicy, so this asks the API server whom the policy selects.
    async fn check_isolation(&self, job: &str) -> Result<()> {
        let policy = self.kubectl(&["get", "networkpolicy", self.fleet, "-ojson"]).await?;
        let policy: NetworkPolicy = serde_json::from_str(&policy)?;
        let rules = policy.spec.into_iter().flat_map(|spec| spec.ingress).flatten();
        let mut admitted = String::new();
        for peer in rules.flat_map(|rule| rule.from).flatten() {
            let selector = Selector::try_from(peer.pod_selector.unwrap_or_default())?;
            admitted +=
                &self.kubectl(&["get", "pods", "-oname", &format!("-l={selector}")]).await?;
        }
        ensure!(admitted.contains("-observer-") && !admitted.contains(job), "it admits {admitted}");
        let log = self.kubectl(&["logs", &format!("job/{job}"), "-c=download"]).await?;
        ensure!(!log.contains("No operator has isolated"), "the copy did not wait: {log}");
        Ok(())
    }

    /// The `verify` hook plays a service that has found a member's address in its data.
    pub(super) async fn refuse_a_copy_that_reaches_a_member(&self) -> Result<()> {
        let member = Member::of(self.site.pods().await?.first().context("there is no member")?);
        let verify = format!("true | nc -w 1 {} {} || :", member.ip, self.service.port());
        self.site.patch(json!({"hooks": {"verify": verify}})).await?;
        let run = self.fleetwright(&["backup", "now", self.fleet]).await;
        let is_refused = run.as_ref().is_err_and(|it| it.to_string().contains("NotIsolated"));
        ensure!(is_refused, "the backup gave {run:?}");
        Ok(())
    }

    /// Deletes the Fleet, and fails if the operator has broken a promise.
    pub(super) async fn close(self) -> Result<()> {
        self.kubectl(&["delete", "fleet", self.fleet, "--timeout=5m"]).await?;
        let violations = self.site.violations();
        ensure!(violations.is_empty(), "{violations:?}");
        Ok(())
    }

    /// Adds the end of each container's log to an error.
    pub(super) async fn explained<T>(&self, outcome: Result<T>) -> Result<T> {
        let Err(error) = outcome else { return outcome };
        let all =
            ["logs", "-l!none", "--all-containers", "--prefix", "--ignore-errors", "--tail=12"];
        Err(error.context(self.kubectl(&all).await.unwrap_or_else(|it| it.to_string())))
    }

    pub(super) async fn kubectl(&self, arguments: &[&str]) -> Result<String> {
        self.run(self.cluster.control_plane().kubectl(), arguments).await
    }

    async fn fleetwright(&self, arguments: &[&str]) -> Result<String> {
        self.run(self.cluster.control_plane().command(binary("fleetwright")?), arguments).await
    }

    async fn run(&self, mut command: Command, arguments: &[&str]) -> Result<String> {
        command.args(["-n", self.site.namespace()]).args(arguments).stdin(Stdio::null());
        let output = command.kill_on_drop(true).output().await?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {}", arguments.join(" "), complaint.trim());
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// A repository in the store, as restic spells it.
pub(super) fn repository(name: &str) -> String {
    format!("s3:{}", Store::url(&format!("data/{name}")))
}
