//! The pre-upgrade hook's own command, under the hook's own account.

use std::path::PathBuf;
use std::time::Duration;

use fleetwright_api_types::keys::{CRDS_MANAGED_BY, VERSION};
use fleetwright_cluster::{ControlPlane, Program, wait_for};
use fleetwright_e2e::{Helm, binary, chart, prelude::*};
use kube::api::Patch;

use super::{apply, container, crds, find, kubectl, words};

const FLEETS: &str = "fleets.fleetwright.dev";
const OURS: &str = env!("CARGO_PKG_VERSION");
const USER: &str = "system:serviceaccount:default:fleetwright-crd-upgrade";
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn tests() -> Tests {
    standalone![the_hook_upgrades_crds_and_does_no_harm]
        .and(tests![the_hook_can_be_turned_off].without_operator())
}

async fn render(values: Value) -> Result<Vec<Value>> {
    let helm = Helm::offline(Program::Helm, "default").await?;
    let mut objects = helm.render(&chart("fleetwright"), &values).await?;
    objects.retain(|it| it["metadata"]["annotations"].get("helm.sh/hook").is_some());
    Ok(objects)
}

async fn the_hook_can_be_turned_off(_: &TestContext) -> Result<()> {
    assert_eq!(render(json!({})).await?.len(), 4);
    assert_eq!(render(json!({"crdUpgrade": {"enabled": false}})).await?.len(), 0);
    Ok(())
}

async fn the_hook_upgrades_crds_and_does_no_harm() -> Result<()> {
    let hook = Hook::prepare().await?;
    it_creates_absent_crds_and_then_writes_nothing(&hook).await?;
    it_upgrades_and_rewrites_no_object(&hook).await?;
    it_fails_while_an_object_would_lose_a_value(&hook).await?;
    it_leaves_crds_that_are_newer_or_another_release_s(&hook).await
}

async fn it_creates_absent_crds_and_then_writes_nothing(hook: &Hook) -> Result<()> {
    hook.run(0, "Created fleets.fleetwright.dev").await?;
    apply(&hook.plane, "docs/examples/nats.yaml").await?;

    hook.changes_nothing(0, &format!("The CRDs are at {OURS}")).await
}

async fn it_upgrades_and_rewrites_no_object(hook: &Hook) -> Result<()> {
    let (current, fleet) = (hook.crd().await?, hook.fleet().await?);
    hook.edit_fields("0.0.1", json!({"isolation": null})).await?;

    hook.run(0, "Upgraded fleets.fleetwright.dev").await?;

    let upgraded = hook.crd().await?;
    assert_eq!(upgraded["spec"], current["spec"]);
    assert_eq!(upgraded["metadata"]["annotations"][VERSION], OURS);
    assert_eq!(hook.fleet().await?, fleet);
    Ok(())
}

async fn it_fails_while_an_object_would_lose_a_value(hook: &Hook) -> Result<()> {
    let set = async |value: &str| {
        let line = format!(r#"patch fleet nats --type=merge -p {{"spec":{{"legacy":{value}}}}}"#);
        kubectl(&hook.plane, &line).await
    };
    hook.edit_fields("0.0.2", json!({"legacy": {"type": "string"}})).await?;
    let stored = || async {
        set(r#""precious""#).await?;
        Ok(hook.fleet().await?.contains("precious").then_some(()))
    };
    wait_for("the old field to be served", PATIENCE, stored).await?;

    hook.changes_nothing(1, "spec.legacy").await?;

    set("null").await?;
    hook.run(0, "Upgraded fleets.fleetwright.dev").await
}

async fn it_leaves_crds_that_are_newer_or_another_release_s(hook: &Hook) -> Result<()> {
    hook.edit_fields("99.0.0", json!({"future": {"type": "string"}})).await?;
    hook.changes_nothing(0, "which is newer than").await?;

    hook.annotate(json!({VERSION: OURS, CRDS_MANAGED_BY: "fleetwright-crds"})).await?;
    hook.changes_nothing(0, "fleetwright-crds manages it").await?;

    hook.annotate(json!({VERSION: "0.0.1"})).await?;
    hook.changes_nothing(1, &format!("upgrade that to {OURS} first")).await
}

/// A cluster that holds the hook's objects, and nothing else of the release.
struct Hook {
    plane: ControlPlane,
    job: Value,
    kubeconfig: PathBuf,
}

impl Hook {
    async fn prepare() -> Result<Self> {
        let (plane, objects) =
            tokio::try_join!(ControlPlane::start(Default::default()), render(json!({})))?;
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        std::fs::write(plane.dir().join("hook.json"), list.to_string())?;
        apply(&plane, plane.dir().join("hook.json")).await?;
        let ask = format!("auth can-i get crd/{FLEETS} -A --as {USER}");
        let granted = || async { Ok((kubectl(&plane, &ask).await? == "yes").then_some(())) };
        wait_for("the hook's permissions", PATIENCE, granted).await?;
        let (job, kubeconfig) = (find(&objects, "Job")?.clone(), plane.kubeconfig_for(USER, &[])?);
        Ok(Self { plane, job, kubeconfig })
    }

    async fn run(&self, code: i32, says: &str) -> Result<()> {
        let line = words(&container(&self.job)["command"]);
        let mut command = self.plane.command(binary(line[0])?);
        let output = command.args(&line[1..]).env("KUBECONFIG", &self.kubeconfig).output().await?;
        let said = String::from_utf8([output.stdout, output.stderr].concat())?;
        ensure!(
            output.status.code() == Some(code) && said.contains(says),
            "{}: {said}",
            output.status
        );
        Ok(())
    }

    async fn changes_nothing(&self, code: i32, says: &str) -> Result<()> {
        let before = self.crd().await?;
        self.run(code, says).await?;
        ensure!(self.crd().await? == before, "the CRD was written");
        Ok(())
    }

    async fn crd(&self) -> Result<Value> {
        Ok(json!(crds(&self.plane).get(FLEETS).await?))
    }

    async fn fleet(&self) -> Result<String> {
        kubectl(&self.plane, "get fleet nats -o json").await
    }

    async fn annotate(&self, annotations: Value) -> Result<()> {
        self.patch(json!({"metadata": {"annotations": annotations}})).await
    }

    /// Makes the Fleet CRD one of another version, with other fields in its `spec`.
    async fn edit_fields(&self, version: &str, fields: Value) -> Result<()> {
        let mut versions = self.crd().await?["spec"]["versions"].take();
        let spec = &mut versions[0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        json_patch::merge(spec, &json!({"properties": fields, "x-kubernetes-validations": null}));
        let metadata = json!({"annotations": {VERSION: version}});
        self.patch(json!({"metadata": metadata, "spec": {"versions": versions}})).await
    }

    async fn patch(&self, patch: Value) -> Result<()> {
        crds(&self.plane).patch(FLEETS, &Default::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }
}
