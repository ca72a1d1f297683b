//! Events, each written once however often it is reported.

use fleetwright_ownership::{Error, Failure, ObjectKey, Owner};
use k8s_openapi::{
    api::events::v1::Event, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp,
};
use kube::{Resource, api::DynamicObject};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::guarded_client::GuardedClient;

/// The API server's limits.
const LONGEST_NOTE: usize = 1024;
const LONGEST_STEM: usize = 232;

/// What an Event says.
#[derive(Clone, Copy, Debug)]
pub struct EventSpec<'a> {
    /// Whether a person should look.
    pub warning: bool,
    /// What happened, in one word.
    pub reason: &'a str,
    /// What happened, in a sentence.
    pub note: &'a str,
    /// Tells this Event from others with the same reason.
    pub occasion: &'a str,
}

impl GuardedClient {
    /// Writes and logs an Event on an object, unless it was written before. It fails only where
    /// another attempt may fare better.
    pub async fn event(&self, object: &Owner, what: EventSpec<'_>) -> Result<(), Error> {
        let Owner { target: on, uid } = object;
        let EventSpec { warning, reason, note, occasion } = what;
        let id = hex::encode(&Sha256::digest(format!("{uid}/{reason}/{occasion}"))[..10]);
        let stem =
            on.name[..on.name.floor_char_boundary(LONGEST_STEM)].trim_end_matches(['.', '-']);
        // Kubernetes keeps the Events of cluster-scoped objects there.
        let namespace = on.namespace.as_deref().unwrap_or("default");
        let mut subject = DynamicObject::new(&on.name, &on.resource);
        subject.metadata.namespace = on.namespace.clone();
        subject.metadata.uid = Some(uid.into());
        let event = json!(Event {
            type_: Some(if warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            action: Some(reason.into()),
            note: Some(note[..note.floor_char_boundary(LONGEST_NOTE)].into()),
            regarding: Some(subject.object_ref(&on.resource)),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some("fleetwright.dev/operator".into()),
            reporting_instance: Some("fleetwright".into()),
            ..Default::default()
        });
        let target = ObjectKey::of::<Event>(namespace, &format!("{stem}.{id}"));
        match self.create(&target, event).await {
            Ok(_) if warning => tracing::warn!(reason, "{note}"),
            Ok(_) => tracing::info!(reason, "{note}"),
            Err(Error { failure: Failure::Stale, .. }) => {}
            Err(error) => {
                tracing::warn!(reason, "{note} ({error})");
                if matches!(error.failure, Failure::Unavailable(_)) {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}
