//! A provisioner of local volumes: each is a folder on the node that the scheduler chose.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{from_value, json};
use tokio::task::JoinHandle;

/// The default storage class of a cluster with real nodes.
const STORAGE_CLASS: &str = "local";
const PROVISIONER: &str = "test.fleetwright.dev/local";
const NODE: &str = "test.fleetwright.dev/node";

/// Runs until dropped.
pub(super) struct Provisioner(JoinHandle<()>);

struct Volumes {
    client: Client,
    cluster_dir: PathBuf,
}

impl Provisioner {
    pub(super) async fn start(client: Client, cluster_dir: PathBuf) -> Result<Self> {
        let class: StorageClass = from_value(json!({
            "metadata": {"name": STORAGE_CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": PROVISIONER,
            "volumeBindingMode": "WaitForFirstConsumer",
        }))?;
        Api::all(client.clone()).create(&PostParams::default(), &class).await?;
        let volumes = Volumes { client, cluster_dir };
        Ok(Self(tokio::spawn(async move {
            loop {
                // What fails is tried again in the next round.
                let _ = volumes.provision_all().await;
                let _ = volumes.reclaim_all().await;
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        })))
    }
}

impl Drop for Provisioner {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Volumes {
    async fn provision_all(&self) -> Result<()> {
        for claim in Api::<PersistentVolumeClaim>::all(self.client.clone())
            .list(&ListParams::default())
            .await?
        {
            let annotation =
                |name: &str| claim.annotations().get(&format!("volume.kubernetes.io/{name}"));
            let is_ours = annotation("storage-provisioner").is_some_and(|name| name == PROVISIONER);
            let is_unbound = claim.spec.as_ref().is_some_and(|spec| spec.volume_name.is_none());
            if let Some(node) = annotation("selected-node").filter(|_| is_ours && is_unbound) {
                let _ = self.provision(&claim, node).await;
            }
        }
        Ok(())
    }

    async fn provision(&self, claim: &PersistentVolumeClaim, node: &str) -> Result<()> {
        let name = format!("pvc-{}", claim.uid().unwrap_or_default());
        let folder = self.folder(node, &name);
        fs::create_dir_all(&folder)?;
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777))?;
        let spec = claim.spec.clone().unwrap_or_default();
        let on_node = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
        let volume: PersistentVolume = from_value(json!({
            "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": PROVISIONER, NODE: node}},
            "spec": {
                "storageClassName": spec.storage_class_name,
                "accessModes": spec.access_modes,
                "capacity": spec.resources.and_then(|resources| resources.requests),
                "persistentVolumeReclaimPolicy": "Delete",
                "claimRef": {"namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid()},
                "local": {"path": format!("/var/lib/volumes/{name}")},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
            },
        }))?;
        Api::all(self.client.clone()).create(&PostParams::default(), &volume).await?;
        Ok(())
    }

    async fn reclaim_all(&self) -> Result<()> {
        let api = Api::<PersistentVolume>::all(self.client.clone());
        for volume in api.list(&ListParams::default()).await? {
            let phase = volume.status.as_ref().and_then(|status| status.phase.as_deref());
            let policy = volume
                .spec
                .as_ref()
                .and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
            if let (Some("Released"), Some("Delete"), Some(node)) =
                (phase, policy, volume.annotations().get(NODE))
            {
                api.delete(&volume.name_any(), &DeleteParams::default()).await?;
                let _ = fs::remove_dir_all(self.folder(node, &volume.name_any()));
            }
        }
        Ok(())
    }

    fn folder(&self, node: &str, volume: &str) -> PathBuf {
        self.cluster_dir.join(node).join("lib/volumes").join(volume)
    }
}

/// Removes a volume's object although it is in use, which makes its claim `Lost`.
pub(super) async fn remove(client: Client, volume: &str) -> Result<()> {
    let api = Api::<PersistentVolume>::all(client);
    api.delete(volume, &DeleteParams::default()).await?;
    api.patch(
        volume,
        &PatchParams::default(),
        &Patch::Merge(json!({"metadata": {"finalizers": null}})),
    )
    .await?;
    Ok(())
}
