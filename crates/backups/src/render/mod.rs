//! The CronJob that backs a fleet up, and the claims and Jobs that restore one.
//!
//! Each step is a container that runs a script of ours. What a user wrote reaches a script only as
//! an argument or a variable, never as part of its text.

mod cron_job;
mod placement;
mod restore;
mod service;
mod steps;

use fleetwright_api_types::{
    Fleet, Hooks,
    keys::{FLEET_LABEL, HOOK_LABEL, HOOK_OF_LABEL},
};
use fleetwright_fleet_lifecycle::render::{Renderer, RestartMarks};
use fleetwright_ownership::ObjectKey;
use k8s_openapi::api::batch::v1::CronJob;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(crate) use self::steps::{IMAGE_VARIABLE, Step};

/// The values of the label `fleetwright.dev/hook`.
pub const BACKUP: &str = "backup";
pub const RESTORE: &str = "restore";

/// Renders for one Fleet, whose spec has passed `validate`.
pub struct Backups<'a> {
    pub(crate) fleet: &'a Fleet,
    pub(crate) name: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) uid: &'a str,
    pub(crate) hooks: Hooks,
    renderer: Renderer<'a>,
    restic_image: &'a str,
}

impl<'a> Backups<'a> {
    pub fn new(fleet: &'a Fleet, restic_image: &'a str) -> Self {
        let meta = &fleet.metadata;
        let [name, namespace, uid] =
            [&meta.name, &meta.namespace, &meta.uid].map(|it| it.as_deref().unwrap_or_default());
        let hooks = fleet.spec.hooks.as_deref().cloned().unwrap_or_default();
        Self { fleet, name, namespace, uid, hooks, renderer: Renderer::new(fleet), restic_image }
    }

    /// What restic knows the fleet's snapshots by.
    pub(crate) fn host(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// Tells this Fleet's backups in `repository` from all others.
    pub(crate) fn target(&self, repository: &str) -> String {
        digest(&json!([self.uid, repository]))
    }

    /// A Pod with [`FLEET_LABEL`] would be a member.
    fn pod_labels(&self, hook: &str) -> Value {
        json!({HOOK_OF_LABEL: self.name, HOOK_LABEL: hook})
    }

    fn job_labels(&self, hook: &str) -> Value {
        json!({FLEET_LABEL: self.name, HOOK_OF_LABEL: self.name, HOOK_LABEL: hook})
    }
}

/// A CronJob's name has at most 52 characters, as a Fleet's does.
pub fn cron_job_key(namespace: &str, fleet: &str) -> ObjectKey {
    let name = match fleet.len() {
        ..=45 => format!("{fleet}-backup"),
        _ => format!("{fleet:.36}-{:.8}-backup", digest(&json!(fleet))),
    };
    ObjectKey::of::<CronJob>(namespace, &name)
}

pub(crate) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..6])
}

/// The Pod template that a member of `fleet` gets.
fn member_template(fleet: &Fleet) -> Value {
    Renderer::new(fleet).workload(&RestartMarks::default()).body()["spec"]["template"].take()
}
