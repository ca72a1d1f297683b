//! Which faults a seed stands for.

use std::fmt;

/// How many members a fleet has between two faults.
pub(super) const MEMBERS: usize = 3;

/// Something that goes wrong with one member, its node or the operator, or a change that a user makes.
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
    Rollout,
    /// `fleetwright switchover`.
    Switchover,
    /// To so many members, and back.
    Scale(usize),
    /// Someone deletes a member's claim and its Pod.
    DeletedClaim,
    /// A lost volume and, before the member is back, a brief power-off of the leader's node.
    PowerOffInReplacement,
}

/// A way for a member to lose its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    PowerOff,
    CutLink,
    KubeletKill,
    Drain,
}

/// The member that a fault hits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Victim {
    Ordinal(usize),
    Leader,
    /// The lowest member that does not lead.
    Follower,
}

/// A fault and its details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub fault: Fault,
    /// Unused by changes that go by their own order.
    pub victim: Victim,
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
        let victim = Victim::Ordinal(random.usize(..MEMBERS));
        Step { fault: deck[index % deck.len()], victim, last_write: random.usize(1..=7) }
    };
    (0..faults).map(deal).collect()
}

/// Like [`plan`], with the further faults in the deck. Every other one hits the leader.
pub fn plan_with_hooks(seed: u64, faults: usize, kinds: &[Fault]) -> Vec<Step> {
    let all = [&Fault::ALL[..], &Fault::WITH_HOOKS].concat();
    let mut steps = plan(seed, faults, if kinds.is_empty() { &all } else { kinds });
    steps.iter_mut().step_by(2).for_each(|step| step.victim = Victim::Leader);
    steps
}

/// The most members that the fleet has in these steps.
pub(super) fn most_members(steps: &[Step]) -> usize {
    let size = |step: &Step| if let Fault::Scale(members) = step.fault { members } else { 0 };
    steps.iter().map(size).fold(MEMBERS, usize::max)
}

/// What every service with hooks must come through with nobody stepping in.
pub const DRILL: [Step; 8] = [
    Step::on(Victim::Leader, Fault::Rollout),
    Step::on(Victim::Leader, Fault::Switchover),
    Step::on(Victim::Leader, Fault::Lasting(Outage::Drain)),
    Step::on(Victim::Leader, Fault::Scale(5)),
    Step::on(Victim::Leader, Fault::Scale(1)),
    Step::on(Victim::Leader, Fault::Lasting(Outage::PowerOff)),
    Step::on(Victim::Leader, Fault::LostVolume),
    Step::on(Victim::Follower, Fault::DeletedClaim),
];

impl Step {
    pub const fn on(victim: Victim, fault: Fault) -> Self {
        Self { fault, victim, last_write: 1 }
    }
}

impl Fault {
    /// Those that any service can suffer.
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

    /// The further faults of a service with hooks.
    pub const WITH_HOOKS: [Self; 6] = [
        Self::Rollout,
        Self::Switchover,
        Self::Scale(5),
        Self::Scale(1),
        Self::DeletedClaim,
        Self::PowerOffInReplacement,
    ];

    pub(super) fn has_victim(self) -> bool {
        !matches!(
            self,
            Self::BadRollout
                | Self::OperatorKilledInRollout
                | Self::Rollout
                | Self::Switchover
                | Self::Scale(_)
        )
    }

    pub(super) fn kills_operator(self) -> bool {
        matches!(self, Self::OperatorKilledInRollout | Self::OperatorKilledInReplacement)
    }

    /// Whether it lasts for the replacement delay, or may end in a replacement for being down.
    pub(super) fn needs_short_delay(self) -> bool {
        !matches!(self, Self::Rollout | Self::Switchover | Self::Scale(_) | Self::LostVolume)
    }

    /// Whether the victim's disk is gone from the start.
    pub(super) fn takes_disk(self) -> bool {
        matches!(
            self,
            Self::LostVolume
                | Self::OperatorKilledInReplacement
                | Self::DeletedClaim
                | Self::PowerOffInReplacement
        )
    }

    /// Whether the operator sees it coming, and so must move the leader first.
    pub(super) fn is_planned(self) -> bool {
        matches!(
            self,
            Self::Brief(Outage::Drain)
                | Self::Lasting(Outage::Drain)
                | Self::BadRollout
                | Self::OperatorKilledInRollout
                | Self::Rollout
                | Self::Scale(_)
        )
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
            Self::Rollout => write!(out, "rollout"),
            Self::Switchover => write!(out, "switchover"),
            Self::Scale(members) => write!(out, "scale to {members} and back"),
            Self::DeletedClaim => write!(out, "deleted claim"),
            Self::PowerOffInReplacement => write!(out, "power-off in a replacement"),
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
    fn a_service_with_hooks_gets_the_further_faults_and_its_leader_is_hit() {
        let steps = plan_with_hooks(7, 18, &[]);
        assert_eq!(steps.iter().map(|step| step.fault).collect::<BTreeSet<_>>().len(), 18);
        assert_eq!(steps.iter().filter(|step| step.victim == Victim::Leader).count(), 9);
    }

    #[test]
    fn chosen_kinds_are_the_only_ones_dealt() {
        let kinds = [Fault::Lasting(Outage::KubeletKill), Fault::LostVolume];
        let dealt: BTreeSet<_> = plan(7, 24, &kinds).iter().map(|step| step.fault).collect();
        assert_eq!(dealt, BTreeSet::from(kinds));
    }
}
