//! Reads one fleet from the API server, past every cache.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use fleetwright_api_types::{Fleet, FleetRef, Layout, keys::FLEET_LABEL};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_planner::view::{
    ClaimView, FleetView, JobView, Observed, PodView, VolumeView, WorkloadView,
};
use fleetwright_fleet_state::{Claim, Membership};
use fleetwright_ownership::{Error, Failure, ObjectKey};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    batch::v1::Job,
    core::v1::{PersistentVolume, PersistentVolumeClaim, Pod},
};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::try_join;

const CONCURRENT_READS: usize = 8;
/// A list by label can cost the API server the whole namespace, so up to this many members are
/// asked for by name.
const FEW_MEMBERS: i32 = 9;

/// The Pods come last: they change fastest, and a step rests on them most. A fleet without a
/// workload takes no step, so its Pods are read with the rest.
///
/// `cached` must come from watches that run. Only names are taken from it: those of scaled-in
/// members, which the spec no longer gives. And for a new fleet it is believed that there is no Pod
/// and no stash, since only a workload of the Fleet's could have left one so lately.
pub(crate) async fn read(
    client: &GuardedClient,
    key: &FleetRef,
    cached: Option<&Observed>,
    with_volumes: bool,
) -> Result<Option<Observed>, Error> {
    let target = ObjectKey::of::<Fleet>(&key.namespace, &key.name);
    // Asking at once for what the cache knows of saves round trips, if the spec is the same.
    let expected = cached.filter(|it| can_go_by_name(it));
    let early = async {
        let Some(it) = expected else { return Ok(None) };
        let pods = async {
            match it.workload {
                Some(_) => Ok(None),
                None if it.is_new() => Ok(Some(Vec::new())),
                None => read_pods(client, it, expected).await.map(Some),
            }
        };
        let claims = read_claims(client, it, expected);
        let workload = read_workload(client, &it.fleet, !it.is_new());
        Ok(Some((it, try_join!(workload, claims, pods)?)))
    };
    let (Some(stored), early) = try_join!(client.get(&target), early)? else { return Ok(None) };
    let fleet = Arc::new(FleetView::of(stored));
    let has_same_spec =
        |it: &FleetView| (&it.owner, it.generation) == (&fleet.owner, fleet.generation);
    let early = early.filter(|(it, (workload, claims, _))| {
        let is_still_new =
            it.fleet.version == fleet.version && workload.workload.is_none() && claims.is_empty();
        has_same_spec(&it.fleet) && (is_still_new || !it.is_new())
    });
    let (mut observed, claims, pods) = match early {
        Some((expected, (workload, claims, pods))) => {
            let observed = Observed { fleet, ..workload };
            let are_all =
                can_go_by_name(&observed) && observed.most_members() == expected.most_members();
            let pods = pods.filter(|_| are_all && observed.workload.is_none());
            (observed, are_all.then_some(claims), pods)
        }
        None => (read_workload(client, &fleet, true).await?, None, None),
    };
    let cached = cached.filter(|_| can_go_by_name(&observed));
    observed.claims = match claims {
        Some(claims) => claims,
        None => read_claims(client, &observed, cached).await?,
    };
    observed.unlabelled = super::unlabelled::read(client, &observed).await?;
    if with_volumes {
        observed.unkept = unkept(client, &observed).await?;
    }
    let fleet = &observed.fleet;
    (observed.hook_job, observed.credential_job) = try_join!(
        read_job(client, fleet, fleet.hook_job()),
        read_job(client, fleet, fleet.credential_job().map(Into::into)),
    )?;
    observed.runs = super::runs::read(client, &observed).await?;
    let pods = match pods {
        Some(pods) => pods,
        None => read_pods(client, &observed, cached).await?,
    };
    observed.pods = pods.into_iter().map(|pod| PodView::of(pod).into()).collect();
    Ok(Some(observed))
}

/// A change of deletion policy must reach every claim, whatever the cache has missed.
pub(super) fn can_go_by_name(observed: &Observed) -> bool {
    let fleet = &observed.fleet;
    fleet.spec.is_ok()
        && fleet.layout() == Layout::Ordered
        && observed.most_members() <= FEW_MEMBERS
        && fleet.status.deletion_policy.is_none_or(|it| it == fleet.deletion_policy)
}

async fn read_workload(
    client: &GuardedClient,
    fleet: &Arc<FleetView>,
    may_be_stashed: bool,
) -> Result<Observed, Error> {
    let mut observed = Observed::of(fleet.clone());
    let target = observed.fleet.workload();
    let layout = observed.fleet.layout();
    let may_be_stashed = may_be_stashed && layout == Layout::Ordered;
    let stashed = async { Ok(may_be_stashed && client.is_stashed(&target).await?) };
    (observed.workload_json, observed.stashed) = try_join!(client.get(&target), stashed)?;
    let view = |json: &Value| match layout {
        Layout::Ordered => parse::<StatefulSet>(json, &target).map(WorkloadView::of_stateful_set),
        Layout::Deployment => parse::<Deployment>(json, &target).map(WorkloadView::of_deployment),
    };
    observed.workload = observed.workload_json.as_ref().map(view).transpose()?.map(Arc::new);
    Ok(observed)
}

async fn read_job(
    client: &GuardedClient,
    fleet: &FleetView,
    name: Option<String>,
) -> Result<Option<Arc<JobView>>, Error> {
    let jobs = by_name::<Job>(client, fleet, name.into_iter().collect()).await?;
    Ok(labelled(fleet, jobs).pop().map(|job| JobView::of(job).into()))
}

