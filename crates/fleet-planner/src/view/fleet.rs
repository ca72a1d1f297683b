//! A stored Fleet, read so that a bad spec spoils neither its status nor other fleets.

use std::collections::BTreeSet;

use fleetwright_api_types::{
    BucketLocation, DeletionPolicy, Disk, Duration, Fleet, FleetRef, FleetSpec, FleetStatus,
    Layout,
    keys::{APPROVED_ROLLOUT, PAUSED, RESTARTED_AT, SUPERSEDED_OPERATION},
};
use fleetwright_fleet_lifecycle::render::needs_config_map;
use fleetwright_fleet_state::Ordinal;
use fleetwright_ownership::{MANAGER, ObjectKey, Owner, Precondition};
use jiff::Timestamp;
use k8s_openapi::{
    api::apps::v1::{Deployment, StatefulSet},
    apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry,
};
use kube::{
    Resource,
    api::{DynamicObject, ObjectMeta},
};
use serde_json::Value;

use super::meta::{instant, object};

#[derive(Debug)]
pub struct FleetView {
    pub key: FleetRef,
    pub owner: Owner,
    pub version: String,
    pub generation: i64,
    pub created: Timestamp,
    pub deleting: bool,
    /// The spec without its Pod template, or why it cannot be acted on.
    pub spec: Result<FleetSpec, String>,
    /// As text, since parsed JSON takes many times the memory.
    template: Box<str>,
    /// The names of the template's containers, the service's first.
    pub containers: Box<[String]>,
    /// The service's container has one. A sidecar's says nothing of the data.
    pub has_readiness_probe: bool,
    /// It has `peers`, or its template names FLEET_PEERS or FLEET_STATE.
    pub asks_for_peers: bool,
    /// The place that its members' variables name. The template can override that of the spec.
    pub members_bucket: Option<Box<BucketLocation>>,
    /// Those that rendering, adoption and rolling read.
    annotations: Vec<(String, String)>,
    pub status: FleetStatus,
    /// The types of the conditions that we wrote, in this release or another.
    pub own_conditions: Vec<String>,
    /// These four are read even from a spec that is otherwise unusable.
    pub replicas: i32,
    pub deletion_policy: DeletionPolicy,
    pub paused: bool,
    pub keep_volumes_for: Option<Duration>,
}

impl FleetView {
    pub fn of(mut stored: DynamicObject) -> Self {
        let meta = stored.metadata;
        let mut take = |key| stored.data.get_mut(key).map(Value::take).unwrap_or_default();
        let (spec, status) = (take("spec"), take("status"));
        let identity = object(&meta);
        let key =
            FleetRef { namespace: meta.namespace.clone().unwrap_or_default(), name: identity.name };
        let annotated = meta.annotations.as_ref().and_then(|all| all.get(PAUSED));
        let is_read =
            |key: &str| [APPROVED_ROLLOUT, RESTARTED_AT, SUPERSEDED_OPERATION].contains(&key);
        let annotations = meta.annotations.iter().flatten().filter(|(key, _)| is_read(key));
        let mut parsed = parse(&spec);
        let containers = parsed.as_ref().map(containers).unwrap_or_default();
        let has_readiness_probe =
            containers.first().is_some_and(|it| it["readinessProbe"].is_object());
        let containers =
            containers.iter().filter_map(|it| it["name"].as_str().map(Into::into)).collect();
        let members_bucket =
            parsed.as_ref().ok().and_then(|it| members_bucket(it, &key.namespace)).map(Box::new);
        let asks_for_peers = parsed.as_ref().is_ok_and(needs_config_map);
        let template = parsed.as_mut().map(|it| it.template.0.take()).unwrap_or_default();
        let mut status: FleetStatus = serde_json::from_value(status).unwrap_or_default();
        status.members.shrink_to_fit();
        status.conditions.shrink_to_fit();
        Self {
            owner: Owner {
                target: ObjectKey::of::<Fleet>(&key.namespace, &key.name),
                uid: identity.uid,
            },
            key,
            version: identity.version,
            generation: meta.generation.unwrap_or_default(),
            created: instant(&meta.creation_timestamp).unwrap_or_default(),
            deleting: meta.deletion_timestamp.is_some(),
            status,
            own_conditions: own_conditions(&meta),
            replicas: serde_json::from_value(spec["replicas"].clone()).unwrap_or_default(),
            deletion_policy: serde_json::from_value(spec["deletionPolicy"].clone())
                .unwrap_or_default(),
            // Any value but a plain no pauses: whoever wrote it wanted us to stand still.
            paused: spec["maintenance"]["paused"] == true
                || annotated.is_some_and(|value| !value.eq_ignore_ascii_case("false")),
            keep_volumes_for: spec["keepVolumesFor"].as_str().and_then(|it| it.parse().ok()),
            containers,
            has_readiness_probe,
            asks_for_peers,
            members_bucket,
            spec: parsed,
            template: template.to_string().as_str().into(),
            annotations: annotations.map(|(key, value)| (key.clone(), value.clone())).collect(),
        }
    }

