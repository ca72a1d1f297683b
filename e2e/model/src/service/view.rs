//! What the operator sees of the service.

use fleetwright_api_types::{Hook, Role};
use fleetwright_fleet_state::{self as state, HookPolicy, Report, Snapshot};
use jiff::SignedDuration;

use super::{Entry, JobState};
use crate::Cluster;

const TIMEOUT: SignedDuration = SignedDuration::from_mins(5);

impl Cluster {
    pub(crate) fn show_service(&self, fleet: &mut Snapshot) {
        let service = self.service();
        fleet.policy.hooks =
            HookPolicy { scripts: Hook::ALL.into(), max_lag: 0, peers: true, sees_drains: true };
        fleet.hook_job = service.job.map(|job| match job.state {
            JobState::Succeeded => state::Job::Succeeded(job.age.time()),
            JobState::Failed => state::Job::Failed(job.age.time()),
            _ => state::Job::Running(job.age.time() + TIMEOUT),
        });
        if let Some(next) = service.peers.get(self.set.replicas) {
            fleet.next_claims = self.member_view(self.set.replicas).claims;
            fleet.next_claims.iter_mut().for_each(|claim| claim.membership = next.noted);
        }
        for member in fleet.members.iter_mut().chain(&mut fleet.leaving) {
            let peer = &service.peers[member.ordinal as usize];
            member.claims.iter_mut().for_each(|claim| claim.membership = peer.noted);
            member.report = self.report(member.ordinal as usize);
            // A label that lingers is the harder case.
            member.answered_lately = member.pod.is_some();
            member.labelled = peer.labelled.then_some(Role::Leader);
            member.cordoned = peer.cordoned;
            member.asked_to_lead = peer.asked_to_lead.map(|age| age.time());
        }
    }

    fn report(&self, ordinal: usize) -> Option<Report> {
        let service = self.service();
        let peer = &service.peers[ordinal];
        let role = match peer.entry.filter(|_| self.process_runs(ordinal) && !peer.silent)? {
            _ if peer.deposed || service.leader() == Some(ordinal) => Role::Leader,
            Entry::Voter => Role::Follower,
            Entry::Unstarted | Entry::Learner => Role::Joining,
        };
        let (term, position) = (Some((!peer.deposed).into()), Some((!peer.behind).into()));
        Some(Report { role, term, position, earlier_position: position })
    }
}
