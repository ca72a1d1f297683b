//! The API server's audit log.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

/// One request that the API server answered. A watch is listed once, when it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Kubernetes' verb: `get`, `list`, `watch`, `create`, `update`, `patch` or `delete`.
    pub verb: String,
    pub uri: String,
    pub user_agent: String,
    pub code: u16,
    pub received: Timestamp,
}

impl Request {
    /// Whether it asks to change something that is stored.
    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&&*self.verb) && !self.uri.contains("dryRun=")
    }
}

/// Metadata of every request but those of Kubernetes' own components, which would swamp the log.
pub(super) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "None", "users": ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]},
            {"level": "None", "userGroups": ["system:nodes"]},
            {"level": "None", "userGroups": ["system:serviceaccounts:kube-system"], "verbs": ["get", "list", "watch"]},
            {"level": "Metadata"},
        ],
    })
}

pub(super) fn requests_by(log: &Path, user: &str) -> Result<Vec<Request>> {
    let file = File::open(log).with_context(|| format!("cannot read {}", log.display()))?;
    let lines = BufReader::new(file).lines().map_while(Result::ok);
    Ok(lines.filter(|line| line.contains(user)).filter_map(|line| parse(&line, user)).collect())
}

/// The last line may be half written, and is then skipped.
fn parse(line: &str, user: &str) -> Option<Request> {
    let event: Value = serde_json::from_str(line).ok()?;
    let ends_a_watch = event["verb"] == "watch" && event["stage"] != "ResponseStarted";
    let is_theirs =
        event["user"]["username"] == user || event["impersonatedUser"]["username"] == user;
    let text = |field: &str| event[field].as_str().unwrap_or_default().to_owned();
    let code = event["responseStatus"]["code"]
        .as_u64()
        .and_then(|code| code.try_into().ok())
        .unwrap_or_default();
    let received = text("requestReceivedTimestamp").parse().ok()?;
    (is_theirs && !ends_a_watch).then(|| Request {
        verb: text("verb"),
        uri: text("requestURI"),
        user_agent: text("userAgent"),
        code,
        received,
    })
}
