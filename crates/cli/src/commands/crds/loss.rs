//! Whether the objects that exist would survive one of our new CRDs.

use anyhow::{Result, ensure};
use fleetwright_ownership::ObjectKey;
use fleetwright_schema_check::{Change, Crd, Report, Severity};
use kube::api::{ApiResource, GroupVersionKind};
use serde_json::Value;

use crate::{cluster::Cluster, exit::Refused, output};

/// Refuses if a value would be lost. Other harm is a warning: an object that a new rule finds
/// invalid keeps its values, and the operator reports it.
pub(super) async fn check(cluster: &Cluster, installed: &Value, wanted: &Value) -> Result<()> {
    let change = Change::new(Crd::parse(installed)?, Crd::parse(wanted)?);
    let mut report = Report::default();
    for object in objects(cluster, change.old()).await? {
        report.count_object();
        report.extend(change.object_findings(&object));
    }
    if !report.is_safe() {
        output::note(report.text());
    }
    ensure!(
        report.findings().all(|finding| finding.severity != Severity::Loss),
        Refused(format!(
            "objects of {} would lose the values above, so no CRD was changed; remove those \
             values, or use a version of Fleetwright that has their fields",
            change.old().name()
        ))
    );
    Ok(())
}

async fn objects(cluster: &Cluster, crd: &Crd) -> Result<Vec<Value>> {
    let version = crd.readable_version().unwrap_or(crd.storage_version());
    let kind = GroupVersionKind::gvk(crd.group(), version.name(), crd.kind());
    let resource = ApiResource::from_gvk_with_plural(&kind, crd.plural());
    let everywhere = ObjectKey { resource, namespace: None, name: String::new() };
    cluster.run(&format!("list {}", crd.name()), cluster.client().list_all(&everywhere)).await
}