    /// The Fleet to render, without its status, or why it cannot be acted on.
    pub fn whole(&self) -> Result<Fleet, String> {
        let mut spec = self.spec.clone()?;
        spec.template.0 = serde_json::from_str(&self.template)
            .map_err(|error| format!("spec.template: {error}"))?;
        let metadata = ObjectMeta {
            name: Some(self.key.name.clone()),
            namespace: Some(self.key.namespace.clone()),
            uid: Some(self.owner.uid.clone()),
            annotations: Some(self.annotations.iter().cloned().collect()),
            ..ObjectMeta::default()
        };
        Ok(Fleet { metadata, spec, status: None })
    }

    /// Whether its status says that the present spec is Ready.
    pub fn is_ready(&self) -> bool {
        let ready = self.status.condition("Ready");
        ready.is_some_and(|it| {
            it.status == "True" && it.observed_generation == Some(self.generation)
        })
    }

    /// Whether a person has let the rollout that is on record go on past `pauseAfter`.
    pub fn is_approved(&self) -> bool {
        let approval = self.status.rollout.as_ref().map(|it| (APPROVED_ROLLOUT.into(), it.id()));
        approval.is_some_and(|approval| self.annotations.contains(&approval))
    }

    /// The ConfigMaps whose changes roll it.
    pub fn restart_on(&self) -> &[String] {
        self.spec.as_ref().map_or(&[], FleetSpec::restart_on)
    }

    pub fn precondition(&self) -> Precondition<'_> {
        Precondition::unchanged(&self.owner.uid, &self.version)
    }

    /// A spec that cannot be read is taken for a StatefulSet's, the kind that has disks to guard.
    pub fn layout(&self) -> Layout {
        self.spec.as_ref().map_or(Layout::Ordered, FleetSpec::layout)
    }

    pub fn workload(&self) -> ObjectKey {
        match self.layout() {
            Layout::Ordered => self.child::<StatefulSet>(&self.key.name),
            Layout::Deployment => self.child::<Deployment>(&self.key.name),
        }
    }

    pub fn child<K: Resource<DynamicType = ()>>(&self, name: &str) -> ObjectKey {
        ObjectKey::of::<K>(&self.key.namespace, name)
    }

    pub fn disks(&self) -> &[Disk] {
        self.spec.as_ref().map_or(&[], |spec| &spec.disks)
    }

    pub fn claim_name(&self, disk: &Disk, ordinal: Ordinal) -> String {
        format!("{}-{}-{ordinal}", disk.name, self.key.name)
    }

    /// Sorted, so that the order of `spec.disks` means nothing.
    pub fn claim_names(&self, ordinal: Ordinal) -> BTreeSet<String> {
        self.disks().iter().map(|disk| self.claim_name(disk, ordinal)).collect()
    }

    pub fn has_hooks(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.hooks.is_some())
    }

    /// Whether it has hooks, or may need a ConfigMap.
    pub fn has_hooks_or_peers(&self) -> bool {
        self.asks_for_peers || self.has_hooks()
    }

    /// Whether it has `backup`, or may still have a CronJob.
    pub fn has_backups(&self) -> bool {
        self.status.backup.is_some() || self.spec.as_ref().is_ok_and(|spec| spec.backup.is_some())
    }

    /// Whether it has `restore`, or has had it.
    pub fn has_restore(&self) -> bool {
        self.status.restore.is_some() || self.spec.as_ref().is_ok_and(|spec| spec.restore.is_some())
    }

    /// The name of the Job for the attempt that its status records. It has at most 63 characters.
    pub fn hook_job(&self) -> Option<String> {
        let (run, number) = (self.status.hook.as_ref()?, self.status.hook_attempts.unwrap_or(0));
        let (fleet, second) = (&self.key.name, run.since.0.as_second() as u32);
        Some(format!(
            "{fleet:.25}-{}-{}-{:.8}{second:08x}{:06}",
            run.name,
            run.ordinal,
            self.owner.uid,
            number % 1_000_000
        ))
    }

    /// The same, for `grant` or `revoke`.
    pub fn credential_job(&self) -> Option<&str> {
        self.status.credentials.iter().find_map(|it| Some(&*it.attempt.as_ref()?.job))
    }

    pub fn bucket(&self) -> Option<BucketLocation> {
        self.spec.as_ref().ok()?.bucket.as_ref()?.location(&self.key.namespace).ok()
    }

    /// The members whose replacement is unfinished. One that was scaled in does not count.
    pub fn unfinished_replacements(&self) -> usize {
        let ordinals = self.status.replacements.iter().map(|replacement| replacement.ordinal);
        let members = self.replicas.max(self.status.replicas);
        ordinals.filter(|ordinal| *ordinal < members).collect::<BTreeSet<_>>().len()
    }
}

fn parse(spec: &Value) -> Result<FleetSpec, String> {
    let spec: FleetSpec = serde_path_to_error::deserialize(spec).map_err(|error| {
        let field = format!("spec.{}", error.path());
        format!("{}: {}", field.trim_end_matches('.'), error.inner())
    })?;
    spec.validate().map_err(|invalid| invalid.to_string())?;
    Ok(spec)
}

