//! What the operator sees of the model.
//!
//! An object's UID is its name for as long as it exists. When it goes, [`forget`] changes the UID
//! wherever it is remembered, so that its successor is not taken for it.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::sync::Arc;

use fleetwright_api_types::WindowState;
use fleetwright_fixtures::{NOW, PROBES, claim_name, default_policy, object, pod_name};
use fleetwright_fleet_planner::{MemberPlan, plan_members};
use fleetwright_fleet_state::{
    AddressAnswer, Admission, Claim, Clock, GateAnswer, GatePolicy, Intent, Member, Memory, Next,
    Pod, Policy, Probe, Prospect, Request, Snapshot, Termination, Wait, Workload,
};
use jiff::{SignedDuration, Timestamp};

use crate::{Cluster, Image, cluster::Revision};

const GRACE: SignedDuration = SignedDuration::from_secs(30);
const TOMORROW: WindowState = WindowState::OpensAt(Timestamp::constant(1_000_086_400, 0));

pub(crate) fn forget(memory: &mut Arc<Memory>, uid: &str) {
    let Memory { replacements, members, hook, .. } = Arc::make_mut(memory);
    let judged = replacements.iter_mut();
    let judged =
        judged.flat_map(|it| it.disks.iter_mut().map(|it| &mut it.uid).chain(&mut it.pod_uid));
    let served = members.values_mut().flat_map(|past| past.last_ready_on.iter_mut().flatten());
    let given_up = hook.iter_mut().flat_map(|run| &mut run.claim_uid);
    judged.chain(served).chain(given_up).filter(|it| *it == uid).for_each(|it| *it = "gone".into());
}

impl Cluster {
    /// The plan, and when to make it again. As in the operator, nothing is asked unless the plan needs it.
    pub(crate) fn plan(&self) -> (MemberPlan, Option<Timestamp>) {
        let clock = Clock::at(NOW);
        let mut made = plan_members(&self.unprobed(), &clock);
        if !matches!(made.next, Next::Step(_)) && made.waits().any(|it| it.probe().is_some()) {
            made = plan_members(&self.snapshot(), &clock);
            assert_eq!(made.waits().find_map(Wait::probe), None, "the model answers every probe");
        }
        (made, clock.requeue_at())
    }

    /// The fleet with the answer to every probe.
    pub(crate) fn snapshot(&self) -> Snapshot {
        let mut fleet = self.unprobed();
        PROBES.into_iter().for_each(|probe| self.answer(probe, &mut fleet));
        fleet
    }

    fn unprobed(&self) -> Snapshot {
        let mut fleet = self.without_hooks();
        if self.service.is_some() {
            self.show_service(&mut fleet);
        }
        fleet
    }

    fn without_hooks(&self) -> Snapshot {
        let Self { setup, spec, set, .. } = self;
        let leaving = (set.replicas..self.members.len()).filter(|n| self.members[*n].pod.is_some());
        let has_disk = |n: &usize| self.members[*n].disks().any(|it| !it.unbound);
        Snapshot {
            policy: Policy {
                disks: self.disks_each(),
                paused: spec.paused,
                window: if spec.window_closed { TOMORROW } else { WindowState::Open },
                pause_after: spec.unapproved.then_some(1),
                full_stop: setup.full_stop,
                readiness_probe: !setup.no_probe,
                gate: setup.gate.then_some(GatePolicy { proceed_after: None }),
                ..default_policy(spec.replicas as i32)
            },
            new_disks: Vec::new(),
            workload: Workload {
                generation: 0,
                has_claim_templates: true,
                applied: set.template.image == spec.image,
                observed: set.observed,
                strategy: set.strategy,
                current_revision: set.current.name(),
                update_revision: set.update.name(),
            },
            members: (0..set.replicas).map(|n| self.member_view(n)).collect(),
            leaving: leaving.map(|n| self.member_view(n)).collect(),
            kept_disks_ahead: (set.replicas..spec.replicas)
                .filter(has_disk)
                .map(|n| n as i32)
                .collect(),
            next_claims: Vec::new(),
            hook_job: None,
            admission: Admission::NotAsked,
            memory: Memory::clone(&self.memory),
            at_replacement_limit: false,
        }
    }

    pub(crate) fn member_view(&self, ordinal: usize) -> Member {
        let member = &self.members[ordinal];
        let pod = member.pod.map(|pod| pod_view(&pod, ordinal));
        let pod_created = pod.as_ref().map_or(NOW, |pod| pod.created);
        let claim = |(index, disk): (usize, &Option<crate::Disk>)| {
            disk.map(|disk| Claim {
                outdated: false,
                object: object(claim_name(ordinal, index)),
                created: if disk.made_for_this_pod { pod_created } else { Timestamp::UNIX_EPOCH },
                volume: (!disk.unbound).then(String::new),
                lost: disk.lost,
                volume_kept: !disk.unkept,
                resize_pending: None,
                terminating: disk.terminating,
                foreign: false,
                membership: None,
                intent: disk.marked.then_some(Intent { volume_retained: true }),
                request: disk.requested.map(|it| Request {
                    at: it.time(),
                    accept_data_loss: false,
                    outdated: false,
                }),
            })
        };
        let claims = member.disks.iter().enumerate().filter_map(claim).collect();
        Member { ordinal: ordinal as i32, pod, claims, ..Member::default() }
    }

    /// Writes what is true into the snapshot, as a probe that has been run does.
    fn answer(&self, probe: Probe, fleet: &mut Snapshot) {
        let seen = fleet.members.iter_mut().chain(&mut fleet.leaving);
        let members = seen.map(|seen| (&self.members[seen.ordinal as usize], seen));
        match probe {
            Probe::Address => members.for_each(|(member, seen)| {
                let runs = member.pod.is_some_and(|pod| pod.outlives_kubelet);
                seen.address = if runs { AddressAnswer::Accepts(1) } else { AddressAnswer::Silent };
            }),
            Probe::Diagnosis => members.for_each(|(member, seen)| {
                let stuck = self.has_nowhere_to_go(member);
                seen.prospect = if stuck { Prospect::NoNode } else { Prospect::Good };
            }),
            Probe::Gate => members.for_each(|(member, seen)| {
                let open = member.is_ready() && member.disks().all(|disk| disk.filled);
                seen.gate = if open { GateAnswer::Open } else { GateAnswer::Mismatch };
            }),
            Probe::Admission if self.spec.image == Image::Refused => {
                fleet.admission = Admission::Refused(String::new());
            }
            Probe::Admission => fleet.admission = Admission::Admitted,
            // Its fleets have no `capacity`, which can only hold a scale-in back.
            Probe::Load => {}
        }
    }
}

fn pod_view(pod: &crate::Pod, ordinal: usize) -> Pod {
    let created = pod.since.time() - if pod.has_been_ready { GRACE } else { SignedDuration::ZERO };
    let stopped_serving =
        pod.deleted.filter(|_| pod.phase == fleetwright_fleet_state::PodState::Ready);
    Pod {
        object: object(pod_name(ordinal)),
        revision: pod.revision.name(),
        node: pod.is_scheduled().then(String::new),
        phase: pod.phase,
        keeps_exiting: false,
        mounted: None,
        created,
        started: pod.is_scheduled().then_some(created),
        since: stopped_serving.unwrap_or(pod.since).time(),
        termination: pod.deleted.map(|it| Termination { deadline: it.time() + GRACE, held: false }),
    }
}

impl Revision {
    pub(crate) fn name(self) -> String {
        format!("{:?}{}", self.image, if self.restarted { "+" } else { "" })
    }
}
