//! The facts about a Pod that tests ask for.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, PodCondition};

/// Shorthands on [`Pod`].
pub trait PodExt {
    /// Ready, and not asked to stop.
    fn is_available(&self) -> bool;
    fn is_terminating(&self) -> bool;
    /// When it last became Ready or stopped being so, to the second.
    fn since(&self) -> Timestamp;
    /// Whether the scheduler has found no node for it.
    fn is_unschedulable(&self) -> bool;
    /// The image of the first container.
    fn image(&self) -> &str;
    /// Empty until it is scheduled.
    fn node(&self) -> &str;
    /// Why the first container is not running, such as `CrashLoopBackOff`.
    fn waiting_reason(&self) -> Option<&str>;
}

impl PodExt for Pod {
    fn is_available(&self) -> bool {
        !self.is_terminating() && condition(self, "Ready").is_some_and(|it| it.status == "True")
    }

    fn since(&self) -> Timestamp {
        let changed = condition(self, "Ready").and_then(|it| it.last_transition_time.as_ref());
        changed.or(self.metadata.creation_timestamp.as_ref()).map(|time| time.0).unwrap_or_default()
    }

    fn is_unschedulable(&self) -> bool {
        condition(self, "PodScheduled").and_then(|it| it.reason.as_deref()) == Some("Unschedulable")
    }

    fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn image(&self) -> &str {
        let first = self.spec.as_ref().and_then(|spec| spec.containers.first());
        first.and_then(|container| container.image.as_deref()).unwrap_or_default()
    }

    fn node(&self) -> &str {
        self.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).unwrap_or_default()
    }

    fn waiting_reason(&self) -> Option<&str> {
        let container = self.status.as_ref()?.container_statuses.as_ref()?.first()?;
        container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()
    }
}

fn condition<'p>(pod: &'p Pod, kind: &str) -> Option<&'p PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == kind)
}
