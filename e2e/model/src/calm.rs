//! Whether a fleet converges once faults stop.

use std::{collections::HashMap, fmt::Write as _, sync::Mutex};

use fleetwright_fixtures::{describe, describe_step};
use fleetwright_fleet_state::{PodState, UpdateStrategy};

use crate::{Cluster, Disk, Member, Move, Operator, cluster::fingerprint};

type Ending = Result<(), &'static str>;

/// Runs fleets to their end with no further fault, in every order of what is left to do. Sick
/// members recover, a pause ends and the window opens. Dead nodes and ruined disks stay so.
#[derive(Default)]
pub struct Calm {
    one_order: bool,
    endings: Mutex<HashMap<u64, Ending>>,
}

impl Calm {
    /// Tries only one order, in which Kubernetes goes before the operator. For large fleets.
    pub fn in_one_order() -> Self {
        Self { one_order: true, ..Self::default() }
    }

    /// Fails unless the fleet ends as its spec asks, or rightly calls for a person.
    pub fn ending(&self, cluster: &Cluster, operator: &Operator) -> Ending {
        let endings = || self.endings.lock().expect("no planner has panicked");
        let key = fingerprint(cluster);
        if let Some(ending) = endings().get(&key) {
            return *ending;
        }
        // What a run finds that comes back to this state.
        endings().insert(key, Err("it never comes to rest"));
        let ending = match (cluster.broken, self.next(cluster, operator)) {
            (Some(violation), _) => Err(violation.0),
            (None, next) if next.is_empty() => cluster.judge_ending(operator),
            (None, next) => next.iter().try_for_each(|(_, next)| self.ending(next, operator)),
        };
        endings().insert(key, ending);
        ending
    }

    fn next(&self, cluster: &Cluster, operator: &Operator) -> Vec<(Move, Cluster)> {
        let play = |event| Some((event, cluster.after(event, operator)?));
        let mut relief = (0..cluster.members.len()).map(Move::Recover).chain([Move::Resume]);
        if let Some(relieved) = relief.find_map(play) {
            return vec![relieved];
        }
        let orders = if self.one_order { 1 } else { usize::MAX };
        let next: Vec<_> = cluster.duties().filter_map(play).take(orders).collect();
        if next.is_empty() { play(Move::Wait).into_iter().collect() } else { next }
    }

    /// The story of these moves and of the calm after them, by an order that ends badly if any does.
    pub fn tell(&self, mut cluster: Cluster, moves: &[Move], operator: &Operator) -> String {
        const CALM_MOVES: usize = 200;
        let mut story = String::new();
        for index in 0..moves.len() + CALM_MOVES {
            let choices = match moves.get(index) {
                _ if cluster.broken.is_some() => break,
                Some(event) => {
                    Vec::from_iter(cluster.after(*event, operator).map(|it| (*event, it)))
                }
                None => self.next(&cluster, operator),
            };
            let worst = choices.into_iter().min_by_key(|(_, it)| self.ending(it, operator).is_ok());
            let Some((event, next)) = worst else { break };
            let acts = [Move::Operate, Move::SendLate, Move::PartitionLate, Move::KillInRestart];
            let step = operator.decide(&cluster).step.as_ref().map(describe_step);
            let step = step.filter(|_| acts.contains(&event)).unwrap_or_default();
            let _ = writeln!(story, "  {event:?} {step}");
            cluster = next;
        }
        let why = self.ending(&cluster, operator).err().unwrap_or("it ends well");
        let (plan, _) = cluster.plan();
        let last = describe(&plan.next, plan.failure.as_ref(), &plan.notes);
        format!("{why}\n{story}The last plan: {last}")
    }
}

impl Cluster {
    fn judge_ending(&self, operator: &Operator) -> Ending {
        let decision = operator.decide(self);
        match decision.calls_for_help {
            _ if self.is_converged() && decision.at_rest => Ok(()),
            true if self.needs_a_person() => Ok(()),
            true => Err("it calls for a person, and could heal itself"),
            false => Err("it is stuck, and does not say so"),
        }
    }

    fn is_converged(&self) -> bool {
        let Self { spec, set, memory, .. } = self;
        let faults_left_a_copy = self.replicas().iter().any(|member| self.holds_data(member));
        let sound = |it: &Member| {
            it.is_ready()
                && it.pod.is_some_and(|pod| pod.revision == set.template)
                && self.holds_data(it) == faults_left_a_copy
                && !it.disks().any(|disk| disk.marked)
        };
        (set.replicas, set.template.image, set.strategy)
            == (spec.replicas, spec.image, UpdateStrategy::HOLD)
            && self.replicas().iter().all(sound)
            && self.members[set.replicas..].iter().all(|member| member.pod.is_none())
            && (self.service.is_none() || self.service_is_converged())
            && memory.rollout.is_none()
            && memory.replacements.iter().all(|it| it.ordinal as usize >= set.replicas)
    }

    /// The states in which the promises forbid the operator to go on.
    fn needs_a_person(&self) -> bool {
        let ruined = |disk: &Disk| disk.spoiled || disk.lost || disk.on_dead_node || disk.condemned;
        let harmed = |it: &Member| it.disks().any(ruined) || it.pod.is_some_and(|it| it.stranded);
        let is_damaged = |n: &usize| harmed(&self.members[*n]) || self.is_locked_out(*n);
        let damaged: Vec<_> = (0..self.set.replicas).filter(is_damaged).collect();
        match damaged[..] {
            _ if self.spec.image.is_bad() => true,
            [] => !self.replicas().iter().any(|member| self.holds_data(member)),
            [ordinal] if self.service.is_some() && self.service_needs_a_person(ordinal) => true,
            [ordinal] => self.must_leave_alone(ordinal),
            _ => true,
        }
    }

    /// The operator remembers it as Ready on the claims that it has.
    pub(crate) fn was_seen_ready(&self, ordinal: usize) -> bool {
        let claims = self.memory.of(ordinal as i32).last_ready_on.as_ref();
        claims.is_some_and(|uids| uids.iter().all(|uid| uid != "gone"))
    }

    fn must_leave_alone(&self, ordinal: usize) -> bool {
        let member = &self.members[ordinal];
        let Some(pod) = member.pod else { return false };
        let vouches =
            |it: &Member| it.is_ready() && it.pod.is_some_and(|it| it.revision == pod.revision);
        let unproven =
            pod.phase != PodState::PinnedByVolume && !self.peers_of(ordinal).any(vouches);
        // With hooks, a new disk may need no more than `leave` and `join`.
        let untried = self.service.is_none()
            && !self.was_seen_ready(ordinal)
            && member.disks().any(|disk| disk.made_for_this_pod);
        let too_few =
            self.set.replicas.min(self.spec.replicas) < 2 + usize::from(self.setup.quorum);
        let no_other_copy = !self.peers_of(ordinal).any(|peer| self.holds_data(peer));
        let at_risk = member.is_ready() && member.disks().any(|disk| disk.lost);
        let peer_on_bad_revision = self.peers_of(ordinal).any(Member::runs_a_bad_image);
        let unkept = member.disks().any(|disk| disk.unkept);
        if unkept || self.setup.no_probe || self.has_nowhere_to_go(member) {
            return true;
        }
        at_risk || peer_on_bad_revision || unproven || untried || too_few || no_other_copy
    }
}
