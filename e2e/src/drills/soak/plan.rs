//! Which faults a seed stands for.

use std::fmt;

use crate::drills::nats::MEMBERS;

/// Something that goes wrong with one member, its node, or the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Undone as soon as Kubernetes notices it.
    Brief(Outage),
    /// Undone only once the member has a new disk or, if its process goes on, after the delay.
    Lasting(Outage),
    LostVolume,
    /// A revision that crashes, left in place for longer than the replacement delay.
    BadRollout,
    OperatorKilledInRollout,
    OperatorKilledInReplacement,
}

/// A way for a member to lose its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    PowerOff,
    CutLink,
    KubeletKill,
    Drain,
}

/// A fault and its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub fault: Fault,
    /// Unused by rollouts, which go by their own order.
    pub member: &'static str,
    /// Which of its writes a killed operator is killed after. If it is even, a node whose kubelet
    /// stays dead is powered off in the end.
    pub last_write: usize,
}

/// Deals from a shuffled deck of `kinds`, or of all if none is given, so that each round holds each.
pub fn plan(seed: u64, faults: usize, kinds: &[Fault]) -> Vec<Step> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut deck = if kinds.is_empty() { &Fault::ALL } else { kinds }.to_vec();
    let deal = |index: usize| {
        if index.is_multiple_of(deck.len()) {
            random.shuffle(&mut deck);
        }
        let member = MEMBERS[random.usize(..MEMBERS.len())];
        Step { fault: deck[index % deck.len()], member, last_write: random.usize(1..=7) }
    };
    (0..faults).map(deal).collect()
}

impl Fault {
    pub const ALL: [Self; 12] = [
        Self::Brief(Outage::PowerOff),
        Self::Brief(Outage::CutLink),
        Self::Brief(Outage::KubeletKill),
        Self::Brief(Outage::Drain),
        Self::Lasting(Outage::PowerOff),
        Self::Lasting(Outage::CutLink),
        Self::Lasting(Outage::KubeletKill),
        Self::Lasting(Outage::Drain),
        Self::LostVolume,
        Self::BadRollout,
        Self::OperatorKilledInRollout,
        Self::OperatorKilledInReplacement,
    ];

    pub(super) fn has_victim(self) -> bool {
        !matches!(self, Self::BadRollout | Self::OperatorKilledInRollout)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |outage| match outage {
            Outage::PowerOff => "power-off",
            Outage::CutLink => "cut link",
            Outage::KubeletKill => "kubelet kill",
            Outage::Drain => "drain",
        };
        match *self {
            Self::Brief(outage) => write!(out, "brief {}", name(outage)),
            Self::Lasting(outage) => write!(out, "lasting {}", name(outage)),
            Self::LostVolume => write!(out, "lost volume"),
            Self::BadRollout => write!(out, "bad rollout"),
            Self::OperatorKilledInRollout => write!(out, "operator killed in a rollout"),
            Self::OperatorKilledInReplacement => write!(out, "operator killed in a replacement"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_seed_fixes_the_plan_whatever_its_length() {
        assert_eq!(plan(7, 50, &[])[..5], plan(7, 5, &[]));
        assert_ne!(plan(7, 50, &[]), plan(8, 50, &[]));
    }

    #[test]
    fn every_twelve_steps_hold_every_fault() {
        for round in plan(7, 36, &[]).chunks(12) {
            assert_eq!(round.iter().map(|step| step.fault).collect::<BTreeSet<_>>().len(), 12);
        }
    }

    #[test]
    fn chosen_kinds_are_the_only_ones_dealt() {
        let kinds = [Fault::Lasting(Outage::KubeletKill), Fault::LostVolume];
        let dealt: BTreeSet<_> = plan(7, 24, &kinds).iter().map(|step| step.fault).collect();
        assert_eq!(dealt, BTreeSet::from(kinds));
    }
}
