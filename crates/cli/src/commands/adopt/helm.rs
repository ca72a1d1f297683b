//! Takes a release out of Helm's sight, so that `helm uninstall` cannot delete what a Fleet runs.
//!
//! Helm finds its records by a label. Changing that keeps them whole, with the release's values.

use anyhow::{Result, bail};
use fleetwright_api_types::json::{name, text};
use fleetwright_ownership::{Error, ObjectKey, Precondition};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Value, json};

use crate::{cluster::Cluster, exit::Refused};

const DETACHED: &str = "fleetwright";

/// Returns a note that says what was done, and how to undo it.
pub(super) async fn detach(cluster: &Cluster, namespace: &str, release: &str) -> Result<String> {
    let action = format!("detach the Helm release {release}");
    // Helm keeps them in Secrets, unless HELM_DRIVER says otherwise.
    for (kind, key) in [
        ("secret", ObjectKey::of::<Secret>(namespace, "")),
        ("configmap", ObjectKey::of::<ConfigMap>(namespace, "")),
    ] {
        if cluster.run(&action, relabel(cluster, key, release)).await? {
            return Ok(format!(
                "Helm no longer knows the release {release}, and all its objects stay. Its records \
                 are kept. To give it back to Helm, run `kubectl -n {namespace} label {kind} -l \
                 owner={DETACHED},name={release} owner=helm --overwrite`."
            ));
        }
    }
    bail!(Refused(format!(
        "namespace {namespace} has no record of the Helm release {release}. If `helm list -A` \
         shows it in another namespace, give that one with --helm-storage-namespace"
    )))
}

/// Returns whether the release has any record of this kind, detached now or before.
async fn relabel(cluster: &Cluster, all: ObjectKey, release: &str) -> Result<bool, Error> {
    let (client, labels) = (cluster.client(), format!("owner in (helm,{DETACHED}),name={release}"));
    let mut records: Vec<Value> = client.list(&all, &labels).await?;
    // The newest goes last, so that after a kill Helm takes no older revision for the current one.
    records.sort_by_key(|it| text(&it["metadata"]["labels"]["version"]).parse::<u32>().ok());
    for record in records.iter().filter(|it| it["metadata"]["labels"]["owner"] != DETACHED) {
        let target = ObjectKey { name: name(record).into(), ..all.clone() };
        let patch = json!({"metadata": {"labels": {"owner": DETACHED}}});
        client.patch(&target, Precondition::as_read(record), patch).await?;
    }
    Ok(!records.is_empty())
}
