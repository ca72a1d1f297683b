//! Dry runs of one Fleet and of what the operator's renderer makes of it.

use fleetwright_api_types::{Fleet, FleetSpec, RolloutStrategy, WindowState};
use fleetwright_client::GuardedClient;
use fleetwright_fleet_controller::survey;
use fleetwright_fleet_lifecycle::{
    adopt::{self, Adoption},
    render::{Companion, Renderer, RestartMarks},
};
use fleetwright_ownership::{
    Error, Failure, Footprint, Manifest, ObjectKey, Precondition, Standing,
};
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{DynamicObject, ObjectMeta},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    buckets::{self, Buckets},
    diff, members,
    report::{FleetPlan, Replicas},
    warnings::Warning,
};
use crate::fleets::Pause;

pub(super) struct Previewer<'a> {
    /// One that makes dry runs only.
    pub(super) writer: GuardedClient,
    pub(super) operator_namespace: &'a str,
    pub(super) buckets: Buckets,
}

/// Why a preview ends early.
enum Halt {
    /// The API server or the operator would refuse the Fleet.
    Refused(String),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error.failure {
            Failure::Invalid(_) | Failure::Refused(_) | Failure::NotOurs(_) | Failure::Leaving => {
                Self::Refused(error.to_string())
            }
            _ => Self::Failed(error),
        }
    }
}

impl Previewer<'_> {
    pub(super) async fn stored(&mut self, fleet: DynamicObject) -> Result<FleetPlan, Error> {
        let mut plan = blank(&fleet);
        let outcome = self.render(json!(fleet), &mut plan).await;
        conclude(plan, outcome)
    }

    pub(super) async fn manifest(&mut self, fleet: DynamicObject) -> Result<FleetPlan, Error> {
        let mut plan = blank(&fleet);
        let outcome = async {
            let admitted = self.admit(json!(fleet), &mut plan).await?;
            self.render(admitted, &mut plan).await
        };
        let outcome = outcome.await;
        conclude(plan, outcome)
    }

    /// The Fleet as it would be stored. The manifest gives the whole spec, but for `replicas`,
    /// which an autoscaler may own.
    async fn admit(&self, manifest: Value, plan: &mut FleetPlan) -> Result<Value, Halt> {
        let target = ObjectKey::of::<Fleet>(&plan.namespace, &plan.name);
        let set = |key: &str| manifest["metadata"].get(key).cloned().unwrap_or(json!({}));
        let metadata = json!({"labels": set("labels"), "annotations": set("annotations")});
        let live = self.writer.get::<Value>(&target).await?;
        let old = live.as_ref().and_then(|live| FleetSpec::deserialize(&live["spec"]).ok());
        let admitted = match live {
            None => {
                plan.add("create", &target, Vec::new());
                self.writer
                    .create(&target, json!({"metadata": metadata, "spec": manifest["spec"]}))
                    .await?
            }
            Some(live) => {
                let mut spec = diff::merge_patch(&live["spec"], &manifest["spec"]);
                if let Some(fields) = spec.as_object_mut() {
                    fields.retain(|key, value| key != "replicas" || !value.is_null());
                }
                let patch = json!({"metadata": metadata, "spec": spec});
                let admitted = self.writer.patch(&target, same_object(&live), patch).await?;
                note_update(plan, &target, &live, &admitted);
                admitted
            }
        };
        if let Ok(new) = FleetSpec::deserialize(&admitted["spec"]) {
            plan.warnings = Warning::of_specs(old.as_ref(), &new);
        }
        match diff::dropped("spec", &manifest["spec"], &admitted["spec"]) {
            Some(path) => {
                Err(Halt::Refused(format!("{path} is unknown to the cluster; check its spelling")))
            }
            None => Ok(admitted),
        }
    }

    async fn render(&mut self, stored: Value, plan: &mut FleetPlan) -> Result<(), Halt> {
        let fleet = valid(&stored)?;
        let conflict = self.buckets.conflict(&self.writer, &fleet).await?;
        if let Some(why) =
            conflict.or_else(|| buckets::reported_conflict(&fleet, &stored["status"]))
        {
            return Err(Halt::Refused(why));
        }
        let renderer = Renderer::new(&fleet);
        let bare = renderer.workload(&RestartMarks::default());
        let live = self.writer.get::<Value>(bare.target()).await?;
        let standing = bare.standing(live.as_ref().map(footprint).as_ref());
        let template = if fleet.spec.adopt && matches!(standing, Standing::Foreign(_)) {
            self.take_over(&fleet, bare.target(), plan).await?
        } else {
            let template =
                self.workload(&renderer, live.as_ref(), fleet.spec.replicas, plan).await?;
            for companion in renderer.companions(self.operator_namespace) {
                self.companion(&companion, &fleet, plan).await?;
            }
            template
        };
        let (from, to) =
            (live.as_ref().and_then(|it| it["spec"]["replicas"].as_i64()), fleet.spec.replicas);
        plan.replicas =
            Some(Replicas { from: from.unwrap_or(0), to: to.into() }).filter(|it| it.from != it.to);
        plan.warnings.extend(Warning::of_scaling(from.unwrap_or(0), to.into()));
        plan.strategy = fleet.spec.strategy();
        if let Some(live) = &live {
            plan.restarts = members::restarted(&self.writer, live, &template, to).await?;
            if buckets::moves(&live["spec"]["template"], &template, &plan.namespace) {
                plan.strategy = RolloutStrategy::FullStop;
                plan.warnings.push(Warning::of_moved_bucket());
            }
        }
        note_holds(plan, &fleet, &stored);
        Ok(())
    }

    /// Returns the Pod template that the workload would have.
    async fn workload(
        &self,
        renderer: &Renderer<'_>,
        live: Option<&Value>,
        replicas: i32,
        plan: &mut FleetPlan,
    ) -> Result<Value, Error> {
        let marks = live.and_then(|it| it.pointer("/spec/template/metadata/annotations").cloned());
        let marks = RestartMarks::of(
            &marks.and_then(|it| serde_json::from_value(it).ok()).unwrap_or_default(),
        );
        let mut steered = renderer.steered(replicas, live);
        // The count is the operator's to steer, and no change of the workload's.
        if let Some(count) = live.and_then(|live| live["spec"].get("replicas")) {
            steered["spec"]["replicas"] = count.clone();
        }
        let manifest = renderer.workload(&marks).with_unwatched(steered);
        Ok(self.apply(&manifest, live, plan).await?["spec"]["template"].take())
    }

    async fn companion(
        &self,
        companion: &Companion,
        fleet: &Fleet,
        plan: &mut FleetPlan,
    ) -> Result<(), Error> {
        let live = self.writer.get::<Value>(companion.target()).await?;
        match companion {
            Companion::Wanted(manifest) => drop(self.apply(manifest, live.as_ref(), plan).await?),
            Companion::Unwanted(target) => {
                if live.is_some_and(|live| {
                    footprint(&live).is_controlled_by(Renderer::new(fleet).owner())
                }) {
                    plan.add("delete", target, Vec::new());
                }
            }
        }
        Ok(())
    }

    async fn apply(
        &self,
        manifest: &Manifest,
        live: Option<&Value>,
        plan: &mut FleetPlan,
    ) -> Result<Value, Error> {
        let (target, seen) = (manifest.target(), live.map(footprint));
        let result = match (live, manifest.standing(seen.as_ref())) {
            (Some(live), Standing::Settled) => return Ok(live.clone()),
            // Its status may move meanwhile, which spoils no dry run.
            (Some(live), Standing::Outdated) => {
                let guard = Some(same_object(live));
                let mut result = self.writer.apply_unowned(target, guard, manifest.body()).await?;
                // The pace is the operator's too. Sent as read, it could clash with a newer one.
                if let Some(pace) = live["spec"].get("updateStrategy") {
                    result["spec"]["updateStrategy"] = pace.clone();
                }
                result
            }
            _ => self.writer.apply(manifest, seen.as_ref()).await?,
        };
        match live {
            Some(live) => note_update(plan, target, live, &result),
            None => plan.add("create", target, Vec::new()),
        }
        Ok(result)
    }

    /// Returns the rendered Pod template. No member runs it yet, since it has the fleet's label.
    async fn take_over(
        &self,
        fleet: &Fleet,
        target: &ObjectKey,
        plan: &mut FleetPlan,
    ) -> Result<Value, Halt> {
        let found = survey(&self.writer, target).await?.unwrap_or_default();
        if let Adoption::Refused(refusals) = adopt::judge(fleet, &found, self.operator_namespace) {
            let causes: Vec<_> = refusals.into_iter().map(|refusal| refusal.message).collect();
            return Err(Halt::Refused(causes.join(" ")));
        }
        plan.add("adopt", target, Vec::new());
        Ok(Renderer::new(fleet).workload(&RestartMarks::default()).body()["spec"]["template"]
            .take())
    }
}

