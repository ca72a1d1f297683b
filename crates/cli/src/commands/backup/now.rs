//! `fleetwright backup now`.

use std::time::Duration;

use anyhow::{Result, bail};
use fleetwright_api_types::{
    BACKUP_CURRENT, BackupRecord,
    json::{condition, is_true, text},
    keys::BACKUP_TARGET,
};
use fleetwright_backups::cron_job_key;
use fleetwright_ownership::{ObjectKey, Owner};
use k8s_openapi::{api::batch::v1::Job, apimachinery::pkg::apis::meta::v1::OwnerReference};
use serde_json::{Value, json};

use super::history::{Request, read_history, size};
use crate::{
    cluster::Cluster,
    exit::Refused,
    fleets::{
        self, operator,
        waiting::{Progress, Waiting},
    },
    output::{self, Format},
};

const POLL: Duration = Duration::from_secs(1);

/// Take a backup, and wait until it is verified
///
/// It exits 1 if the backup fails. The backup goes on if the command is interrupted. If another is
/// running, this one starts after it. With --wait=false it only starts the backup.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    of: Request,
    #[command(flatten)]
    waiting: Waiting,
}

impl Args {
    pub(super) async fn run(self, cluster: &Cluster) -> Result<()> {
        let job = self.start(cluster).await?;
        output::note(format_args!("Started {job}."));
        let run = self.waiting.limit(async |it| self.follow(cluster, &job.name, it).await).await?;
        if self.of.output != Format::Text {
            output::data(self.of.output, &json!(run))?;
        }
        if run.has_failed() {
            bail!(Refused(format!("{}: {}", run.result, run.message.unwrap_or_default())));
        }
        let (id, size) = (run.snapshot.unwrap_or_default(), size(run.size.unwrap_or(0)));
        match self.of.output {
            Format::Text if run.result != BackupRecord::RUNNING => {
                output::print(format_args!("Snapshot {id} ({size}) is verified."))
            }
            _ => Ok(()),
        }
    }

    /// Makes a Job of the CronJob's, as `kubectl create job --from` does.
    async fn start(&self, cluster: &Cluster) -> Result<ObjectKey> {
        let (namespace, name) = (cluster.one_namespace()?, &self.of.fleet);
        let key = cron_job_key(namespace, name);
        let mut cron_job =
            self.waiting.limit(async |it| self.current_cron_job(cluster, &key, it).await).await?;
        let mut job = cron_job["spec"]["jobTemplate"].take();
        let owner = Owner { uid: text(&cron_job["metadata"]["uid"]).into(), target: key };
        job["metadata"]["ownerReferences"] =
            json!([OwnerReference { controller: Some(true), ..owner.reference() }]);
        job["metadata"]["annotations"]["cronjob.kubernetes.io/instantiate"] = json!("manual");
        let own = format!("{}-{:08x}", owner.target.name, getrandom::u32()?);
        let target = ObjectKey::of::<Job>(namespace, &own);
        cluster.run(&format!("create {target}"), cluster.client().create(&target, job)).await?;
        Ok(target)
    }

    /// Waits until the CronJob has the Fleet's spec, so that a correction just made is what runs.
    async fn current_cron_job(
        &self,
        cluster: &Cluster,
        key: &ObjectKey,
        progress: &Progress,
    ) -> Result<Value> {
        let name = &self.of.fleet;
        loop {
            let target = read_history(cluster, name).await?.target;
            let fleet = fleets::get(cluster, name).await?;
            let (status, found) = (&fleet.data["status"], cluster.get::<Value>(key).await?);
            let template = |it: &Value| it["spec"]["jobTemplate"]["metadata"].clone();
            let found = found.filter(|it| template(it)["annotations"][BACKUP_TARGET] == target);
            let is_of_spec =
                |it: &Value| it["observedGeneration"].as_i64() == fleet.metadata.generation;
            let has_spec = is_of_spec(condition(status, BACKUP_CURRENT));
            let is_seen = is_of_spec(status);
            let is_stalled = is_true(status, "Stalled");
            let why_not = match found {
                _ if is_seen && status["replicas"].as_i64().unwrap_or(0) == 0 => "has no members",
                Some(cron_job) if has_spec => return Ok(cron_job),
                Some(cron_job) if is_seen && is_stalled => {
                    output::note(format_args!(
                        "warning: Fleet {name} is stalled, so this backup runs with an earlier \
                         spec; see `fleetwright status {name}`"
                    ));
                    return Ok(cron_job);
                }
                None if is_seen && is_stalled => "has no CronJob for its spec.backup",
                _ => {
                    operator::require(cluster, name).await?;
                    progress.say(format!("Waiting for the operator to update {key}."));
                    tokio::time::sleep(POLL).await;
                    continue;
                }
            };
            bail!(Refused(format!("Fleet {name} {why_not}; see `fleetwright status {name}`")));
        }
    }

    async fn follow(
        &self,
        cluster: &Cluster,
        job: &str,
        progress: &Progress,
    ) -> Result<BackupRecord> {
        loop {
            let mut runs = read_history(cluster, &self.of.fleet).await?.runs.into_iter();
            let Some(run) = runs.find(|it| it.job.as_deref() == Some(job)) else {
                bail!(Refused(format!("Job {job} is gone, or spec.backup.repository has changed")));
            };
            if run.result != BackupRecord::RUNNING || self.waiting.is_declined() {
                return Ok(run);
            }
            let uploaded = run.size.map(|bytes| format!("Uploaded {}; verifying it.", size(bytes)));
            if let Some(news) = run.message.or(uploaded) {
                progress.say(news);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