/// The service runs in the first container that lists one of `ports`, or else in the first of all.
fn containers(spec: &FleetSpec) -> Vec<&Value> {
    let serves = |container: &Value| {
        let mut listed = container["ports"].as_array().into_iter().flatten();
        listed.any(|it| spec.ports.iter().any(|port| it["containerPort"] == port.port))
    };
    let mut all: Vec<_> = spec.template.list("containers").iter().collect();
    all.sort_by_key(|container| !serves(container));
    all.extend(spec.template.list("initContainers"));
    all
}

fn members_bucket(spec: &FleetSpec, namespace: &str) -> Option<BucketLocation> {
    let mut bucket = spec.bucket.clone()?;
    for variable in
        spec.template.list("containers").first()?["env"].as_array().into_iter().flatten()
    {
        let value = variable["value"].as_str().map(|it| it.replace("$$", "$"));
        match variable["name"].as_str() {
            Some("FLEET_BUCKET_URL") => bucket.url = value?,
            Some("FLEET_BUCKET_ENDPOINT") => bucket.endpoint = value,
            _ => {}
        }
    }
    bucket.location(namespace).ok()
}

/// One that another manager shares would outlive our apply, so it is theirs.
fn own_conditions(meta: &ObjectMeta) -> Vec<String> {
    let types = |entry: &ManagedFieldsEntry| {
        let fields = entry.fields_v1.as_ref().and_then(|it| it.0.pointer("/f:status/f:conditions"));
        let keys = fields.and_then(Value::as_object).into_iter().flat_map(|all| all.keys());
        let keys = keys.filter_map(|key| key.strip_prefix(r#"k:{"type":""#)?.strip_suffix(r#""}"#));
        keys.map(String::from).collect::<Vec<_>>()
    };
    let (ours, theirs): (Vec<_>, Vec<_>) = meta.managed_fields.iter().flatten().partition(|it| {
        it.manager.as_deref() == Some(MANAGER) && it.operation.as_deref() == Some("Apply")
    });
    let theirs: Vec<_> = theirs.into_iter().flat_map(types).collect();
    ours.into_iter().flat_map(types).filter(|type_| !theirs.contains(type_)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn view(containers: Value) -> FleetView {
        let spec = json!({"profile": "Bucket", "bucket": {"url": "s3://b/p"},
            "ports": [{"name": "web", "port": 80}], "template": {"spec": {"containers": containers}}});
        FleetView::of(serde_json::from_value(json!({"metadata": {}, "spec": spec})).unwrap())
    }

    #[test]
    fn only_the_services_own_readiness_probe_counts() {
        let exporter = json!({"name": "exporter", "readinessProbe": {}});
        let service = json!({"name": "service", "ports": [{"containerPort": 80}]});
        let fleet = view(json!([exporter, service]));
        assert_eq!((&*fleet.containers[0], fleet.has_readiness_probe), ("service", false));
        assert!(view(json!([exporter])).has_readiness_probe);
    }

    #[test]
    fn fleets_whose_long_names_begin_alike_get_jobs_of_their_own() {
        let job = |uid: &str| {
            let hook = json!({"name": "switchover", "ordinal": 999, "reason": "Rollout",
                "since": "2026-01-05T14:32:10Z"});
            let metadata = json!({"name": format!("{}-{uid:.1}", "a".repeat(50)), "uid": uid});
            let fleet = json!({"metadata": metadata, "status": {"hook": hook}});
            FleetView::of(serde_json::from_value(fleet).unwrap()).hook_job().unwrap()
        };
        let (first, second) = (job("1b4e28ba-2fa1"), job("6fa459ea-ee8a"));
        assert!(first != second && first.len() <= 63, "{first}");
    }

    #[test]
    fn members_are_expected_on_the_place_that_their_template_names() {
        let env = json!([{"name": "FLEET_BUCKET_ENDPOINT", "value": "http://proxy.example:9000"}]);
        let place = view(json!([{"name": "service", "env": env}])).members_bucket.unwrap();
        assert_eq!(place.to_string(), "s3://b/p at proxy.example:9000");
    }

    #[test]
    fn the_fleet_to_render_is_the_one_that_was_stored() {
        let container = json!({"name": "a", "image": "a:1", "args": ["\"\\\n\u{1f600}", ""],
            "resources": {"limits": {"cpu": 0.1}}, "newField": [null, {}, u64::MAX]});
        let spec = json!({"profile": "Bucket", "bucket": {"url": "s3://name/prefix"},
            "ports": [{"name": "web", "port": 80}], "template": {"spec": {"containers": [container]}}});
        let mut metadata = json!({"name": "q", "namespace": "shop", "uid": "1", "annotations": {RESTARTED_AT: "x"}});
        let expected = json!({"metadata": metadata, "spec": spec});
        metadata["annotations"]["theirs"] = json!("unread");

        let stored = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();

        let expected: Fleet = serde_json::from_value(expected).unwrap();
        assert_eq!(json!(FleetView::of(stored).whole().unwrap()), json!(expected));
    }
}
