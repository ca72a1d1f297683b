//! What the operator sees of the model.
//!
//! An object's UID is its name for as long as it exists. When it goes, [`forget`] changes the UID
//! wherever it is remembered, so that its successor is not taken for it.

use std::sync::Arc;

use fleetwright_api_types::{ForceDelete, WindowState};
use fleetwright_fleet_planner::{MemberPlan, plan_members};
use fleetwright_fleet_state::{
    AddressAnswer, Admission, Claim, Clock, Freeze, GateAnswer, GatePolicy, Intent, Member, Memory,
    Next, Object, Pod, Policy, Prospect, Request, Snapshot, Termination, Workload,
};
use jiff::{SignedDuration, Timestamp};

use crate::{Cluster, Image, NOW, cluster::Revision};

const GRACE: SignedDuration = SignedDuration::from_secs(30);
const TOMORROW: WindowState = WindowState::OpensAt(Timestamp::constant(1_000_086_400, 0));

/// A replicated fleet with one disk to a member, and every default.
pub fn default_policy(replicas: i32) -> Policy {
    Policy {
        replicas,
        disks: 1,
        replicated: true,
        readiness_probe: true,
        paused: false,
        freeze: Freeze::Nothing,
        full_stop: false,
        min_ready: SignedDuration::ZERO,
        progress_deadline: SignedDuration::from_mins(10),
        window: WindowState::Open,
        gate: None,
        observe_only: false,
        replacement_delay: SignedDuration::from_mins(10),
        peer_stability_window: SignedDuration::from_mins(5),
        force_delete_delay: SignedDuration::from_mins(2),
        force_delete: ForceDelete::IfSilent,
        retain_volumes: true,
    }
}

/// The name of a member's Pod.
pub fn pod_name(ordinal: usize) -> String {
    format!("queue-{ordinal}")
}

/// The name of a member's first or second claim.
pub fn claim_name(ordinal: usize, disk: usize) -> String {
    format!("{}-queue-{ordinal}", ["data", "logs"][disk])
}

/// An object whose UID is its name.
pub fn object(name: String) -> Object {
    Object { uid: name.clone(), name, version: String::new() }
}

pub(crate) fn forget(memory: &mut Arc<Memory>, uid: &str) {
    let Memory { replacements, members, .. } = Arc::make_mut(memory);
    let judged = replacements.iter_mut();
    let judged =
        judged.flat_map(|it| it.disks.iter_mut().map(|it| &mut it.uid).chain(&mut it.pod_uid));
    let served = members.values_mut().flat_map(|past| past.last_ready_on.iter_mut().flatten());
    judged.chain(served).filter(|it| *it == uid).for_each(|it| *it = "gone".into());
}

impl Cluster {
    /// The plan and its alarm. As in the operator, nothing is asked unless the plan needs it.
    pub(crate) fn plan(&self) -> (MemberPlan, Option<Timestamp>) {
        let clock = Clock::at(NOW);
        let mut made = plan_members(&self.snapshot(false), &clock);
        if !matches!(made.next, Next::Step(_)) && made.waits().any(|it| it.probe().is_some()) {
            made = plan_members(&self.snapshot(true), &clock);
        }
        (made, clock.requeue_at())
    }

    pub(crate) fn snapshot(&self, asked: bool) -> Snapshot {
        let Self { setup, spec, set, .. } = self;
        let leaving = (set.replicas..self.members.len()).filter(|n| self.members[*n].pod.is_some());
        let has_disk = |n: &usize| self.members[*n].disks().any(|it| !it.unbound);
        Snapshot {
            policy: Policy {
                disks: self.disks_each(),
                paused: spec.paused,
                window: if spec.window_closed { TOMORROW } else { WindowState::Open },
                full_stop: setup.full_stop,
                readiness_probe: !setup.no_probe,
                gate: setup.gate.then_some(GatePolicy { proceed_after: None }),
                ..default_policy(spec.replicas as i32)
            },
            workload: Workload {
                applied: set.template.image == spec.image,
                observed: set.observed,
                pace: set.pace,
                current_revision: set.current.name(),
                update_revision: set.update.name(),
            },
            members: (0..set.replicas).map(|n| self.member_view(n, asked)).collect(),
            leaving: leaving.map(|n| self.member_view(n, asked)).collect(),
            kept_disks_ahead: (set.replicas..spec.replicas)
                .filter(has_disk)
                .map(|n| n as i32)
                .collect(),
            admission: match spec.image {
                _ if !asked => Admission::NotAsked,
                Image::Refused => Admission::Refused(String::new()),
                _ => Admission::Admitted,
            },
            memory: Memory::clone(&self.memory),
            at_replacement_limit: false,
        }
    }

    fn member_view(&self, ordinal: usize, asked: bool) -> Member {
        let member = &self.members[ordinal];
        let pod = member.pod.map(|pod| pod_view(&pod, ordinal));
        let pod_created = pod.as_ref().map_or(NOW, |pod| pod.created);
        let claim = |(index, disk): (usize, &Option<crate::Disk>)| {
            disk.map(|disk| Claim {
                object: object(claim_name(ordinal, index)),
                created: if disk.made_for_this_pod { pod_created } else { Timestamp::UNIX_EPOCH },
                volume: (!disk.unbound).then(String::new),
                lost: disk.lost,
                volume_kept: !disk.unkept,
                resize_pending: None,
                terminating: disk.terminating,
                foreign: false,
                intent: disk.marked.then_some(Intent { volume_retained: true }),
                request: disk
                    .requested
                    .map(|it| Request { at: it.time(), accept_data_loss: false }),
            })
        };
        let gate = match member.is_ready() && member.disks().all(|disk| disk.filled) {
            _ if !asked => GateAnswer::NotAsked,
            true => GateAnswer::Open,
            false => GateAnswer::Mismatch,
        };
        let claims = member.disks.iter().enumerate().filter_map(claim).collect();
        let address = match member.pod.is_some_and(|pod| pod.outlives_kubelet) {
            _ if !asked => AddressAnswer::NotAsked,
            true => AddressAnswer::Accepts(1),
            false => AddressAnswer::Silent,
        };
        let prospect = match self.has_nowhere_to_go(member) {
            _ if !asked => Prospect::NotAsked,
            true => Prospect::NoNode,
            false => Prospect::Good,
        };
        Member {
            ordinal: ordinal as i32,
            pod,
            claims,
            gate,
            address,
            prospect,
            kept_volumes: Vec::new(),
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
        termination: pod
            .deleted
            .map(|it| Termination { deadline: it.time() + GRACE, forced: false }),
    }
}

impl Revision {
    fn name(self) -> String {
        format!("{:?}{}", self.image, if self.restarted { "+" } else { "" })
    }
}
