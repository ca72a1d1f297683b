//! Takes one of the planners' steps.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use fleetwright_api_types::keys::{MEMBERSHIP, REPLACE_REQUESTED, REPLACING, RETAINED_FROM};
use fleetwright_client::Removal;
use fleetwright_fleet_lifecycle::render::update_strategy;
use fleetwright_fleet_planner::{FleetPlan, view::intent_text, volumes};
use fleetwright_fleet_state::{Cause, Claim, Object, Replacement, Step, UpdateStrategy};
use fleetwright_ownership::{Error, Failure, ObjectKey, Precondition};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

use super::Actor;

impl Actor<'_> {
    /// `past_gate`: the gate is closed, and `proceedAfter` has run out.
    pub(super) async fn take(
        &self,
        step: &Step,
        plan: &FleetPlan,
        past_gate: bool,
    ) -> Result<(), Error> {
        match step {
            Step::ApplyWorkload => self.apply_workload(self.observed.replicas(), plan).await,
            Step::SetUpdateStrategy(it) => self.steer("updateStrategy", update_strategy(*it)).await,
            Step::Suspend(paused) => self.steer("paused", json!(paused)).await,
            Step::ScaleOut(replicas) => self.steer("replicas", json!(replicas)).await,
            Step::ScaleIn(replicas) => self.scale_in(**replicas, past_gate).await,
            Step::Restart { pod, evict, then } => self.restart(pod, *evict, *then, past_gate).await,
            Step::RestartToResize(pod) => {
                self.stop(pod, true).await?;
                self.announce_restart(pod, "so that its file system grows", past_gate).await;
                Ok(())
            }
            Step::RestartToAddDisks { pod, evict } => {
                self.stop(pod, *evict).await?;
                self.announce_restart(pod, "to get a further disk", past_gate).await;
                Ok(())
            }
            Step::Reschedule(pod) => {
                self.stop(pod, false).await?;
                let note =
                    format!("Deleted {}, whose node does not report. Its disk is kept.", pod.name);
                self.warn("MemberRescheduled", &note, &pod.uid).await;
                Ok(())
            }
            Step::ForceDelete(pod) => self.force_delete(pod).await,
            Step::MarkClaim { claim, retain_volume } => self.mark(claim, *retain_volume).await,
            Step::UnmarkClaim(claim) => self.annotate_claim(claim, REPLACING, None).await,
            Step::RefuseRequest(claim, why) => {
                self.warn("ReplacementRefused", &why.message(&self.fleet.key.name), &claim.version)
                    .await;
                self.annotate_claim(claim, REPLACE_REQUESTED, None).await
            }
            Step::RemovePod { pod, evict } => self.stop(pod, *evict).await,
            Step::DeleteClaim(claim) => {
                self.delete::<PersistentVolumeClaim>(claim, Removal::Graceful).await
            }
            Step::BeginReplacement(replacement) => self.pass_limiter(replacement),
            Step::CommitReplacement(replacement) => {
                self.announce(replacement).await;
                Ok(())
            }
            Step::RunHook(run) => self.run_hook(run, plan).await,
            Step::FinishHook(run, _) => {
                self.announce_hook(run).await;
                Ok(())
            }
            Step::NoteMembership(claim, membership) => {
                self.annotate_claim(claim, MEMBERSHIP, membership.map(|it| it.word().into())).await
            }
            Step::DeleteLeftClaim(claim) => {
                let note = format!(
                    "Deleted claim {}, whose member has left the service, so that a new member gets \
                     an empty disk. `fleetwright volumes list` shows whether its volume is kept.",
                    claim.name
                );
                self.delete::<PersistentVolumeClaim>(claim, Removal::Graceful).await?;
                self.inform("OldDiskRemoved", &note, &claim.uid).await;
                Ok(())
            }
            Step::ClearSwitchoverRequest(pod) => self.clear_switchover_request(pod).await,
            Step::BeginRollout(_)
            | Step::EndRollout
            | Step::EndReplacement(_)
            | Step::RecordJoined(_)
            | Step::BeginHook(_)
            | Step::CallOffHook => Ok(()),
        }
    }

    /// Sets one field of the workload, unless its spec has changed since it was read.
    async fn steer(&self, field: &str, value: Value) -> Result<(), Error> {
        let Some(live) = &self.observed.workload else { return Ok(()) };
        let (target, uid) = (self.fleet.workload(), &live.footprint.uid);
        self.client.set_spec_field(&target, uid, live.generation, field, &value).await?;
        tracing::info!("set {field} of {target} to {value}");
        Ok(())
    }

    async fn scale_in(&self, replicas: i32, past_gate: bool) -> Result<(), Error> {
        self.steer("replicas", json!(replicas)).await?;
        // Only a full stop goes on past a closed gate.
        self.warn_past_gate(past_gate && replicas == 0, "every member", &self.fleet.version).await;
        Ok(())
    }

    /// The update strategy follows at once, since a Pod made before that gets the old revision.
    async fn restart(
        &self,
        pod: &Object,
        evict: bool,
        then: Option<UpdateStrategy>,
        past_gate: bool,
    ) -> Result<(), Error> {
        self.stop(pod, evict).await?;
        if let Some(strategy) = then {
            self.steer("updateStrategy", update_strategy(strategy)).await?;
        }
        self.announce_restart(pod, "on the new revision", past_gate).await;
        Ok(())
    }

    async fn announce_restart(&self, pod: &Object, why: &str, past_gate: bool) {
        let note = format!("Restarted {} {why}, on its own disk.", pod.name);
        self.inform("MemberRestarted", &note, &pod.uid).await;
        self.warn_past_gate(past_gate, &pod.name, &pod.uid).await;
    }

    async fn warn_past_gate(&self, past_gate: bool, stopped: &str, occasion: &str) {
        if past_gate {
            let note = format!("Stopped {stopped} with the gate closed: proceedAfter has passed.");
            self.warn("GateBypassed", &note, occasion).await;
        }
    }

    async fn stop(&self, pod: &Object, evict: bool) -> Result<(), Error> {
        if !evict {
            return self.delete::<Pod>(pod, Removal::Graceful).await;
        }
        self.client.evict(&self.fleet.child::<Pod>(&pod.name), &pod.uid).await?;
        tracing::info!("evicted Pod {}", pod.name);
        Ok(())
    }

    async fn force_delete(&self, pod: &Object) -> Result<(), Error> {
        self.delete::<Pod>(pod, Removal::Forced).await?;
        let note = format!(
            "Force-deleted {}, whose node did not confirm that it stopped. Its disk is kept. If \
             the node is only cut off, the old process may still be running.",
            pod.name
        );
        self.warn("MemberForceDeleted", &note, &pod.uid).await;
        Ok(())
    }

    async fn delete<K>(&self, object: &Object, removal: Removal) -> Result<(), Error>
    where
        K: kube::Resource<DynamicType = ()>,
    {
        let target = self.fleet.child::<K>(&object.name);
        self.client.delete(&target, unchanged(object), removal).await?;
        tracing::info!(uid = object.uid, "deleted {target}");
        Ok(())
    }

    /// Another fleet may have taken the last place since this one was planned.
    fn pass_limiter(&self, replacement: &Replacement) -> Result<(), Error> {
        let has_place =
            self.fleet.status.replacements.iter().any(|it| it.ordinal == replacement.ordinal);
        match has_place || self.context.limiter.admit(&self.fleet.key) {
            true => Ok(()),
            false => Err(Error::new("replace", "a disk", Failure::Stale)),
        }
    }

    async fn mark(&self, claim: &Claim, retain_volume: bool) -> Result<(), Error> {
        if let Some(volume) = claim.volume.as_ref().filter(|_| retain_volume) {
            self.note_origin(volume, &claim.object).await?;
        }
        let intent = intent_text(&claim.object.uid, Timestamp::now(), retain_volume);
        self.annotate_claim(&claim.object, REPLACING, Some(intent)).await
    }

    async fn note_origin(&self, volume: &str, claim: &Object) -> Result<(), Error> {
        let origin = format!("{}/{}", self.fleet.key.namespace, claim.name);
        let patch = json!({"metadata": {"annotations": {RETAINED_FROM: origin}}});
        // A Lost claim can name a volume that is now another claim's.
        let if_ours =
            |live: &Value| (live["spec"]["claimRef"]["uid"] == claim.uid).then(|| patch.clone());
        self.client.update(&ObjectKey::global::<PersistentVolume>(volume), if_ours).await.map(drop)
    }

    async fn annotate_claim(
        &self,
        claim: &Object,
        key: &str,
        value: Option<String>,
    ) -> Result<(), Error> {
        let target = self.fleet.child::<PersistentVolumeClaim>(&claim.name);
        let patch = json!({"metadata": {"annotations": {key: value}}});
        self.client.patch(&target, unchanged(claim), patch).await.map(drop)
    }

    async fn announce(&self, replacement: &Replacement) {
        let why = match replacement.cause {
            Cause::Down => "it stayed down for the replacement delay",
            Cause::Lost => "its claim was Lost",
            Cause::Requested | Cause::Forced => "a person asked for it",
        };
        let keep_for = volumes::keep_for(self.fleet, &self.context.config);
        let kept = match keep_for > Default::default() {
            true => format!(
                "Any that still exists is kept for {keep_for}, and `fleetwright volumes recover` brings it back"
            ),
            false => "Each follows its reclaim policy".into(),
        };
        let disks = replacement.disks.iter().map(|disk| {
            format!("{} of claim {}", disk.volume.as_deref().unwrap_or("(none)"), disk.claim)
        });
        let note = format!(
            "Replacing the disk of {}-{}, because {why}. Old volume: {}. {kept}.",
            self.fleet.key.name,
            replacement.ordinal,
            disks.collect::<Vec<_>>().join(", "),
        );
        let occasion: String = replacement.disks.iter().map(|disk| &*disk.uid).collect();
        self.insist("MemberReplaced", &note, &occasion).await;
    }
}

fn unchanged(object: &Object) -> Precondition<'_> {
    Precondition::unchanged(&object.uid, &object.version)
}
