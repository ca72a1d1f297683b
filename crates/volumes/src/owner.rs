//! Whose a volume is. One without a record says only `DISK-FLEET-ORDINAL`, and both names can
//! have hyphens.

use fleetwright_api_types::volume::VolumeRecord;

use crate::{Object, Refusal, Volume, recovery::WEEK};

/// The name of the volume's fleet. `fleets` and `claims` are those of its namespace.
pub fn fleet_of(volume: &Volume, fleets: &[Object], claims: &[Object]) -> Result<String, Refusal> {
    if let Some(record) = &volume.record {
        return Ok(record.fleet.clone());
    }
    let (_, claim) = volume.origin().unwrap_or_default();
    let stem = claim.rsplit_once('-').map_or("", |(stem, _)| stem);
    let readings: Vec<_> =
        stem.match_indices('-').map(|(at, _)| (&stem[..at], &stem[at + 1..])).collect();
    let is_known = |&&(disk, fleet): &&(&str, &str)| {
        fleets.iter().any(|it| it.name() == fleet && it.has_disk(disk))
            || claims.iter().any(|it| it.name() == claim && it.fleet_label() == Some(fleet))
    };
    let known: Vec<_> = readings.iter().filter(is_known).collect();
    match (&known[..], &readings[..]) {
        (&[(_, fleet)], _) | (_, [(_, fleet)]) => Ok((*fleet).into()),
        _ => Err(format!(
            "volume {} does not say which fleet the claim {claim} was of; name it with --fleet",
            volume.name()
        )),
    }
}

/// The volume's record if it is of this fleet, or the one that it would have. A Fleet's UID that
/// is not known is empty.
pub(crate) fn record_in(volume: &Volume, fleet: &str) -> Option<VolumeRecord> {
    if let Some(record) = &volume.record {
        return Some(record.clone()).filter(|record| record.fleet == fleet);
    }
    let (namespace, claim) = volume.origin()?;
    let member = format!("{fleet}-{}", claim.rsplit_once('-')?.1);
    let disk = claim.strip_suffix(&member)?.strip_suffix('-')?.into();
    let (fleet, fleet_uid) = (fleet.into(), String::new());
    let record = VolumeRecord { namespace, fleet, fleet_uid, member, disk, keep_for: WEEK };
    Some(record).filter(VolumeRecord::is_sound)
}
