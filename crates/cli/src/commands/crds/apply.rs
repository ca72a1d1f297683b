//! `fleetwright crds --apply`, which is also the chart's pre-upgrade hook.

use std::time::Duration;

use anyhow::{Result, bail};
use fleetwright_api_types::keys::{NEVER_PRUNED, VERSION};
use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Error, ObjectKey, Precondition};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::ResourceExt;
use semver::Version;
use serde_json::Value;

use super::loss;
use super::right::{self, Right};
use crate::{cluster::Cluster, exit::Refused, output};

/// One of our CRDs, and what the cluster had under its name.
struct Crd {
    target: ObjectKey,
    wanted: Value,
    installed: Option<Value>,
}

pub(super) async fn run(cluster: &Cluster) -> Result<()> {
    let writer = cluster.writer();
    let version = Version::parse(env!("CARGO_PKG_VERSION"))?;
    let crds = read(cluster, &writer).await?;
    let installed: Vec<_> = crds.iter().filter_map(|crd| crd.installed.as_ref()).collect();
    match right::judge(&installed, &version) {
        Right::Write => {}
        Right::Leave(why) => return output::print(format_args!("Nothing is changed: {why}.")),
        Right::Refuse(why) => bail!(Refused(why)),
    }
    let outdated = dry_run_all(cluster, &writer.dry_run(), crds).await?;
    for crd in &outdated {
        if let Some(installed) = &crd.installed {
            loss::check(cluster, installed, &crd.wanted).await?;
        }
    }
    for crd in &outdated {
        crd.apply(cluster, &writer).await?;
        cluster.call(&format!("see {} served", crd.target), crd.established(&writer)).await?;
        let done = if crd.installed.is_some() { "Upgraded" } else { "Created" };
        output::print(format_args!("{done} {}.", crd.target.name))?;
    }
    output::print(format_args!("The CRDs are at {version}."))
}

async fn read(cluster: &Cluster, writer: &GuardedClient) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for crd in fleetwright_api_types::crds() {
        let target = ObjectKey::global::<CustomResourceDefinition>(&crd.name_any());
        let installed = cluster.call(&format!("read {target}"), writer.get(&target)).await?;
        let mut wanted = serde_json::to_value(crd)?;
        wanted["metadata"]["annotations"][NEVER_PRUNED.0] = NEVER_PRUNED.1.into();
        crds.push(Crd { target, wanted, installed });
    }
    Ok(crds)
}

/// Returns those that would change. If the API server refuses one, none has been written.
async fn dry_run_all(
    cluster: &Cluster,
    dry_run: &GuardedClient,
    crds: Vec<Crd>,
) -> Result<Vec<Crd>> {
    let content =
        |crd: &Value| [&crd["spec"], &crd["metadata"]["annotations"][VERSION]].map(Value::clone);
    let mut outdated = Vec::new();
    for crd in crds {
        let result = crd.apply(cluster, dry_run).await?;
        if crd.installed.as_ref().map(content) != Some(content(&result)) {
            outdated.push(crd);
        }
    }
    Ok(outdated)
}

impl Crd {
    /// Refused if someone has written it since it was judged, who may have been a newer version.
    async fn apply(&self, cluster: &Cluster, writer: &GuardedClient) -> Result<Value> {
        let seen = self.installed.as_ref().map(Precondition::as_read);
        let apply = writer.apply_unowned(&self.target, seen, self.wanted.clone());
        cluster.call(&format!("apply {}", self.target), apply).await
    }

    async fn established(&self, writer: &GuardedClient) -> Result<(), Error> {
        loop {
            let live: Value = writer.get(&self.target).await?.unwrap_or_default();
            let mut conditions = live["status"]["conditions"].as_array().into_iter().flatten();
            if conditions.any(|it| it["type"] == "Established" && it["status"] == "True") {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    }
}