fn blank(fleet: &DynamicObject) -> FleetPlan {
    FleetPlan {
        namespace: fleet.namespace().unwrap_or_default(),
        name: fleet.name_any(),
        ..FleetPlan::default()
    }
}

fn conclude(plan: FleetPlan, outcome: Result<(), Halt>) -> Result<FleetPlan, Error> {
    let refused = match outcome {
        Ok(()) => return Ok(plan),
        Err(Halt::Refused(why)) => Some(why),
        Err(Halt::Failed(error)) => return Err(error),
    };
    Ok(FleetPlan { namespace: plan.namespace, name: plan.name, refused, ..FleetPlan::default() })
}

fn valid(stored: &Value) -> Result<Fleet, Halt> {
    let without_status = json!({"metadata": stored["metadata"], "spec": stored["spec"]});
    let fleet = Fleet::deserialize(without_status)
        .map_err(|error| Halt::Refused(format!("spec: {error}")))?;
    fleet.spec.validate().map_err(|invalid| Halt::Refused(invalid.to_string()))?;
    Ok(fleet)
}

fn note_update(plan: &mut FleetPlan, target: &ObjectKey, live: &Value, result: &Value) {
    let paths = diff::differences("spec", &live["spec"], &result["spec"]);
    if !paths.is_empty() {
        plan.add("update", target, paths);
    }
}

/// A window holds back only the start of a rollout.
fn note_holds(plan: &mut FleetPlan, fleet: &Fleet, stored: &Value) {
    plan.paused = DynamicObject::deserialize(stored)
        .map(|it| Pause::of(&it))
        .is_ok_and(|it| it.annotation || it.field);
    let would_start = !plan.restarts.is_empty() && stored["status"]["rollout"].is_null();
    if let (true, Ok(WindowState::OpensAt(at))) =
        (would_start, fleet.spec.window_at(Timestamp::now()))
    {
        plan.window_opens = Some(at);
    }
}

fn footprint(live: &Value) -> Footprint {
    Footprint::of(&ObjectMeta::deserialize(&live["metadata"]).unwrap_or_default())
}

fn same_object(live: &Value) -> Precondition<'_> {
    Precondition::same_object(live["metadata"]["uid"].as_str().unwrap_or_default())
}
