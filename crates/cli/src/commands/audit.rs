//! `fleetwright audit`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use fleetwright_api_types::Duration;
use fleetwright_ownership::{Finding, Gap, Graph, Target, Writer};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use serde_json::{Value, json};

use super::volumes;
use crate::{
    cluster::{Cluster, Connection},
    exit::Refused,
    survey::{INCOMPLETE, Survey, counted},
};

/// Long enough for the garbage collector and Flux to act on what has only just happened.
const SECOND_LOOK: std::time::Duration = std::time::Duration::from_secs(2);

/// Find broken ownership, stuck deletions, orphaned Helm releases and unused disks
///
/// It only reads, and looks at the whole cluster unless -n names a namespace. Exits 1 if it finds
/// something, or could not see everything. It also lists kept volumes, which are no damage.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright audit
  fleetwright audit -n shop --stuck-after 1h -o json")]
pub(crate) struct Args {
    /// How long a deletion may take before it is reported
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    #[arg(value_parser = Duration::parse_delay)]
    stuck_after: Duration,
    #[command(flatten)]
    survey: Survey,
}

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let (cluster, namespace) = (connection.connect().await?, connection.named_namespace());
        let (mut findings, mut gaps) = self.look(&cluster, namespace).await?;
        if let Some(name) = namespace {
            // A misspelt namespace would look healthy. One that we may not read gets the benefit.
            let target = Target::global::<Namespace>(name);
            let found = Writer::new(cluster.client.clone()).get::<Value>(&target).await;
            ensure!(found != Ok(None), "there is no namespace {name}; check -n and --context");
        }
        // A scan is no snapshot, so only what a second one finds too is damage.
        if !findings.is_empty() {
            let first: BTreeSet<_> = findings.into_iter().map(|it| (it.rule, it.object)).collect();
            tokio::time::sleep(SECOND_LOOK).await;
            (findings, gaps) = self.look(&cluster, namespace).await?;
            findings.retain(|it| first.contains(&(it.rule, it.object.clone())));
        }
        let scope = namespace.map_or("the cluster".into(), |name| format!("namespace {name}"));
        let text = match findings.is_empty() {
            true if gaps.is_empty() => format!("Nothing is wrong in {scope}."),
            true => format!("Nothing is wrong in what could be seen of {scope}."),
            false => findings.iter().map(paragraph).collect::<Vec<_>>().join("\n\n"),
        };
        // Whoever may audit one namespace can seldom list PersistentVolumes.
        let kept = volumes::Report::read(&cluster, namespace).await.ok();
        let text = match kept.as_ref().filter(|kept| !kept.is_empty()) {
            Some(kept) => format!("{text}\n\nKept volumes:\n{kept}"),
            None => text,
        };
        let json = json!({"findings": findings, "keptVolumes": kept});
        self.survey.print(text, json, &Vec::from_iter(&gaps))?;
        ensure!(
            findings.is_empty(),
            Refused(format!("{} in {scope}", counted(findings.len(), "finding")))
        );
        ensure!(gaps.is_empty(), Refused(INCOMPLETE.into()));
        Ok(())
    }

    async fn look(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
    ) -> Result<(Vec<Finding>, Vec<Gap>)> {
        let writer = Writer::new(cluster.client.clone());
        let catalog = cluster.call("ask which kinds are served", writer.catalog()).await?;
        let mut graph =
            Graph::read(&writer, &catalog, namespace, &self.survey.ignored_groups).await;
        graph.read_fleets(&writer).await;
        let findings = graph.audit(Timestamp::now().checked_sub(self.stuck_after.signed())?);
        let matters = |gap: &&Gap| namespace.is_none() || catalog.may_be_in_a_namespace(gap);
        Ok((findings, graph.gaps().iter().filter(matters).cloned().collect()))
    }
}

fn paragraph(Finding { rule, object, message, next_step }: &Finding) -> String {
    let rule = json!(rule);
    format!("{}: {object}\n  {message}\n  Next: {next_step}", rule.as_str().unwrap_or_default())
}
