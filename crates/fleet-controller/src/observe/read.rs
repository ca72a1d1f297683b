//! Reads one fleet from the API server, past every cache.

use std::sync::Arc;

use fleetwright_api_types::{Fleet, Layout, keys::FLEET_LABEL};
use fleetwright_ownership::{Error, Failure, Target, Writer};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{PersistentVolumeClaim, Pod},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{ClaimView, FleetView, Observed, PodView, WorkloadView};
use crate::Key;

const CONCURRENT_READS: usize = 8;

/// The Pods come last: they change fastest, and a step rests on them most.
pub(crate) async fn read(writer: &Writer, key: &Key) -> Result<Option<Observed>, Error> {
    let Key { namespace, name } = key;
    let Some(stored) = writer.get(&Target::of::<Fleet>(namespace, name)).await? else {
        return Ok(None);
    };
    let mut observed = Observed::of(Arc::new(FleetView::of(stored)));
    let labels = format!("{FLEET_LABEL}={name}");
    read_workload(writer, &mut observed).await?;
    read_claims(writer, &mut observed, &labels).await?;
    observed.strays = super::strays::read(writer, &observed).await?;
    let pods: Vec<Pod> = writer.list(&Target::of::<Pod>(namespace, name), &labels).await?;
    observed.pods = pods.into_iter().map(|pod| PodView::of(pod).into()).collect();
    Ok(Some(observed))
}

async fn read_workload(writer: &Writer, observed: &mut Observed) -> Result<(), Error> {
    let target = observed.fleet.workload();
    observed.workload_json = writer.get(&target).await?;
    let layout = observed.fleet.layout();
    let view = |json: &Value| match layout {
        Layout::Ordered => parse::<StatefulSet>(json, &target).map(WorkloadView::of_stateful_set),
        Layout::Deployment => parse::<Deployment>(json, &target).map(WorkloadView::of_deployment),
    };
    observed.workload = observed.workload_json.as_ref().map(view).transpose()?.map(Arc::new);
    observed.stashed = layout == Layout::Ordered && writer.is_stashed(&target).await?;
    Ok(())
}

fn parse<K: DeserializeOwned>(json: &Value, target: &Target) -> Result<K, Error> {
    K::deserialize(json).map_err(|_| Error {
        verb: "get",
        object: target.to_string(),
        failure: Failure::Unavailable("the answer is unreadable".into()),
    })
}

/// Lists the claims with the fleet's label, then asks for each member's that is not among them.
async fn read_claims(writer: &Writer, observed: &mut Observed, labels: &str) -> Result<(), Error> {
    let fleet = observed.fleet.clone();
    let disks = fleet.valid.as_ref().map(|fleet| &fleet.spec.disks[..]);
    if disks.is_ok_and(<[_]>::is_empty) {
        return Ok(());
    }
    let target = |name: &str| Target::of::<PersistentVolumeClaim>(&fleet.key.namespace, name);
    let entry = |claim| {
        let view = ClaimView::of(claim);
        (view.claim.object.name.clone(), Arc::new(view))
    };
    observed.claims = writer.list(&target(""), labels).await?.into_iter().map(entry).collect();
    let members = fleet.replicas.max(observed.workload.as_ref().map_or(0, |it| it.replicas));
    let members = if disks.is_ok() { members } else { 0 };
    let names = (0..members).flat_map(|ordinal| fleet.claim_names(ordinal));
    let unlisted: Vec<_> = names.filter(|name| !observed.claims.contains_key(name)).collect();
    let reads = stream::iter(unlisted).map(async |name| writer.get(&target(&name)).await);
    let found: Vec<_> = reads.buffered(CONCURRENT_READS).try_collect().await?;
    observed.claims.extend(found.into_iter().flatten().map(entry));
    Ok(())
}
