//! The Jobs of hooks, and what each does to the service.

use fleetwright_api_types::{Hook, HookReason};
use fleetwright_fleet_state::HookRun;

use super::{Entry, Identity, Service};
use crate::{Cluster, time::Age};

/// One attempt at a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub hook: Hook,
    pub ordinal: usize,
    pub state: JobState,
    pub(super) reason: HookReason,
    /// When it ended, or else when it was made.
    pub(super) age: Age,
    /// Its member has been put on the list since it was made.
    pub(super) joined_since: bool,
}

/// How far a Job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobState {
    /// The write that makes it has not arrived. It will fail if the operator repeats it first.
    Sent,
    /// It has yet to act.
    Running,
    /// Its node is cut off, so it never ends. Until its timeout it may act, any number of times.
    CutOff,
    Succeeded,
    Failed,
}

impl Job {
    pub(crate) fn of(run: &HookRun) -> Self {
        let HookRun { hook, reason, .. } = *run;
        let (ordinal, state) = (run.ordinal as usize, JobState::Running);
        Self { hook, ordinal, state, reason, age: Age::Now, joined_since: false }
    }

    /// Its hook may still change the service.
    pub fn can_act(&self) -> bool {
        matches!(self.state, JobState::Running | JobState::CutOff) && self.age != Age::Long
    }

    /// It has ended, and says so.
    pub fn has_ended(&self) -> bool {
        matches!(self.state, JobState::Succeeded | JobState::Failed)
    }
}

impl Service {
    pub(crate) fn make_job(&mut self, job: Job) {
        self.job = Some(job);
        self.stray.take_if(|it| it.state == JobState::Sent);
    }

    pub(crate) fn send_job(&mut self, job: Job) {
        self.stray = self.stray.or(Some(Job { state: JobState::Sent, ..job }));
    }

    /// Another attempt, or none, is on record. The Job of the last one does not know that.
    pub(crate) fn change_record(&mut self, next: Option<&HookRun>) {
        let unseen = self.stray.map(|it| Job { state: JobState::CutOff, ..it });
        // No write takes as long as a whole other `leave`. `docs/healing.md` lists that race.
        let joins = next.is_some_and(|run| run.hook == Hook::Join);
        let unseen = unseen.filter(|it| !(joins && it.hook == Hook::Leave));
        self.stray = self.job.take().filter(Job::can_act).or(unseen);
    }

    /// Every hook times out, and every request grows old.
    pub(crate) fn wait_long(&mut self) {
        self.stray = None;
        let requests = self.peers.iter_mut().flat_map(|peer| &mut peer.asked_to_lead);
        self.job.iter_mut().map(|job| &mut job.age).chain(requests).for_each(|it| *it = Age::Long);
    }
}

impl Cluster {
    /// Ends the Job. Its exit code need not tell whether it has had its effect.
    pub(crate) fn end_job(&mut self, acts: bool, may_succeed: bool) {
        let Some(job) = self.service().job else { return };
        let succeeds = acts && self.run_hook(job) && may_succeed;
        let state = if succeeds { JobState::Succeeded } else { JobState::Failed };
        self.service_mut().job = Some(Job { state, joined_since: false, ..job });
    }

    /// A Job that acts without ending.
    pub(crate) fn lingering_job(&self) -> Option<Job> {
        let Service { job, stray, .. } = self.service();
        stray.filter(Job::can_act).or(job.filter(|it| it.state == JobState::CutOff && it.can_act()))
    }

    /// Returns whether the hook exits with 0. Each is safe to repeat.
    pub(crate) fn run_hook(&mut self, job: Job) -> bool {
        if !self.service().has_leader {
            return false;
        }
        let (ordinal, peer) = (job.ordinal, self.service().peers[job.ordinal]);
        let is_current = self.takes_part(ordinal) && !peer.behind;
        match (job.hook, peer.entry) {
            (Hook::Switchover, Some(Entry::Voter)) if is_current => self.elect(ordinal),
            (Hook::Join, None) => {
                let Service { peers, job, stray, .. } = self.service_mut();
                peers[ordinal].entry = Some(Entry::Unstarted);
                let jobs = job.iter_mut().chain(stray).filter(|it| it.ordinal == ordinal);
                jobs.for_each(|it| it.joined_since = it.hook == Hook::Leave);
            }
            (Hook::Promote, Some(Entry::Learner)) if is_current => {
                self.peer_mut(ordinal).entry = Some(Entry::Voter);
            }
            (Hook::Leave, Some(_)) => return self.remove_entry(job),
            (Hook::Join, Some(_)) | (Hook::Promote, Some(Entry::Voter)) | (Hook::Leave, None) => {}
            (Hook::Switchover | Hook::Promote, _) => return false,
            (Hook::Status, _) => unreachable!("`status` is no Job"),
        }
        true
    }

    /// The service refuses a change that would cost it the quorum.
    fn remove_entry(&mut self, job: Job) -> bool {
        let others = self.service().voters().filter(|n| *n != job.ordinal);
        if 2 * others.clone().filter(|n| self.takes_part(*n)).count() <= others.count() {
            return false;
        }
        self.note(self.judge_removal(job));
        let peer = self.peer_mut(job.ordinal);
        peer.entry = None;
        if peer.identity == Identity::Listed {
            peer.identity = Identity::Left;
        }
        true
    }
}
