//! `fleetwright plan`.

mod backups;
mod buckets;
mod credentials;
mod diff;
mod members;
mod preview;
mod report;
mod routes;
mod warnings;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::Fleet;
use fleetwright_manifests::Document;
use kube::{Resource, api::DynamicObject};
use serde_json::json;

use self::{preview::Previewer, report::FleetPlan};
use crate::{
    cluster::{Cluster, Connection, object_name},
    exit::Refused,
    fleets::{self, operator::USUAL_NAMESPACE},
    output::{self, Format},
};

/// Show what a manifest, or this version of the operator, would change and restart
///
/// Everything is a server-side dry run. Without -f, it renders the cluster's Fleets as this
/// version's operator would.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright plan -f queue.yaml
  fleetwright plan -A --fail-on-restart    Before upgrading the operator")]
pub(crate) struct Args {
    /// A file, a folder or - with the Fleets to plan. Other kinds are skipped
    #[arg(short, long = "filename", value_name = "FILE")]
    filenames: Vec<PathBuf>,
    /// Exit 1 if any member would restart
    #[arg(long)]
    fail_on_restart: bool,
    /// Where the operator runs, which a NetworkPolicy with a gate names
    #[arg(long, value_name = "NAME", default_value = USUAL_NAMESPACE)]
    operator_namespace: String,
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let manifests = self.read()?;
        let cluster = connection.connect().await?;
        let plans = self.plan(&cluster, manifests).await?;
        match self.output {
            Format::Text if plans.is_empty() => {
                output::print(format_args!("There is no fleet in {}.", cluster.scope()))?;
            }
            Format::Text => {
                output::print(plans.iter().map(FleetPlan::text).collect::<Vec<_>>().join("\n\n"))?;
            }
            format => output::data(format, &BTreeMap::from([("fleets", &plans)]))?,
        }
        let refused = plans.iter().any(|fleet| fleet.refused.is_some());
        ensure!(!refused, Refused("a Fleet would be refused; the report says why".into()));
        let restarts = plans.iter().any(|fleet| !fleet.restarts.is_empty());
        ensure!(!(restarts && self.fail_on_restart), Refused("members would restart".into()));
        Ok(())
    }

    fn read(&self) -> Result<Vec<DynamicObject>> {
        let mut documents = fleetwright_manifests::read_all(&self.filenames)?;
        documents.retain(|it| {
            it.kind() == Fleet::kind(&()) && it.api_version() == Fleet::api_version(&())
        });
        let fix = "check its kind and apiVersion, or leave out -f to plan the cluster's Fleets";
        ensure!(
            self.filenames.is_empty() || !documents.is_empty(),
            "the input holds no Fleet; {fix}"
        );
        documents.into_iter().map(manifest).collect()
    }

    async fn plan(&self, cluster: &Cluster, files: Vec<DynamicObject>) -> Result<Vec<FleetPlan>> {
        let client = cluster.client().dry_run();
        let (operator_namespace, buckets) = (&self.operator_namespace, Default::default());
        let mut previewer = Previewer { client, operator_namespace, buckets };
        let are_stored = files.is_empty();
        let mut plans = Vec::new();
        for mut fleet in if are_stored { fleets::list(cluster, None).await? } else { files } {
            if fleet.metadata.namespace.is_none() {
                fleet.metadata.namespace = Some(cluster.one_namespace()?.into());
            }
            plans
                .push(cluster.run("plan a fleet", previewer.plan(json!(fleet), are_stored)).await?);
        }
        Ok(plans)
    }
}

/// Checked here because the API server repeats all of a patch whose metadata it cannot read.
fn manifest(document: Document) -> Result<DynamicObject> {
    let origin = &document.origin;
    for name in [document.name()].into_iter().chain(document.namespace()) {
        object_name(name)
            .with_context(|| format!("{origin}: the Fleet needs a valid name and namespace"))?;
    }
    let object = serde_json::from_value(document.value).ok();
    object.with_context(|| {
        format!("{origin}: the metadata is malformed; put labels and annotations in quotes")
    })
}
