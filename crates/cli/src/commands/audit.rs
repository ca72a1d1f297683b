//! `fleetwright audit`.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use fleetwright_api_types::Duration;
use fleetwright_ownership::{Error, Failure, Finding, Gap, Graph, ObjectKey};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use serde_json::{Value, json};

use super::volumes;
use crate::{
    advice,
    cluster::{Cluster, Connection},
    exit::Refused,
    survey::{Survey, counted, ensure_complete},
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
        if let Some(name) = namespace {
            ensure_exists(&cluster, name).await?;
        }
        let (mut findings, mut gaps) = self.look(&cluster, namespace).await?;
        // A scan is no snapshot, so only what a second one finds too is damage.
        if !findings.is_empty() {
            let first: BTreeSet<_> = findings.into_iter().map(|it| (it.rule, it.object)).collect();
            tokio::time::sleep(SECOND_LOOK).await;
            let (second, more_gaps) = self.look(&cluster, namespace).await?;
            findings = second;
            findings.retain(|it| first.contains(&(it.rule, it.object.clone())));
            // What either scan could not see is not reported, so the gaps of both count.
            gaps.extend(more_gaps);
        }
        let volumes = volumes::all_volumes(&cluster).await;
        // A user who may not list PersistentVolumes just goes without the kept ones.
        gaps.extend(volumes.as_ref().err().filter(|it| !it.is::<Refused>()).map(volumes_unseen));
        let kept = volumes.ok().map(|all| volumes::Report::of(&all, namespace));
        let mut named = BTreeSet::new();
        let gaps: Vec<_> = gaps.iter().filter(|it| named.insert((&it.group, &it.kind))).collect();

        let scope = namespace.map_or("the cluster".into(), |name| format!("namespace {name}"));
        let text = match findings.is_empty() {
            true if gaps.is_empty() => format!("Nothing is wrong in {scope}."),
            true => format!("Nothing is wrong in what could be seen of {scope}."),
            false => findings.iter().map(paragraph).collect::<Vec<_>>().join("\n\n"),
        };
        let text = match kept.as_ref().filter(|kept| !kept.is_empty()) {
            Some(kept) => format!("{text}\n\nKept volumes:\n{kept}"),
            None => text,
        };
        findings.iter_mut().for_each(|it| it.next_step = advice::with_flags(&it.next_step));
        let json = json!({"findings": findings, "keptVolumes": kept});
        self.survey.print(text, json, &gaps)?;
        let complete = ensure_complete(&gaps);
        if findings.is_empty() {
            return complete;
        }
        let also = complete.err().map(|why| format!(", and {why}")).unwrap_or_default();
        bail!(Refused(format!("{} in {scope}{also}", counted(findings.len(), "finding"))))
    }

    async fn look(
        &self,
        cluster: &Cluster,
        namespace: Option<&str>,
    ) -> Result<(Vec<Finding>, Vec<Gap>)> {
        let client = cluster.client();
        let catalog = cluster.run("ask which kinds are served", client.catalog()).await?;
        let mut graph = Graph::new(&catalog, namespace, &self.survey.ignored_groups);
        client.read_metadata(&mut graph).await;
        client.read_specs(graph.specs_for_audit(), &mut graph).await;
        client.read_records(graph.records_for_audit(), &mut graph).await;
        let findings = graph.audit(Timestamp::now().checked_sub(self.stuck_after.signed())?);
        // Whoever audits one namespace is seldom allowed to list what is outside all of them.
        let is_expected = |gap: &Gap| {
            namespace.is_some()
                && !catalog.may_be_in_a_namespace(gap)
                && !matches!(gap.error.failure, Failure::Unavailable(_))
        };
        Ok((findings, graph.gaps().iter().filter(|it| !is_expected(it)).cloned().collect()))
    }
}

/// A misspelt namespace would look healthy. One that we may not read gets the benefit of the doubt.
async fn ensure_exists(cluster: &Cluster, name: &str) -> Result<()> {
    match cluster.get::<Value>(&ObjectKey::global::<Namespace>(name)).await {
        Ok(None) => bail!("there is no namespace {name}; check -n and --context"),
        Err(error) if !error.is::<Refused>() => Err(error),
        _ => Ok(()),
    }
}

fn volumes_unseen(error: &anyhow::Error) -> Gap {
    let failure = Failure::Unavailable(error.root_cause().to_string());
    let error = Error::new("list", "persistentvolumes", failure);
    Gap { group: String::new(), kind: Some("PersistentVolume".into()), error }
}

fn paragraph(Finding { rule, object, message, next_step }: &Finding) -> String {
    let rule = json!(rule);
    format!("{}: {object}\n  {message}\n  Next: {next_step}", rule.as_str().unwrap_or_default())
}
