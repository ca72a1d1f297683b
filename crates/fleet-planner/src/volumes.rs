//! Which of a fleet's volumes lack their record, and when a kept one may go.

use fleetwright_api_types::{Duration, volume::VolumeRecord};
use fleetwright_fleet_state::{Claim, Freeze};

use crate::{
    Config, Problem,
    view::{FleetView, Holder, Observed, VolumeView, ordinal_in},
};

pub const CANNOT_KEEP: &str = "CannotKeepVolume";

/// A write to a volume, if it is still bound to the claim with this UID, or was last.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub volume: String,
    pub claim_uid: Option<String>,
    /// `None` gives the volume its own policy back.
    pub record: Option<VolumeRecord>,
    /// It keeps less than before, so the cache is not enough to go by.
    pub keeps_less: bool,
}

/// Zero if the fleet's volumes are not kept.
pub fn keep_for(fleet: &FleetView, config: &Config) -> Duration {
    match config.retain_replaced_volumes {
        true => fleet.keep_volumes_for.unwrap_or(config.keep_volumes_for),
        false => Duration::default(),
    }
}

/// The writes that bring the fleet's volumes in line with `keep_for`.
pub(crate) fn changes(
    observed: &Observed,
    volumes: &[std::sync::Arc<VolumeView>],
    keep_for: Duration,
    freeze: Freeze,
) -> Vec<Change> {
    let fleet = &observed.fleet;
    let ours = observed.claims.values().filter(|it| it.holder(&fleet.owner) == Holder::Ours);
    let in_use =
        ours.map(|view| &view.claim).filter(|claim| claim.has_volume()).filter_map(|claim| {
            let live = volumes.iter().find(|it| Some(&it.name) == claim.volume.as_ref());
            // A pause covers a recovery, which keeps the disk that it displaces whatever the spec says.
            let may_keep_less =
                !fleet.paused && !claim.terminating && fleet.spec.is_ok() && freeze < Freeze::Disks;
            in_use(claim, live.map(|it| &**it), record(fleet, claim, keep_for)?, may_keep_less)
        });
    // A longer time reaches the volumes that are kept already. A shorter one never does.
    let extended = volumes.iter().filter(|it| {
        it.released && it.record.fleet_uid == fleet.owner.uid && it.record.keep_for < keep_for
    });
    let extended = extended.map(|it| Change {
        volume: it.name.clone(),
        claim_uid: it.claim_uid.clone(),
        record: Some(VolumeRecord { keep_for, ..it.record.clone() }),
        keeps_less: false,
    });
    in_use.chain(extended).collect()
}

fn in_use(
    claim: &Claim,
    live: Option<&VolumeView>,
    mut record: VolumeRecord,
    may_keep_less: bool,
) -> Option<Change> {
    let noted = live.map(|it| it.record.keep_for).unwrap_or_default();
    if !may_keep_less {
        record.keep_for = record.keep_for.max(noted);
    }
    let keeps_less = record.keep_for < noted;
    let record = Some(record).filter(|it| it.keep_for > Duration::default());
    let is_so = match (live, &record) {
        (Some(live), Some(record)) => live.retained && live.record == *record,
        (live, record) => live.is_none() && record.is_none(),
    };
    let (volume, claim_uid) = (claim.volume.clone()?, Some(claim.object.uid.clone()));
    (!is_so).then_some(Change { volume, claim_uid, record, keeps_less })
}

/// It goes by the claim's name, so that it needs no valid spec.
fn record(fleet: &FleetView, claim: &Claim, keep_for: Duration) -> Option<VolumeRecord> {
    let (name, fleet_name) = (&claim.object.name, &fleet.key.name);
    let (prefix, _) = name.rsplit_once('-')?;
    let disk = prefix.strip_suffix(fleet_name)?.strip_suffix('-')?;
    Some(VolumeRecord {
        namespace: fleet.key.namespace.clone(),
        fleet: fleet_name.clone(),
        fleet_uid: fleet.owner.uid.clone(),
        member: format!("{fleet_name}-{}", ordinal_in(name, prefix)?),
        disk: disk.into(),
        keep_for,
    })
}

pub fn cannot_keep(cause: impl std::fmt::Display) -> Problem {
    let message = format!(
        "A volume would not outlive its claim, so no such disk is replaced: {cause}. Let the \
         operator read and patch PersistentVolumes, or set spec.keepVolumesFor to 0s."
    );
    Problem::stall(CANNOT_KEEP, message)
}

/// While a fleet is in trouble, a kept volume may be the way out. Its status alone will not do: it
/// may date from before the operator was away.
pub fn may_need_its_volumes(observed: &Observed) -> bool {
    let fleet = &observed.fleet;
    let sound = observed.claims.values().all(|it| !it.claim.lost && !it.claim.terminating);
    !fleet.is_ready() || fleet.paused || !sound || observed.ready() != fleet.replicas
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_volume_in_use_follows_the_spec_and_keeps_less_only_where_that_is_safe() {
        let record = |seconds| VolumeRecord {
            namespace: "shop".into(),
            fleet: "q".into(),
            fleet_uid: "1".into(),
            member: "q-0".into(),
            disk: "data".into(),
            keep_for: Duration::from_secs(seconds),
        };
        let claim = Claim { volume: Some("pv".into()), ..Claim::default() };
        for (live, wanted, may_keep_less, expected) in [
            (None, 9, true, "keep 9s"),
            (None, 0, true, "nothing"),
            (Some((9, true)), 9, true, "nothing"),
            (Some((9, false)), 9, true, "keep 9s"),
            (Some((5, true)), 9, false, "keep 9s"),
            (Some((9, true)), 5, true, "keep 5s, less"),
            (Some((9, true)), 0, true, "release, less"),
            (Some((9, true)), 0, false, "nothing"),
        ] {
            let view = live.map(|(seconds, retained)| VolumeView {
                name: "pv".into(),
                record: record(seconds),
                claim_uid: None,
                retained,
                terminating: false,
                released: false,
                created: Default::default(),
                kept_until: None,
                bytes: 0,
            });
            let said = in_use(&claim, view.as_ref(), record(wanted), may_keep_less).map(|it| {
                let what = it.record.map_or("release".into(), |it| format!("keep {}", it.keep_for));
                what + if it.keeps_less { ", less" } else { "" }
            });
            assert_eq!(said.as_deref().unwrap_or("nothing"), expected, "{live:?} to {wanted}");
        }
    }
}
