//! The operator's own life under a service that takes writes: install, upgrade, roll back, uninstall.

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::{Fleet, keys, rbac::LEASE};
use fleetwright_cluster::RealCluster;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::Patch;
use kube::{Api, Client, CustomResourceExt, ResourceExt};
use serde_json::json;

use super::nats::{self, NATS_WITHOUT_HOOKS};
use super::release::{Release, VERSION};
use super::service::settled;
use super::{Audit, Site};

const OPERATOR_NAMESPACE: &str = "upgrade-system";
const NEXT: &str = "99.0.0";

/// Fails if any member's Pod or claim comes or goes. The operator serves all namespaces here.
pub async fn upgrade(cluster: &RealCluster) -> Result<Audit> {
    let client = cluster.control_plane().client();
    let site = Site::without_operator(cluster.control_plane(), "upgrade", nats::FLEET).await?;
    let release = Release::install(cluster, OPERATOR_NAMESPACE, &json!({})).await?;
    let mut ledger = NATS_WITHOUT_HOOKS.start(cluster, &site).await?;
    let members = uids(&site).await?;
    site.recorder.mark();

    let crds = Api::<CustomResourceDefinition>::all(client.clone());
    let older = Patch::Merge(json!({"metadata": {"annotations": {keys::VERSION: "0.0.1"}}}));
    crds.patch(Fleet::crd_name(), &Default::default(), &older).await?;
    release.upgrade(NEXT).await?;
    let crd = crds.get(Fleet::crd_name()).await?;
    let upgraded = crd.annotations().get(keys::VERSION).is_some_and(|it| it == VERSION);
    ensure!(upgraded, "the hook did not upgrade the CRD");
    takes_over(&site, &client, NEXT, "1h").await?;
    settled(&site, &ledger).await?;

    release.roll_back().await?;
    takes_over(&site, &client, VERSION, "2h").await?;
    settled(&site, &ledger).await?;

    release.uninstall().await?;
    let gone = async || {
        let pods = Api::<Pod>::namespaced(client.clone(), OPERATOR_NAMESPACE);
        ensure!(pods.list(&Default::default()).await?.items.is_empty(), "it has Pods");
        Ok(())
    };
    site.eventually("the operator to go", gone).await?;
    settled(&site, &ledger).await?;

    let undisturbed = uids(&site).await? == members && site.recorder.history().is_uneventful();
    ensure!(undisturbed, "the members were disturbed:\n{}", site.recent_history());
    site.eventually("the stream to be read", async || ledger.audit().await).await
}

/// Waits until this version leads, and has answered a change that restarts nothing.
async fn takes_over(site: &Site, client: &Client, version: &str, delay: &str) -> Result<()> {
    let leads = async || {
        let lease = Api::<Lease>::namespaced(client.clone(), OPERATOR_NAMESPACE).get(LEASE).await?;
        let holder = lease.spec.and_then(|it| it.holder_identity).context("nobody leads")?;
        let pods = Api::<Pod>::namespaced(client.clone(), OPERATOR_NAMESPACE);
        let pods = pods.list(&Default::default()).await?;
        let leader = pods.iter().find(|pod| holder.starts_with(&pod.name_any()));
        let image = leader.and_then(|pod| pod.spec.as_ref()?.containers.first()?.image.as_ref());
        ensure!(image.is_some_and(|it| it.ends_with(version)), "{holder} leads, on {image:?}");
        Ok(())
    };
    site.eventually(&format!("version {version} to lead"), leads).await?;
    site.patch(json!({"healing": {"replacementDelay": delay}})).await?;
    site.ready().await
}

async fn uids(site: &Site) -> Result<Vec<String>> {
    Ok(site.pods().await?.iter().filter_map(Pod::uid).collect())
}
