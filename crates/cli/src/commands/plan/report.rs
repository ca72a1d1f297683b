//! What `plan` prints.

use fleetwright_api_types::RolloutStrategy;
use fleetwright_ownership::ObjectKey;
use jiff::Timestamp;
use serde::Serialize;

use super::warnings::Warning;
use crate::output;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FleetPlan {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) refused: Option<String>,
    pub(super) changes: Vec<Change>,
    pub(super) replicas: Option<Replicas>,
    pub(super) restarts: Vec<String>,
    pub(super) strategy: RolloutStrategy,
    pub(super) paused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pause_after: Option<u16>,
    pub(super) window_opens: Option<Timestamp>,
    pub(super) warnings: Vec<Warning>,
}

#[derive(Serialize)]
pub(super) struct Change {
    action: &'static str,
    kind: String,
    name: String,
    paths: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Replicas {
    pub(super) from: i64,
    pub(super) to: i64,
}

impl FleetPlan {
    pub(super) fn add(&mut self, action: &'static str, target: &ObjectKey, paths: Vec<String>) {
        let (kind, name) = (target.resource.kind.clone(), target.name.clone());
        self.changes.push(Change { action, kind, name, paths });
    }

    pub(super) fn text(&self) -> String {
        let Self { namespace, name, .. } = self;
        if let Some(why) = &self.refused {
            return format!("{namespace}/{name}: refused\n  {why}");
        }
        let mut lines = vec![format!("{namespace}/{name}: {}", self.headline())];
        for Change { action, kind, name, paths } in &self.changes {
            lines.push(format!("  {action} {kind} {name}"));
            lines.extend(paths.iter().map(|path| format!("    {path}")));
        }
        let scaling =
            self.replicas.iter().map(|it| format!("  scale from {} to {}", it.from, it.to));
        lines.extend(scaling.chain(self.restart_line()).chain(self.hold_line()));
        let pause = |count| {
            format!("  After {count} of them, the rollout waits for `fleetwright continue`.")
        };
        lines.extend(self.pause_after.map(pause));
        lines.extend(self.warnings.iter().map(|it| format!("  WARNING: {}", it.message)));
        lines.join("\n")
    }

    fn headline(&self) -> String {
        match self.restarts.len() {
            0 if self.changes.is_empty() && self.replicas.is_none() => "no change".into(),
            0 if self.replicas.as_ref().is_some_and(|it| it.to == 0) => "all members stop".into(),
            0 => "no member restarts".into(),
            1 => "1 member restarts".into(),
            count => format!("{count} members restart"),
        }
    }

    fn restart_line(&self) -> Option<String> {
        let how = match self.strategy {
            RolloutStrategy::OneAtATime => "one at a time",
            RolloutStrategy::FullStop => "all at once",
        };
        (!self.restarts.is_empty())
            .then(|| format!("  restart {how}: {}", self.restarts.join(", ")))
    }

    fn hold_line(&self) -> Option<String> {
        if self.paused {
            return Some("  The fleet is paused: its members wait until it is resumed.".into());
        }
        let opens = output::time(self.window_opens?, Timestamp::now());
        Some(format!("  The restarts wait for the maintenance window at {opens}."))
    }
}