fn parse<K: DeserializeOwned>(json: &Value, target: &ObjectKey) -> Result<K, Error> {
    K::deserialize(json).map_err(|_| {
        Error::new("get", target, Failure::Unavailable("the answer is unreadable".into()))
    })
}

/// The claims with the fleet's label, and any other that has a member's name.
async fn read_claims(
    client: &GuardedClient,
    observed: &Observed,
    cached: Option<&Observed>,
) -> Result<BTreeMap<String, Arc<ClaimView>>, Error> {
    let fleet = observed.fleet.clone();
    if fleet.spec.is_ok() && fleet.disks().is_empty() {
        return Ok(BTreeMap::new());
    }
    let members = if fleet.spec.is_ok() { observed.most_members() } else { 0 };
    let mut own: BTreeSet<_> =
        (0..members).flat_map(|ordinal| fleet.claim_names(ordinal)).collect();
    let mut claims: Vec<PersistentVolumeClaim> = match cached {
        Some(cached) => {
            let others = cached.claims.keys().filter(|name| !own.contains(*name)).cloned();
            labelled(&fleet, by_name(client, &fleet, others.collect()).await?)
        }
        None => by_label(client, &fleet).await?,
    };
    claims.iter().for_each(|claim| _ = own.remove(&claim.name_any()));
    claims.extend(by_name(client, &fleet, own).await?);
    let entry = |claim: PersistentVolumeClaim| (claim.name_any(), Arc::new(ClaimView::of(claim)));
    Ok(claims.into_iter().map(entry).collect())
}

/// A claim is deleted on the strength of its volume being kept, so the cache will not do for that.
async fn unkept(client: &GuardedClient, observed: &Observed) -> Result<BTreeSet<String>, Error> {
    let mut unkept = BTreeSet::new();
    let claims = observed.claims.values().map(|view| &view.claim);
    let may_go = |it: &&Claim| it.intent.is_some() || it.membership == Some(Membership::Left);
    for claim in claims.filter(may_go).filter(|claim| !claim.terminating) {
        let Some(name) = &claim.volume else { continue };
        let volume = match client.get(&ObjectKey::global::<PersistentVolume>(name)).await {
            Err(Error { failure: Failure::Denied(_), .. }) => None,
            volume => volume?,
        };
        let view = volume.as_ref().and_then(VolumeView::of);
        if !view.is_some_and(|it| it.outlives(&claim.object.uid)) {
            unkept.insert(name.clone());
        }
    }
    Ok(unkept)
}

/// By name it also asks for one member above the top, which may be leaving. If the StatefulSet
/// counts Pods that this cannot account for, they are listed after all.
async fn read_pods(
    client: &GuardedClient,
    observed: &Observed,
    cached: Option<&Observed>,
) -> Result<Vec<Pod>, Error> {
    let fleet = &observed.fleet;
    if let Some(cached) = cached {
        let names = (0..=observed.most_members()).map(|it| format!("{}-{it}", fleet.key.name));
        let names = names.chain(cached.members().map(|view| view.pod.object.name.clone()));
        let pods = labelled(fleet, by_name(client, fleet, names.collect()).await?);
        let found = pods.iter().map(ResourceExt::name_any).collect();
        if !observed.workload_json.as_ref().is_some_and(|set| counts_others(set, found)) {
            return Ok(pods);
        }
    }
    by_label(client, fleet).await
}

/// Whether a StatefulSet counts more Pods than those that were `found` and those that it asks for.
/// Its count trails each restart, and a list for each of those would starve healing.
fn counts_others(set: &Value, mut found: BTreeSet<String>) -> bool {
    let replicas = |part: &str| set[part]["replicas"].as_u64().unwrap_or_default();
    let name = set["metadata"]["name"].as_str().unwrap_or_default();
    found.extend((0..replicas("spec")).map(|ordinal| format!("{name}-{ordinal}")));
    replicas("status") > found.len() as u64
}

async fn by_label<K: Child>(client: &GuardedClient, fleet: &FleetView) -> Result<Vec<K>, Error> {
    client.list(&fleet.child::<K>(""), &format!("{FLEET_LABEL}={}", fleet.key.name)).await
}

async fn by_name<K: Child>(
    client: &GuardedClient,
    fleet: &FleetView,
    names: BTreeSet<String>,
) -> Result<Vec<K>, Error> {
    let reads = stream::iter(names).map(async |name| client.get(&fleet.child::<K>(&name)).await);
    let found: Vec<Option<K>> = reads.buffered(CONCURRENT_READS).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

fn labelled<K: Child>(fleet: &FleetView, mut objects: Vec<K>) -> Vec<K> {
    objects.retain(|it| it.labels().get(FLEET_LABEL) == Some(&fleet.key.name));
    objects
}

trait Child: Resource<DynamicType = ()> + DeserializeOwned {}
impl<K: Resource<DynamicType = ()> + DeserializeOwned> Child for K {}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pods_are_listed_only_for_one_that_no_name_accounts_for() {
        for (wanted, counted, found, lists) in [
            (3, 3, &[0, 1, 2][..], false),
            (3, 3, &[1, 2], false),
            (3, 4, &[1, 2, 3], false),
            (3, 4, &[0, 1, 2], true),
            (3, 4, &[1, 2], true),
            (0, 1, &[], true),
            (0, 1, &[2], false),
        ] {
            let (spec, status) = (json!({"replicas": wanted}), json!({"replicas": counted}));
            let set = json!({"metadata": {"name": "db"}, "spec": spec, "status": status});
            let names = found.iter().map(|ordinal| format!("db-{ordinal}")).collect();
            assert_eq!(counts_others(&set, names), lists, "{set} with {found:?}");
        }
    }
}
