//! A Helm release of NATS comes under a Fleet while it takes writes, and is then handed back.

use std::fs;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{Program, RealCluster};
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret, ServiceAccount};
use serde_json::json;
use tokio::process::Command;

use super::nats::{self, NATS_WITHOUT_HOOKS};
use super::service::{Member, settled};
use super::{Audit, Site};
use crate::{Helm, PodExt, binary};

const NAMESPACE: &str = "take-over";

/// Fails unless each member restarts once, on the claim that it had.
pub async fn take_over(cluster: &RealCluster) -> Result<Audit> {
    let plane = cluster.control_plane();
    let site = Site::open(plane, NAMESPACE, nats::FLEET).await?;
    let helm = Helm::on(plane, Program::Helm4, NAMESPACE).await?;
    install(cluster, &site, &helm).await?;
    let mut ledger = NATS_WITHOUT_HOOKS.write_to(&site).await?;
    let members = site.api::<Pod>().list(&Default::default()).await?;
    let members: Vec<_> = members.iter().map(Member::of).collect();
    let whole = async || ledger.check_whole(0, &members).await;
    site.eventually("the stream to take writes", whole).await?;
    site.recorder.mark();

    let mut adopt = plane.command(binary("fleetwright")?);
    adopt.args(["adopt", "statefulset/nats", "--replicated", "--detach-from-helm"]);
    let (fleet, notes) = run(adopt.args(["-n", NAMESPACE])).await?;
    site.create(serde_saphyr::from_str(&fleet)?).await?;
    site.ready().await?;

    ensure!(helm.run(&["uninstall", nats::FLEET]).await.is_err(), "Helm still knows the release");
    site.api::<ConfigMap>().get(nats::FLEET).await?;
    site.api::<Secret>().get(nats::FLEET).await?;
    site.api::<ServiceAccount>().get(nats::FLEET).await?;
    settled(&site, &ledger).await?;

    run(plane.command(binary("fleetwright")?).args(["orphan", nats::FLEET, "-y", "-n", NAMESPACE]))
        .await?;
    let undo = notes.split('`').find(|text| text.contains("owner=helm"));
    run(plane.kubectl().args(undo.context("the notes omit Helm")?.split(' ').skip(1))).await?;
    helm.run(&["get", "values", nats::FLEET]).await?;
    let before = ledger.acknowledged();
    let members = Vec::from_iter(site.pods().await?.iter().map(Member::of));
    site.eventually("more writes", async || ledger.check_whole(before, &members).await).await?;
    let history = site.recorder.history();
    let kept = history.deleted_claims().is_empty() && history.created_claims().is_empty();
    let once = history.restarted().iter().eq(nats::MEMBERS.iter().rev());
    ensure!(kept && once && site.violations().is_empty(), "{:?}\n{history}", site.violations());
    site.eventually("the stream to be read", async || ledger.audit().await).await
}

async fn install(cluster: &RealCluster, site: &Site, helm: &Helm) -> Result<()> {
    let chart = tempfile::tempdir()?;
    fs::create_dir(chart.path().join("templates"))?;
    fs::write(chart.path().join("Chart.yaml"), "{apiVersion: v2, name: nats, version: 1.0.0}")?;
    fs::write(chart.path().join("templates/nats.yaml"), include_str!("take_over.yaml"))?;
    let (chart, image) =
        (chart.path().display().to_string(), NATS_WITHOUT_HOOKS.load_image(cluster).await?);
    helm.run_with(&["install", nats::FLEET, &chart], &json!({"image": image})).await?;
    let started = async || {
        let pods = site.api::<Pod>().list(&Default::default()).await?;
        let available = pods.iter().filter(|pod| pod.is_available()).count();
        ensure!(available == nats::MEMBERS.len(), "{}", site.recent_history());
        Ok(())
    };
    site.eventually("the release to start", started).await
}

/// What a program printed on its two streams.
async fn run(command: &mut Command) -> Result<(String, String)> {
    let output = command.output().await?;
    let [printed, notes] =
        [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
    ensure!(output.status.success(), "{notes}");
    Ok((printed, notes))
}
