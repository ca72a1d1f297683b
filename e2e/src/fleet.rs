//! A Fleet in the cluster: changing it, and waiting for what its status says.

use std::fmt;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::events::v1::Event;
use kube::api::{ApiResource, DynamicObject, Patch};
use kube::{Api, Client};
use serde_json::{Value, json};

use crate::{History, TestContext};

/// Untyped, so that tests see a Fleet as any other client does, and can store a broken one.
pub(crate) fn fleets(client: &Client, namespace: &str) -> Api<DynamicObject> {
    let resource = ApiResource::erase::<fleetwright_api_types::Fleet>(&());
    Api::namespaced_with(client.clone(), namespace, &resource)
}

/// A handle on a Fleet of the test's namespace.
#[derive(Clone)]
pub struct Fleet<'t> {
    pub name: String,
    pub(crate) t: &'t TestContext,
}

impl TestContext {
    /// A handle on the Fleet of this name, which need not exist yet.
    pub fn fleet(&self, name: &str) -> Fleet<'_> {
        Fleet { name: name.to_owned(), t: self }
    }
}

impl Fleet<'_> {
    pub fn api(&self) -> Api<DynamicObject> {
        fleets(&self.t.client, &self.t.namespace)
    }

    pub async fn get(&self) -> Result<DynamicObject> {
        Ok(self.api().get(&self.name).await?)
    }

    /// Merges a patch into the spec: lists are replaced, and `null` removes a field.
    pub async fn patch(&self, spec: Value) -> Result<()> {
        self.patch_object(json!({"spec": spec})).await
    }

    /// Merges a patch into the whole object.
    pub async fn patch_object(&self, patch: Value) -> Result<()> {
        self.api().patch(&self.name, &Default::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    /// Changes the image of the first container.
    pub async fn set_image(&self, image: &str) -> Result<()> {
        let mut containers =
            self.get().await?.data["spec"]["template"]["spec"]["containers"].take();
        containers[0]["image"] = json!(image);
        self.patch(json!({"template": {"spec": {"containers": containers}}})).await
    }

    pub async fn scale(&self, replicas: usize) -> Result<()> {
        self.patch(json!({"replicas": replicas})).await
    }

    pub async fn set_paused(&self, paused: bool) -> Result<()> {
        self.patch(json!({"maintenance": {"paused": paused}})).await
    }

    /// Deletes it as kubectl does. Its children go later.
    pub async fn delete(&self) -> Result<()> {
        self.api().delete(&self.name, &Default::default()).await?;
        Ok(())
    }

    pub async fn status(&self) -> Result<Status> {
        Ok(Status::of(&self.get().await?))
    }

    /// Waits for a status that is about the present spec and meets a condition.
    pub async fn until(&self, what: &str, condition: impl Fn(&Status) -> bool) -> Result<Status> {
        // Fleets are costly to serve, so after one read the watch takes over.
        let seen = self.api().get_opt(&self.name).await?;
        let check = async || {
            let fleet = self.t.recorder.fleet(&self.name, seen.as_ref());
            let status = Status::of(&*fleet.context("the watch has no such Fleet")?);
            ensure!(status.is_current() && condition(&status), "it {status}");
            Ok(status)
        };
        self.t.eventually(&format!("{} {what}", self.name), check).await
    }

    /// Waits until it is Ready.
    pub async fn ready(&self) -> Result<Status> {
        self.until("to be Ready", |status| status.is("Ready")).await
    }

    /// Waits until it reports so many Ready members.
    pub async fn counts_ready(&self, count: usize) -> Result<Status> {
        let what = format!("to count {count} Ready members");
        self.until(&what, |status| {
            status.json["readyReplicas"].as_u64().unwrap_or(0) == count as u64
        })
        .await
    }

    /// Waits until it is `Stalled` for this reason, and returns the message.
    pub async fn stalled(&self, reason: &str) -> Result<String> {
        let is_so = |status: &Status| status.is("Stalled") && status.reason_of("Stalled") == reason;
        let status = self.until(&format!("to be stalled by {reason}"), is_so).await?;
        Ok(status.message_of("Stalled").to_owned())
    }

    /// Waits until `Ready` gives this reason, and returns the message.
    pub async fn reason(&self, reason: &str) -> Result<String> {
        let is_so = |status: &Status| status.reason_of("Ready") == reason;
        Ok(self.until(&format!("to say {reason}"), is_so).await?.message_of("Ready").to_owned())
    }

    /// Waits until the operator has had a turn that began after this call. That it did nothing
    /// in that turn is how a test shows, without sleeping, that it chooses to do nothing.
    pub async fn reconciled(&self) -> Result<Status> {
        // Another spelling of the same duration raises the generation, and changes nothing else.
        let spec = self.get().await?.data["spec"].take();
        let old = spec["rollout"]["minReady"].as_str().unwrap_or("0s");
        let new = old.strip_prefix("0h").map_or_else(|| format!("0h{old}"), str::to_owned);
        self.patch(json!({"rollout": {"minReady": new}})).await?;
        self.until("to be reconciled", |_| true).await
    }

    /// Its Events with this reason so far.
    pub async fn events(&self, reason: &str) -> Result<Vec<Event>> {
        let mut events = self.t.api::<Event>().list(&Default::default()).await?.items;
        events.retain(|event| {
            let subject = event.regarding.clone().unwrap_or_default();
            event.reason.as_deref() == Some(reason)
                && subject.kind.as_deref() == Some("Fleet")
                && subject.name.as_ref() == Some(&self.name)
        });
        Ok(events)
    }

    /// Waits for an Event with this reason, and returns its note.
    pub async fn event(&self, reason: &str) -> Result<String> {
        let check = async || self.events(reason).await?.pop().context("there is none");
        let event = self.t.eventually(&format!("the Event {reason}"), check).await?;
        Ok(event.note.unwrap_or_default())
    }

    /// What has happened to it, its Pods and its claims since the last mark.
    pub async fn history(&self) -> Result<History> {
        Ok(self.t.history().await?.of(&self.name))
    }
}

/// A Fleet's status at one moment.
#[derive(Clone, Debug)]
pub struct Status {
    pub json: Value,
    generation: Option<i64>,
}

impl Status {
    pub(crate) fn of(fleet: &DynamicObject) -> Self {
        Self { json: fleet.data["status"].clone(), generation: fleet.metadata.generation }
    }

    /// Whether it is about the spec that the Fleet then had.
    pub fn is_current(&self) -> bool {
        self.json["observedGeneration"].as_i64() == self.generation
    }

    /// Whether the condition of this type is true.
    pub fn is(&self, condition: &str) -> bool {
        self.condition(condition)["status"] == "True"
    }

    pub fn reason_of(&self, condition: &str) -> &str {
        self.condition(condition)["reason"].as_str().unwrap_or_default()
    }

    pub fn message_of(&self, condition: &str) -> &str {
        self.condition(condition)["message"].as_str().unwrap_or_default()
    }

    /// The condition of this type, or `null`.
    pub fn condition(&self, kind: &str) -> &Value {
        self.find("conditions", "type", kind)
    }

    /// The entry of the member with this Pod name, or `null`.
    pub fn member(&self, name: &str) -> &Value {
        self.find("members", "name", name)
    }

    fn find(&self, list: &str, key: &str, value: &str) -> &Value {
        let mut entries = self.json[list].as_array().into_iter().flatten();
        entries.find(|entry| entry[key] == value).unwrap_or(&Value::Null)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_current() {
            return write!(out, "has no status for generation {}", self.generation.unwrap_or(0));
        }
        write!(out, "says {}: {}", self.reason_of("Ready"), self.message_of("Ready"))
    }
}
