//! Abstract time. The clock stands still, and what has happened grows older.

use std::sync::Arc;

use fleetwright_fixtures::NOW;
use fleetwright_fleet_state::Memory;
use jiff::{SignedDuration, Timestamp};

use crate::Cluster;

/// How long ago something happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Age {
    Now,
    /// Before the last decision to replace a disk, and too recently for any timer.
    Moment,
    /// Long enough for every timer.
    Long,
}

impl Age {
    pub(crate) fn time(self) -> Timestamp {
        NOW - match self {
            Self::Now => SignedDuration::ZERO,
            Self::Moment => SignedDuration::from_secs(5),
            Self::Long => SignedDuration::from_hours(1),
        }
    }
}

impl Cluster {
    /// Lets every timer run out. A Pod keeps no trace of a slow start that the operator has not seen.
    pub(crate) fn wait_long(&mut self, operator_is_away: bool) {
        for ordinal in 0..self.set.replicas {
            let unseen =
                operator_is_away && self.memory.of(ordinal as i32).delay.paused_at.is_none();
            let waits = self.members[ordinal].live_pod().is_some()
                && !self.members[ordinal].is_ready()
                && (unseen || !self.members[ordinal].is_starting())
                && self.peers_of(ordinal).all(|peer| peer.is_ready());
            let announced = self.memory.of(ordinal as i32).replace_at.is_some();
            self.members[ordinal].waited |= waits;
            self.members[ordinal].warned |= waits && announced;
        }
        self.age(Age::Long);
        self.service.iter_mut().for_each(|service| service.wait_long());
        let recent = |time: &&mut Timestamp| **time >= Age::Moment.time();
        times(Arc::make_mut(&mut self.memory)).filter(recent).for_each(|it| *it = Age::Long.time());
    }

    /// Sets what has happened apart from what will.
    pub(crate) fn wait_a_moment(&mut self) {
        self.age(Age::Moment);
        let now = |time: &&mut Timestamp| **time == NOW;
        times(Arc::make_mut(&mut self.memory)).filter(now).for_each(|it| *it = Age::Moment.time());
    }

    fn age(&mut self, to: Age) {
        for member in &mut self.members {
            let pod = member.pod.iter_mut();
            let pod = pod.flat_map(|pod| [Some(&mut pod.since), pod.deleted.as_mut()]).flatten();
            let requests = member.disks.iter_mut().flatten().flat_map(|it| &mut it.requested);
            pod.chain(requests).for_each(|age| *age = to.max(*age));
        }
    }
}

fn times(memory: &mut Memory) -> impl Iterator<Item = &mut Timestamp> {
    let members = memory.members.values_mut();
    let members = members.flat_map(|it| {
        [&mut it.replace_at, &mut it.missing_since, &mut it.delay.paused_at, &mut it.delay.from]
    });
    let members = members.flatten();
    let replacements = memory.replacements.iter_mut().map(|it| &mut it.started_at);
    members.chain(replacements).chain(&mut memory.gate_closed_since)
}
