//! How late healing is while every fleet rolls.
//!
//! The deadline is that of a force delete, which the Pod itself gives to the second.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::Request;
use fleetwright_e2e::{SimulatedCluster, V2};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{Api, api::DeleteParams};
use serde_json::json;

use super::{
    Measure,
    fleets::{FLEETS, fleet, is_ready},
    stage::{Operator, PATIENCE, api, apply_all},
};

pub(super) const FLAGS: [&str; 1] = ["--force-delete-delay=1s"];
const DELAY: Duration = Duration::from_secs(1);
const GRACE: u32 = 2;
const BETWEEN_FAULTS: Duration = Duration::from_millis(500);

/// Once all have been edited, one fleet in ten gets a Pod that never stops. These are the last to
/// be edited, which have the longest wait for their turn.
pub(super) async fn while_rolling(
    cluster: &SimulatedCluster,
    operator: &Operator<'_>,
    count: usize,
) -> Result<Vec<Measure>> {
    eprintln!("Rolling every fleet, and healing meanwhile");
    let client = cluster.control_plane.client();
    let edited = (0..count).map(|n| {
        let mut fleet = fleet(&format!("f{n}"), 3);
        fleet["spec"]["template"]["spec"]["containers"][0]["image"] = json!(V2);
        fleet
    });
    apply_all(&client, edited).await?;
    let (pods, mut deadlines) = (Api::<Pod>::namespaced(client.clone(), "default"), Vec::new());
    for name in (0..count).rev().take(count.div_ceil(10)).map(|n| format!("f{n}-0")) {
        cluster.sim.set_stop_time("default", &name, PATIENCE);
        let deleted = pods.delete(&name, &DeleteParams::default().grace_period(GRACE)).await?;
        let ends = deleted.left().and_then(|pod| pod.metadata.deletion_timestamp);
        deadlines.push((name, ends.context("the Pod went at once")?.0 + DELAY));
        tokio::time::sleep(BETWEEN_FAULTS).await;
    }
    let last = deadlines.last().context("there are no fleets")?.1;
    tokio::time::sleep(Timestamp::now().duration_until(last).try_into().unwrap_or_default()).await;
    let fleets = api(&client, FLEETS, "Fleet", "default")?.list(&Default::default()).await?;
    let rolling = fleets.iter().filter(|it| !is_ready(&json!(it))).count();
    let healed = || async {
        let mut deletes = operator.requests()?;
        deletes.retain(|it| it.verb == "delete");
        let lateness = |(name, deadline): &(String, Timestamp)| {
            Some(deletion_of(name, &deletes)?.duration_since(*deadline).as_secs_f64())
        };
        Ok(deadlines.iter().map(lateness).collect::<Option<Vec<_>>>())
    };
    let mut lateness =
        cluster.control_plane.wait_for("every force delete", PATIENCE, healed).await?;
    lateness.sort_by(f64::total_cmp);
    ensure!(lateness[0] >= 0.0, "a Pod was force-deleted before its deadline");
    let percentile = |share: usize| lateness[(lateness.len() * share).div_ceil(100) - 1];
    Ok(vec![
        Measure::new("healing: fleets still rolling at the end", rolling as f64, "", None),
        Measure::new("healing: deadline to write, median", percentile(50), "s", None),
        Measure::new("healing: deadline to write, 99th percentile", percentile(99), "s", Some(1.0)),
    ])
}

/// When the API server was first asked to delete a Pod.
pub(super) fn deletion_of(pod: &str, requests: &[Request]) -> Option<Timestamp> {
    let is_its =
        |uri: &str| uri.split('?').next().is_some_and(|it| it.ends_with(&format!("/pods/{pod}")));
    requests.iter().find(|it| it.verb == "delete" && is_its(&it.uri)).map(|it| it.received)
}
