//! What a backup of PostgreSQL costs until it is uploaded, beside `pg_basebackup` piped into restic.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{Image, Program, RealCluster};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::Store;
use super::backup_site::{BackupSite, CREDENTIALS, repository};
use super::postgres::POSTGRES;

const IMAGE: &str = "fleetwright.invalid/pipe:1";
const PIPE: &str = "set -o pipefail; /usr/lib/postgresql/15/bin/pg_basebackup -h db-rw -U patroni \
    -c fast -F tar -X fetch -D - | restic --no-cache --quiet backup --stdin";
/// So many rows of the table take a MiB.
const ROWS_IN_A_MIB: u64 = 10_880;

/// One backup in each way, each into an empty repository.
pub struct BackupCost {
    pub mebibytes: u64,
    /// From the start of the dump to the end of the upload.
    pub uploaded: Duration,
    pub piped: Duration,
    /// The largest resident set of restic or pg_basebackup in the Fleet's whole backup, in KiB.
    pub memory: u64,
}

/// Grows one database to each of the sizes in turn, and backs it up at each.
pub async fn measure_backups(
    cluster: &RealCluster,
    mebibytes: &[u64],
    say: &dyn Fn(&str),
) -> Result<Vec<BackupCost>> {
    let plane = cluster.control_plane();
    let folder = tempfile::tempdir_in(plane.dir())?;
    let _store = Store::start(plane, folder.path()).await?;
    let mut binaries = Image::restic(plane.tools()).await?.binaries;
    binaries.push(plane.tools().path(Program::Patroni).await?);
    cluster.load(&Image { name: IMAGE.into(), entrypoint: Vec::new(), binaries }).await?;
    let place = BackupSite::open(cluster, POSTGRES, "db").await?;
    place.start(None, json!({"replicas": 1})).await?;

    let (mut costs, mut filled) = (Vec::new(), 0);
    for (round, &size) in mebibytes.iter().enumerate() {
        say(&format!("Backing up {size} MiB."));
        fill(&place, filled, size).await?;
        filled = size;
        let (own, pipe) = (format!("own-{round}"), format!("pipe-{round}"));
        let piped = run_pipe(&place, &pipe, &own).await?;
        place.site.patch(json!({"backup": {"repository": repository(&own)}})).await?;
        let mut memory = 0;
        tokio::select! {
            snapshot = place.back_up(say) => drop(snapshot?),
            () = watch_memory(plane.dir(), &mut memory) => {}
        }
        ensure!(memory > 0, "no process of the backup was seen");
        costs.push(BackupCost {
            mebibytes: size,
            uploaded: uploaded(&place).await?,
            piped,
            memory,
        });
    }
    Ok(costs)
}

/// The rows are hashes, which restic can neither compress nor find twice.
async fn fill(place: &BackupSite<'_>, from: u64, to: u64) -> Result<()> {
    let rows = format!("generate_series({} + 1, {})", from * ROWS_IN_A_MIB, to * ROWS_IN_A_MIB);
    let script = format!(
        "PGPASSWORD=$PATRONI_SUPERUSER_PASSWORD psql -h 127.0.0.1 -U postgres -v ON_ERROR_STOP=1 \
         -c 'CREATE TABLE IF NOT EXISTS filler (hash bytea)' \
         -c 'INSERT INTO filler SELECT sha512(int4send({rows}))' -c VACUUM -c CHECKPOINT"
    );
    place.kubectl(&["exec", "db-0", "--", "sh", "-c", &script]).await.map(drop)
}

/// First makes both repositories, so that neither backup is timed with that.
async fn run_pipe(place: &BackupSite<'_>, name: &str, other: &str) -> Result<Duration> {
    let password = json!({"secretKeyRef": {"name": "db-password", "key": "patroni"}});
    let container = |step: &str, script: &str| {
        json!({
            "name": step,
            "image": IMAGE,
            "command": ["sh", "-ec", script],
            "envFrom": [{"secretRef": {"name": CREDENTIALS}}],
            "env": [{"name": "PGPASSWORD", "valueFrom": password}, {"name": "RESTIC_REPOSITORY", "value": repository(name)}],
        })
    };
    let init = container("init", &format!("restic init; restic init -r {}", repository(other)));
    let spec = json!({"restartPolicy": "Never", "initContainers": [init], "containers": [container("pipe", PIPE)]});
    let site = &place.site;
    site.create(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}),
    )
    .await?;
    let has_ended = async || span(&json!(site.api::<Pod>().get(name).await?), "pipe", "pipe");
    place.explained(site.eventually("the pipe to end", has_ended).await).await
}

/// Of the newest backup.
async fn uploaded(place: &BackupSite<'_>) -> Result<Duration> {
    let mut pods = place.site.api::<Pod>().list(&Default::default()).await?.items;
    pods.sort_by_key(|pod| pod.metadata.creation_timestamp.clone());
    span(&json!(pods.last()), "dump", "upload")
}

/// From the start of one container to the end of another. Kubernetes records whole seconds.
fn span(pod: &Value, first: &str, last: &str) -> Result<Duration> {
    let time = |container: &str, field: &str| -> Result<jiff::Timestamp> {
        let lists = ["initContainerStatuses", "containerStatuses"].map(|it| &pod["status"][it]);
        let mut all = lists.into_iter().filter_map(Value::as_array).flatten();
        let status = all.find(|it| it["name"] == container).context("it has not started")?;
        let ended = &status["state"]["terminated"];
        ensure!(ended["exitCode"] == 0, "{container} is {}", status["state"]);
        Ok(serde_json::from_value(ended[field].clone())?)
    };
    Ok(time(last, "finishedAt")?.duration_since(time(first, "startedAt")?).try_into()?)
}

/// Never ends. The cgroups of a cluster's processes are named after its folder.
async fn watch_memory(cluster: &Path, peak: &mut u64) {
    let cluster = cluster.file_name().unwrap_or_default().to_string_lossy();
    let peak_of = |process: fs::DirEntry| {
        let read = |file| fs::read_to_string(process.path().join(file)).ok();
        read("comm").filter(|name| ["restic", "pg_basebackup"].contains(&name.trim()))?;
        read("cgroup").filter(|paths| paths.contains(&*cluster))?;
        read("status")?.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()
    };
    let mut pace = tokio::time::interval(Duration::from_millis(250));
    loop {
        pace.tick().await;
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        *peak = processes.filter_map(peak_of).fold(*peak, u64::max);
    }
}
