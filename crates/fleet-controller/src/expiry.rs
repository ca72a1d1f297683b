//! Gives kept volumes their own reclaim policy back when their time is up, and counts the rest.
//!
//! This is no part of a fleet's reconcile, since the Fleet and its namespace may be gone.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    time::Duration,
};

use fleetwright_api_types::{FleetRef, volume::VolumeRecord};
use fleetwright_fleet_planner::{view::VolumeView, volumes::may_need_its_volumes};
use fleetwright_metrics::KeptVolumes;
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use fleetwright_runtime::{Attempt, Coverage, Outcome, Reconciler};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Namespace, PersistentVolume};
use serde_json::json;
use tokio::time::Instant;

use crate::{context::Context, observe};

/// How often the cache is looked at while a volume is past its time.
const POLL: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(30);

pub(crate) struct Expiry(pub(crate) Rc<Context>);

impl Reconciler for Expiry {
    type Key = ();
    /// The time of each recent attempt, by volume.
    type State = HashMap<String, Instant>;
    const LONGEST_BACKOFF: Duration = RETRY;

    fn kind((): &()) -> &'static str {
        "PersistentVolume"
    }

    async fn reconcile(&self, (): &(), tried: &mut Self::State, _place: Attempt<'_>) -> Outcome {
        let context = &*self.0;
        let volumes = context.cache.stores.volumes.filter(|it| it.released);
        let mut figures = BTreeMap::<_, KeptVolumes>::new();
        for volume in &volumes {
            let FleetRef { namespace, name } = volume.fleet();
            let of_fleet = figures.entry([namespace, name]).or_default();
            of_fleet.count += 1;
            of_fleet.bytes += volume.bytes as f64;
        }
        context.metrics.set_kept_volumes(figures);
        tried.retain(|_, at| at.elapsed() < RETRY);
        let mut pauses = Vec::new();
        for volume in &volumes {
            pauses.extend(expire(context, volume, tried).await);
        }
        Outcome::Done(pauses.into_iter().min())
    }
}

/// Returns when to look at the volume again.
async fn expire(
    context: &Context,
    volume: &VolumeView,
    tried: &mut HashMap<String, Instant>,
) -> Option<Duration> {
    let key = volume.fleet();
    if let Ok(left) = Timestamp::now().duration_until(volume.kept_until?).try_into() {
        return Some(left);
    }
    let waits = match context.cache.reflector.coverage(&key.namespace) {
        Coverage::Pending => true,
        Coverage::Complete => {
            context.cache.observe(&key).is_some_and(|it| may_need_its_volumes(&it))
        }
        Coverage::Refused(_) => false,
    };
    if !waits && !tried.contains_key(&volume.name) {
        tried.insert(volume.name.clone(), Instant::now());
        if let Err(error) = release(context, &key, &volume.name).await {
            tracing::warn!(volume = volume.name, "{error}; the volume stays for now");
        }
    }
    Some(POLL)
}

/// Judges it all again on an uncached read, since this destroys the data.
async fn release(
    Context { client, .. }: &Context,
    key: &FleetRef,
    name: &str,
) -> Result<(), Error> {
    let target = ObjectKey::global::<PersistentVolume>(name);
    let Some(live) = client.get::<PersistentVolume>(&target).await? else { return Ok(()) };
    let view = VolumeView::of(&live).filter(|it| it.fleet() == *key);
    if view.and_then(|it| it.kept_until).is_none_or(|until| until > Timestamp::now()) {
        return Ok(());
    }
    let fleet = match observe::read(client, key, None, false).await {
        // The operator's Role goes with its namespace.
        Err(denied @ Error { failure: Failure::Denied(_), .. }) => {
            match client.get::<Namespace>(&ObjectKey::global::<Namespace>(&key.namespace)).await? {
                Some(_) => return Err(denied),
                None => None,
            }
        }
        fleet => fleet?,
    };
    if fleet.is_some_and(|it| may_need_its_volumes(&it)) {
        return Ok(());
    }
    let (patch, as_read) = (VolumeRecord::release_patch(&live), json!(live));
    client.patch(&target, Precondition::as_read(&as_read), patch).await?;
    tracing::info!(
        namespace = key.namespace,
        fleet = key.name,
        "gave {target} its own reclaim policy back"
    );
    Ok(())
}
