//! A fleet that runs as a Deployment, at one instant.

use crate::{Admission, Pod, PodState, Policy};

/// All that the planner knows of a fleet that runs as a Deployment.
#[derive(Clone, Copy, Debug)]
pub struct DeploymentSnapshot<'a> {
    /// What its owner asks for.
    pub policy: &'a Policy,
    /// Its Deployment.
    pub workload: &'a Deployment,
    /// Its members.
    pub pods: &'a [Pod],
}

/// What the planner needs of a Deployment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Deployment {
    /// It matches the Fleet's spec, replicas and suspension aside.
    pub applied: bool,
    /// Its controller has seen its spec.
    pub observed: bool,
    /// `spec.replicas`.
    pub replicas: i32,
    /// `spec.paused`.
    pub suspended: bool,
    /// How many Pods its controller counts on the newest template.
    pub updated: i32,
    /// Its newest template has not yet been available on every member.
    pub rolling: bool,
    /// Its controller reports that the progress deadline has passed.
    pub past_deadline: bool,
    /// The revision of its newest template, if its controller has named that.
    pub revision: Option<String>,
    /// Why its controller cannot make a Pod.
    pub replica_failure: Option<String>,
    /// Whether a Pod of the Fleet's template would be admitted.
    pub admission: Admission,
    /// A member runs on another bucket than the spec's.
    pub on_old_bucket: bool,
}

impl DeploymentSnapshot<'_> {
    /// How many members are Ready and not terminating.
    pub fn ready(&self) -> i32 {
        self.count(|pod| pod.phase == PodState::Ready && pod.termination.is_none())
    }

    /// How many members have a Pod like this.
    pub fn count(&self, counts: impl Fn(&Pod) -> bool) -> i32 {
        i32::try_from(self.pods.iter().filter(|pod| counts(pod)).count()).unwrap_or(i32::MAX)
    }
}
