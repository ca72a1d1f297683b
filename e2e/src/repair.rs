//! Bringing a member's healing on, and waiting for what comes of it.

use anyhow::{Context, Result, ensure};
use fleetwright_api_types::keys::REPLACING;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::json;

use crate::{Disk, Fleet, Manifest, Status};

impl Manifest<'_> {
    /// Gives each member a second disk, named `log`.
    pub fn with_two_disks(self) -> Self {
        let disk = |name| json!({"name": name, "mountPath": format!("/{name}"), "size": "1Gi"});
        self.with(json!({"disks": [disk("data"), disk("log")]}))
    }

    /// Keeps each of its Pods from the scheduler until [`Fleet::admit`].
    pub fn with_scheduling_gate(self) -> Self {
        self.with_pod(json!({"schedulingGates": [{"name": "example.com/approval"}]}))
    }
}

impl Status {
    /// Whether a replacement is on record.
    pub fn is_replacing(&self) -> bool {
        !self.json["replacements"].is_null()
    }
}

impl Fleet<'_> {
    /// Cuts the replacement delay to a second.
    pub async fn hasten(&self) -> Result<()> {
        self.patch(json!({"healing": {"replacementDelay": "1s"}})).await
    }

    /// Undoes [`Self::hasten`], so that a slow start on a busy machine costs no disk.
    pub async fn relax(&self) -> Result<()> {
        self.patch(json!({"healing": {"replacementDelay": null}})).await
    }

    /// Changes the size of the first disk.
    pub async fn set_size(&self, size: &str) -> Result<()> {
        let mut disks = self.get().await?.data["spec"]["disks"].take();
        disks[0]["size"] = json!(size);
        self.patch(json!({"disks": disks})).await
    }

    /// Waits for a member's Pod, and lifts its scheduling gates.
    pub async fn admit(&self, ordinal: usize) -> Result<()> {
        let pod = self.pod_that(ordinal, "exists", |_| true).await?;
        let lifted = json!({"spec": {"schedulingGates": null}});
        self.t.patch::<Pod>(&pod.name_any(), lifted).await.map(drop)
    }

    /// Waits until the status gives this reason for a member.
    pub async fn member_waits(&self, ordinal: usize, reason: &str) -> Result<Status> {
        let name = self.member(ordinal);
        let is_so = |status: &Status| status.member(&name)["reason"] == reason;
        self.until(&format!("to say {reason} of {name}"), is_so).await
    }

    /// Waits until a member's replacement is announced, and returns its time.
    pub async fn replacement_time(&self, ordinal: usize) -> Result<Timestamp> {
        let status = self.member_waits(ordinal, "ReplacementScheduled").await?;
        let time = status.member(&self.member(ordinal))["actAt"].as_str();
        Ok(time.context("the status gives no time")?.parse()?)
    }

    /// Waits until a member's healing is blocked for this reason, checks that no claim has been
    /// deleted since the mark, and returns the member's message.
    pub async fn blocked(&self, ordinal: usize, reason: &str) -> Result<String> {
        let name = self.member(ordinal);
        let is_so = |status: &Status| {
            status.reason_of("Stalled") == "HealingBlocked"
                && status.member(&name)["reason"] == reason
        };
        let status = self.until(&format!("to leave {name} alone for {reason}"), is_so).await?;
        self.check_disks_kept().await?;
        Ok(status.member(&name)["message"].as_str().unwrap_or_default().to_owned())
    }

    /// Fails if one of its claims has been deleted since the mark.
    pub async fn check_disks_kept(&self) -> Result<()> {
        let deleted = self.history().await?.deleted_claims();
        ensure!(deleted.is_empty(), "{deleted:?} should have been kept");
        Ok(())
    }

    /// Waits until each of a member's claims has been made anew since the mark.
    pub async fn gets_new_claims(&self, ordinal: usize) -> Result<()> {
        let claims = self.claims_of(ordinal).await?;
        let check = async || {
            let made = self.t.recorder.history().created_claims();
            ensure!(claims.iter().all(|claim| made.contains(claim)), "only {made:?} are new");
            Ok(())
        };
        self.t.eventually(&format!("new claims for {}", self.member(ordinal)), check).await
    }

    /// Waits until a member is Ready on new disks. Since the mark, each of its claims must have
    /// been deleted once, and no other.
    pub async fn replaced(&self, ordinal: usize) -> Result<()> {
        self.gets_new_claims(ordinal).await?;
        let name = self.member(ordinal);
        let done = |it: &Status| !it.is_replacing() && it.member(&name)["state"] == "Ready";
        self.until(&format!("to finish replacing {name}"), done).await?;
        let mut deleted = self.history().await?.deleted_claims();
        deleted.sort();
        ensure!(deleted == self.claims_of(ordinal).await?, "{deleted:?} were deleted");
        Ok(())
    }

    /// Waits until no replacement is on record and no claim is marked, with every disk kept.
    pub async fn called_off(&self) -> Result<()> {
        let check = async || {
            ensure!(!self.status().await?.is_replacing(), "it is still on record");
            let claims = self.t.api::<PersistentVolumeClaim>().list(&Default::default()).await?;
            let marked = claims.iter().any(|claim| claim.annotations().contains_key(REPLACING));
            ensure!(!marked, "a claim is still marked");
            Ok(())
        };
        self.t.eventually("the replacement to be called off", check).await?;
        self.check_disks_kept().await
    }

    /// Waits for the warning that names a replaced disk's volume, and returns its note.
    pub async fn announced(&self, old: &Disk) -> Result<String> {
        self.warning("MemberReplaced", &old.volume).await
    }

    /// Waits for a warning Event with this reason and these words, and returns its note.
    pub async fn warning(&self, reason: &str, words: &str) -> Result<String> {
        let check = async || {
            let events = self.events(reason).await?.into_iter();
            let warnings = events.filter(|event| event.type_.as_deref() == Some("Warning"));
            let mut notes = warnings.filter_map(|event| event.note);
            notes.find(|note| note.contains(words)).context("there is none")
        };
        self.t.eventually(&format!("a warning {reason} with {words:?}"), check).await
    }

    async fn claims_of(&self, ordinal: usize) -> Result<Vec<String>> {
        let disks = self.get().await?.data["spec"]["disks"].take();
        let names = disks.as_array().into_iter().flatten().filter_map(|it| it["name"].as_str());
        let mut claims: Vec<_> = names.map(|it| format!("{it}-{}", self.member(ordinal))).collect();
        claims.sort();
        Ok(claims)
    }
}
