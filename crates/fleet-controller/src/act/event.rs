//! Events on a Fleet. Each is logged too, and none holds up the work if it cannot be written.

use std::{collections::BTreeSet, time::Duration};

use fleetwright_client::EventSpec;
use fleetwright_fleet_planner::view::Holder;

use super::Actor;

const ATTEMPTS: usize = 3;
const BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);

impl Actor<'_> {
    /// An Event with the same reason and `occasion` is written only once, also across a restart.
    pub(super) async fn warn(&self, reason: &str, note: &str, occasion: &str) {
        self.emit(true, reason, note, occasion).await;
    }

    pub(super) async fn inform(&self, reason: &str, note: &str, occasion: &str) {
        self.emit(false, reason, note, occasion).await;
    }

    /// Like [`Self::warn`], and tries again while the API server is in passing trouble.
    pub(super) async fn insist(&self, reason: &str, note: &str, occasion: &str) {
        for _ in 0..ATTEMPTS {
            if self.emit(true, reason, note, occasion).await {
                return;
            }
            tokio::time::sleep(BETWEEN_ATTEMPTS).await;
        }
    }

    /// The status is the other install's, so only an Event can say it.
    pub(crate) async fn warn_of_other_install(&self, other: &str) {
        let own = &self.context.config.operator_namespace;
        let note = format!(
            "The operators in the namespaces {other} and {own} both serve this namespace. The one \
             in {own} stands back while the other runs. Take this namespace out of the \
             fleetNamespaces of one of them."
        );
        self.warn("StandingBack", &note, &note).await;
    }

    /// `warned` holds the UIDs of the Lost claims that need no warning any more.
    pub(crate) async fn warn_of_lost_disks(&self, warned: &mut BTreeSet<String>) {
        let ours =
            self.observed.claims.values().filter(|it| it.holder(&self.fleet.owner) == Holder::Ours);
        let earlier = std::mem::take(warned);
        for claim in
            ours.map(|view| &view.claim).filter(|claim| claim.lost && claim.intent.is_none())
        {
            let (volume, uid) = (claim.volume.as_deref().unwrap_or("unknown"), &claim.object.uid);
            let note = format!("Claim {} is Lost: its volume {volume} is gone.", claim.object.name);
            if earlier.contains(uid) || self.emit(true, "MemberDiskLost", &note, uid).await {
                warned.insert(uid.clone());
            }
        }
    }

    /// Returns `false` if another attempt may fare better.
    async fn emit(&self, warning: bool, reason: &str, note: &str, occasion: &str) -> bool {
        let what = EventSpec { warning, reason, note, occasion };
        self.client.event(&self.fleet.owner, what).await.is_ok()
    }
}
