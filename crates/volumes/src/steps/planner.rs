//! A recovery that is under way, beside the cluster as it now stands.

use fleetwright_api_types::keys::RECOVERY;
use serde_json::json;

use crate::{Kind, Move, Recovery, Snapshot, Step, Volume, write::annotate};

pub(super) struct RecoveryPlanner<'a> {
    pub(super) recovery: &'a Recovery,
    pub(super) first: &'a Volume,
    pub(super) moves: Vec<(&'a Move, &'a Volume)>,
    pub(super) cluster: &'a Snapshot,
    pub(super) allow_downtime: bool,
}

impl RecoveryPlanner<'_> {
    pub(super) fn store(&self, recovery: &Recovery) -> Step {
        let note = json!({RECOVERY: json!(recovery).to_string()});
        annotate("note the recovery on", Kind::Volume, &self.first.object, note)
    }
}
