//! An adopted workload's Pods and claims that lack the fleet's label, and so escape the watches.
//!
//! It makes such Pods until every member has left the old revision, and such claims for good.

use fleetwright_api_types::keys::FLEET_LABEL;
use fleetwright_ownership::{Error, Target, Writer};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::core::Selector;

use super::{Observed, PodView, object, ordinal_in};

/// An object to be labelled, and its UID.
pub(crate) type Stray = (Target, String);

pub(super) async fn read(writer: &Writer, observed: &Observed) -> Result<Vec<Stray>, Error> {
    let Some(selector) = observed.adopted_selector() else { return Ok(Vec::new()) };
    let (fleet, labels) = (&observed.fleet, format!("{selector},!{FLEET_LABEL}"));
    let name = &fleet.key.name;
    let mut strays = Vec::new();
    for pod in writer.list::<Pod>(&fleet.child::<Pod>(name), &labels).await? {
        let view = PodView::of(pod);
        if view.ordinal(name).is_some() || view.is_replica_of(name) {
            strays.push((fleet.child::<Pod>(&view.pod.object.name), view.pod.object.uid));
        }
    }
    let target = |name: &str| fleet.child::<PersistentVolumeClaim>(name);
    for claim in writer.list::<PersistentVolumeClaim>(&target(name), &labels).await? {
        let claim = object(&claim.metadata);
        let mut prefixes = fleet.disks().iter().map(|disk| format!("{}-{name}", disk.name));
        if prefixes.any(|prefix| ordinal_in(&claim.name, &prefix).is_some()) {
            strays.push((target(&claim.name), claim.uid));
        }
    }
    Ok(strays)
}

impl Observed {
    /// Whether the cache may lack something of this fleet's that exists.
    pub(crate) fn may_hide_strays(&self) -> bool {
        let Some(workload) = &self.workload else {
            return self.fleet.spec.as_ref().is_ok_and(|spec| spec.adopt);
        };
        let present = self.members().filter(|view| view.pod.termination.is_none()).count();
        let mut claims = (0..workload.replicas).flat_map(|ordinal| self.fleet.claim_names(ordinal));
        self.adopted_selector().is_some()
            && (usize::try_from(workload.replicas).is_ok_and(|wanted| present < wanted)
                || claims.any(|name| !self.claims.contains_key(&name)))
    }

    fn adopted_selector(&self) -> Option<Selector> {
        self.workload.as_ref().filter(|it| it.footprint.is_controlled_by(&self.fleet.owner))?;
        Selector::try_from(self.fleet.spec.as_ref().ok()?.selector()?.clone()).ok()
    }
}
