//! Storage classes, and the driver that makes, grows and reclaims their volumes.

use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::{CSIDriver, StorageClass};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{Patch, PatchParams};
use kube::runtime::reflector::Store;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{from_value, json};

use crate::engine::Write;
use crate::nodes::{HOSTNAME, ZONE};

/// The default class. Its volumes can grow, and attach to any node of their zone.
const ZONAL: &str = "zonal";
/// A class whose volumes can grow, and are tied to one node.
pub const LOCAL: &str = "local";
/// A zonal class whose volumes cannot grow.
pub const FIXED: &str = "fixed";
/// A size that no volume can grow to.
pub const INFEASIBLE: &str = "9Pi";

const DRIVER: &str = "sim.fleetwright.dev";

pub(crate) async fn install_classes(client: &Client) -> Result<()> {
    let driver = json!({"metadata": {"name": DRIVER}, "spec": {"attachRequired": false}});
    Api::<CSIDriver>::all(client.clone()).create(&Default::default(), &from_value(driver)?).await?;
    for name in [ZONAL, LOCAL, FIXED] {
        let default = (name == ZONAL).to_string();
        let class: StorageClass = from_value(json!({
            "metadata": {
                "name": name,
                "annotations": {"storageclass.kubernetes.io/is-default-class": default},
            },
            "provisioner": DRIVER,
            "volumeBindingMode": "WaitForFirstConsumer",
            "allowVolumeExpansion": name != FIXED,
        }))?;
        Api::all(client.clone()).create(&Default::default(), &class).await?;
    }
    Ok(())
}

pub(crate) struct Provisioner {
    pub(crate) client: Client,
    pub(crate) claims: Store<PersistentVolumeClaim>,
    pub(crate) volumes: Store<PersistentVolume>,
}

impl Provisioner {
    pub(crate) fn writes(&self) -> Vec<Write> {
        let claims = self.claims.state().into_iter().filter(|claim| is_ours(claim));
        let released = self.volumes.state().into_iter().filter(|volume| is_disposable(volume));
        (claims.filter_map(|claim| self.serve(claim)))
            .chain(released.filter_map(|volume| self.reclaim(&volume)))
            .collect()
    }

    fn serve(&self, claim: Arc<PersistentVolumeClaim>) -> Option<Write> {
        let (client, uid) = (self.client.clone(), claim.uid()?);
        let spec = claim.spec.as_ref()?;
        let size = spec.resources.as_ref()?.requests.as_ref()?.get("storage")?.clone();
        let Some(volume) = spec.volume_name.clone() else {
            let node = claim.annotations().get("volume.kubernetes.io/selected-node")?.clone();
            return Some(Write::new(uid, "provisioned", provision(client, claim, node, size)));
        };
        let capacity = claim.status.as_ref()?.capacity.as_ref()?.get("storage")?;
        (*capacity != size)
            .then(|| Write::new(uid, size.0.clone(), grow(client, claim.clone(), volume, size)))
    }

    fn reclaim(&self, volume: &PersistentVolume) -> Option<Write> {
        let (volumes, name) =
            (Api::<PersistentVolume>::all(self.client.clone()), volume.name_any());
        Some(Write::new(volume.uid()?, "reclaimed", async move {
            volumes.delete_opt(&name, &Default::default()).await?;
            Ok(())
        }))
    }
}

fn is_ours(claim: &PersistentVolumeClaim) -> bool {
    let driver = claim.annotations().get("volume.kubernetes.io/storage-provisioner");
    driver.is_some_and(|driver| driver == DRIVER)
}

fn is_disposable(volume: &PersistentVolume) -> bool {
    let (Some(spec), Some(status)) = (&volume.spec, &volume.status) else { return false };
    spec.csi.as_ref().is_some_and(|csi| csi.driver == DRIVER)
        && spec.persistent_volume_reclaim_policy.as_deref() == Some("Delete")
        && status.phase.as_deref() == Some("Released")
}

async fn provision(
    client: Client,
    claim: Arc<PersistentVolumeClaim>,
    node: String,
    size: Quantity,
) -> Result<()> {
    let spec = claim.spec.clone().unwrap_or_default();
    let node = Api::<Node>::all(client.clone()).get(&node).await?;
    let reach = if spec.storage_class_name.as_deref() == Some(LOCAL) { HOSTNAME } else { ZONE };
    let place = node.labels().get(reach).context("the selected node is not a simulated one")?;
    let name = format!("pvc-{}", claim.uid().unwrap_or_default());
    let volume: PersistentVolume = from_value(json!({
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER}},
        "spec": {
            "capacity": {"storage": size},
            "accessModes": spec.access_modes,
            "volumeMode": spec.volume_mode,
            "storageClassName": spec.storage_class_name,
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": claim.object_ref(&()),
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [
                {"matchExpressions": [{"key": reach, "operator": "In", "values": [place]}]},
            ]}},
        },
    }))?;
    match Api::all(client).create(&Default::default(), &volume).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
        outcome => Ok(outcome.map(drop)?),
    }
}

async fn grow(
    client: Client,
    claim: Arc<PersistentVolumeClaim>,
    volume: String,
    size: Quantity,
) -> Result<()> {
    let (params, capacity) = (PatchParams::default(), json!({"capacity": {"storage": size}}));
    let status = if size.0 == INFEASIBLE {
        let error = json!({"type": "ControllerResizeError", "status": "True", "message": "no volume is that large"});
        json!({"allocatedResourceStatuses": {"storage": "ControllerResizeInfeasible"}, "conditions": [error]})
    } else {
        let volumes = Api::<PersistentVolume>::all(client.clone());
        volumes.patch(&volume, &params, &Patch::Merge(json!({"spec": capacity}))).await?;
        capacity
    };
    let namespace = claim.namespace().unwrap_or_default();
    let status = Patch::Merge(json!({"status": status}));
    let claims = Api::<PersistentVolumeClaim>::namespaced(client, &namespace);
    claims.patch_status(&claim.name_any(), &params, &status).await?;
    Ok(())
}
