//! Which volumes return together with the one that was named.
//!
//! A member that returns among peers with another history is outvoted, and its data is wiped. So
//! it returns alone only if a peer has been there all along.

use std::collections::BTreeMap;

use fleetwright_api_types::{text::some_of, volume::VolumeRecord};
use jiff::{SignedDuration, Timestamp};

use crate::{Move, Object, Recovery, Refusal, Snapshot, Volume, owner::record_in, steps};

/// Volumes that lost their claims this close to each other did so in one event.
const TOGETHER: SignedDuration = SignedDuration::from_mins(5);

/// How much of a fleet returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// As much as is safe. In doubt, nothing.
    Safe,
    MemberOnly,
    WholeFleet,
}

/// Decides on the recovery of `volume`. `cluster` has every volume, and every claim of its namespace.
pub fn choose(
    volume: &Volume,
    fleet: &str,
    scope: Scope,
    allow_downtime: bool,
    cluster: &Snapshot,
    now: Timestamp,
) -> Result<Recovery, Refusal> {
    let name = volume.name();
    let record = record_in(volume, fleet).ok_or_else(|| {
        format!("volume {name} was no disk of a fleet named {fleet}; check --fleet, or pass --as")
    })?;
    volume.check_free_for(&record.namespace, &record.claim())?;
    let released = volume.released_at().unwrap_or(now);
    let choice = Choice { named: Kept { volume, record, released }, cluster, now };
    choice.check_home()?;
    let recovery = choice.recovery(scope)?;
    recovery.moves().try_for_each(|it| steps::check_claim(it, cluster))?;
    let held_up = steps::second_down(&recovery, cluster).filter(|_| !allow_downtime);
    held_up.map_or(Ok(recovery), Err)
}

struct Kept<'a> {
    volume: &'a Volume,
    record: VolumeRecord,
    released: Timestamp,
}

struct Choice<'a> {
    named: Kept<'a>,
    cluster: &'a Snapshot,
    now: Timestamp,
}

impl Choice<'_> {
    fn check_home(&self) -> Result<(), Refusal> {
        let Snapshot { namespace, fleet, workload, .. } = self.cluster;
        let VolumeRecord { fleet: name, disk, namespace: home, .. } = &self.named.record;
        let has_a_fleet =
            |it: &Object| it.items("/metadata/ownerReferences").any(|it| it["kind"] == "Fleet");
        let leaving =
            [namespace, fleet, workload].into_iter().flatten().any(Object::is_terminating);
        if leaving || (fleet.is_none() && workload.as_ref().is_some_and(has_a_fleet)) {
            Err(format!("{home}/{name} is still being deleted; try again once it is gone"))
        } else if workload.as_ref().is_some_and(|it| it.fleet_label() != Some(name)) {
            Err(format!("the StatefulSet {home}/{name} is not a fleet's; read the data with --as"))
        } else if fleet.as_ref().is_some_and(|it| !it.has_disk(disk)) {
            Err(format!("Fleet {name} has no disk named {disk}; read the data with --as"))
        } else {
            Ok(())
        }
    }

    fn recovery(&self, scope: Scope) -> Result<Recovery, Refusal> {
        let own = &self.named.record;
        let (members, kept) = (self.cluster.members(&own.fleet), self.contemporaries());
        let whole = match scope {
            Scope::Safe => self.needs_whole_fleet(&members, &kept)?,
            chosen => chosen == Scope::WholeFleet,
        };
        // Otherwise a later Fleet, or scale-out from zero, starts the others on empty disks.
        let fills_gaps = scope == Scope::Safe && members.is_empty();
        let comes_along = |it: &&Kept| match it.record.member == own.member {
            _ if whole => true,
            true if self.gap(it) <= TOGETHER => true,
            _ => fills_gaps && self.cluster.claim(&it.record.claim()).is_none(),
        };
        let running = self.cluster.workload.as_ref().map_or(0, Object::replicas);
        Ok(Recovery {
            first: self.named.as_move(),
            others: kept.iter().filter(comes_along).map(Kept::as_move).collect(),
            restart_with: whole.then_some(running),
            displaced: Vec::new(),
        })
    }

    fn needs_whole_fleet(&self, members: &[String], kept: &[Kept]) -> Result<bool, Refusal> {
        let VolumeRecord { fleet, fleet_uid, member, disk, .. } = &self.named.record;
        let peers: Vec<_> = members.iter().filter(|it| *it != member).collect();
        let kept_for =
            |peer: &str| kept.iter().find(|it| it.record.member == peer && it.record.disk == *disk);
        let made = self.named.volume.object.created();
        let saw_it = |peer: &&String| {
            let went_too = kept_for(peer).is_some_and(|it| self.gap(it) <= TOGETHER);
            let since = self.present_since(&format!("{disk}-{peer}"));
            !went_too && since.is_some_and(|at| at < self.named.released || at <= made)
        };
        if peers.is_empty() || peers.iter().any(saw_it) {
            return Ok(false);
        }
        let without: Vec<_> = peers.iter().filter(|it| kept_for(it).is_none()).collect();
        let doubt = match without.is_empty() {
            true if !fleet_uid.is_empty() && self.is_recreated() => return Ok(true),
            true => "If they rebuilt themselves from each other, they hold newer data".into(),
            false => format!("No volume of that time is kept for {}", some_of(without)),
        };
        Err(format!(
            "no other member of {fleet} still has the disk that it had beside this volume, so \
             together they could wipe it. {doubt}. Pass --whole-fleet to stop all members and put \
             back every volume of that time, --member-only to put back this member's alone, or \
             --as CLAIM to read it"
        ))
    }

    fn is_recreated(&self) -> bool {
        self.cluster.fleet.as_ref().is_some_and(|it| it.uid() != self.named.record.fleet_uid)
    }

    /// When the volume that this claim has now was made.
    fn present_since(&self, claim: &str) -> Option<Timestamp> {
        let volume = self.cluster.volume(self.cluster.claim(claim)?.volume_name()?)?;
        Some(volume.object.created())
    }

    /// For each other disk of the fleet, the kept volume that is nearest in time to the named one.
    fn contemporaries(&self) -> Vec<Kept<'_>> {
        let Kept { record: own, released, volume: named } = &self.named;
        let as_kept = |volume| {
            let record = record_in(volume, &own.fleet)?;
            Some(Kept { volume, record, released: volume.released_at().unwrap_or(self.now) })
        };
        let fits = |it: &Kept| {
            (&it.record.namespace, &it.record.fleet_uid) == (&own.namespace, &own.fleet_uid)
                && it.record.claim() != own.claim()
                && it.volume.object.created() <= *released
                && it.released >= named.object.created()
                && self.cluster.has_lost_its_claim(it.volume)
                && it.volume.check_free_for(&own.namespace, &it.record.claim()).is_ok()
                && self.cluster.fleet.as_ref().is_none_or(|fleet| fleet.has_disk(&it.record.disk))
        };
        let mut all: Vec<_> =
            self.cluster.volumes.iter().filter_map(as_kept).filter(fits).collect();
        all.sort_by_key(|it| std::cmp::Reverse(self.gap(it)));
        let nearest: BTreeMap<_, _> = all.into_iter().map(|it| (it.record.claim(), it)).collect();
        nearest.into_values().collect()
    }

    fn gap(&self, other: &Kept) -> SignedDuration {
        other.released.duration_since(self.named.released).abs()
    }
}

impl Kept<'_> {
    fn as_move(&self) -> Move {
        Move { volume: self.volume.name().into(), record: self.record.clone() }
    }
}
