//! Asks the API server, by a dry run, whether it would admit a member's Pod.
//!
//! Pod Security, and most other admission, judges Pods and lets any workload pass. So a workload
//! can stop a member whose successor will never be made.

use fleetwright_api_types::{Fleet, Layout};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_lifecycle::render::{Renderer, RestartMarks};
use fleetwright_fleet_planner::view::Observed;
use fleetwright_fleet_state::Admission;
use fleetwright_ownership::{Error, Failure};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

pub(super) async fn ask(client: &GuardedClient, observed: &Observed) -> Result<Admission, Error> {
    let Ok(fleet) = observed.fleet.whole() else { return Ok(Admission::Admitted) };
    let target = observed.fleet.child::<Pod>(&format!("{}-0", observed.fleet.key.name));
    let Err(error) = client.dry_run().create(&target, first_member(&fleet, observed)).await else {
        return Ok(Admission::Admitted);
    };
    match error.failure {
        // That its name is taken is found out last. An operator that may not ask goes on without.
        Failure::Stale | Failure::Denied(_) => Ok(Admission::Admitted),
        Failure::Refused(why) if why.contains("exceeded quota") => Ok(Admission::OverQuota(why)),
        Failure::Refused(why) | Failure::Invalid(why) => Ok(Admission::Refused(why)),
        _ => Err(error),
    }
}

/// As close to what the workload's controller sends as policies are likely to look.
fn first_member(fleet: &Fleet, observed: &Observed) -> Value {
    let workload = Renderer::new(fleet).workload(&RestartMarks::default());
    let mut pod = workload.body()["spec"]["template"].take();
    let (view, ordered) = (&observed.fleet, fleet.spec.layout() == Layout::Ordered);
    let disks = view.disks().iter().map(|disk| {
        json!({"name": disk.name, "persistentVolumeClaim": {"claimName": view.claim_name(disk, 0)}})
    });
    let others = fleet.spec.template.list("volumes").iter().cloned();
    pod["spec"]["volumes"] = disks.chain(others).collect();
    if let Some(live) = &observed.workload {
        pod["metadata"]["ownerReferences"] = json!([{
            "apiVersion": "apps/v1",
            "kind": if ordered { "StatefulSet" } else { "ReplicaSet" },
            "name": view.key.name,
            "uid": live.footprint.uid,
            "controller": true,
        }]);
    }
    pod
}
