//! A namespace whose operator serves Applications, and what a tenant does there.

use fleetwright_cluster::repository_root;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api,
    api::{
        ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    },
};

use super::flux::{FOLDER, Flux};

pub(super) const SHARD: &str = "sharding.fluxcd.io/key";
pub(super) const VERSION: &str = "apps.fleetwright.dev/v1alpha1";

const ACCOUNT: &str = "installer";
const REAL_CRD: &str = "../shared/crd-corpus/single-flux-helmrelease/crd.yaml";

pub(crate) struct Platform<'t> {
    t: &'t TestContext,
    pub(crate) flux: Flux,
    pub(crate) definitions: Objects<'t>,
    pub(crate) releases: Objects<'t>,
}

/// The objects of one kind, as JSON.
pub(crate) struct Objects<'t> {
    t: &'t TestContext,
    resource: ApiResource,
    pub(super) api: Api<DynamicObject>,
}

impl<'t> Platform<'t> {
    pub(super) async fn open(t: &'t TestContext) -> Result<Self> {
        t.once("Flux's CRD", install_flux_crd(t)).await?;
        allow_installs(t).await?;
        t.account.allow_applications().await?;
        // For up to 30 seconds, admission refuses an owner of a new kind.
        t.proxy.expect_refusals("helmreleases");
        t.operator.start_with(&["--applications=true"]).await?;
        let releases = Objects::of(t, "helm.toolkit.fluxcd.io/v2", "HelmRelease");
        let mut definitions = Objects::of(t, "fleetwright.dev/v1alpha1", "ApplicationDefinition");
        definitions.api = Api::all_with(t.client.clone(), &definitions.resource);
        Ok(Self { t, flux: Flux::start(t, releases.api.clone()).await?, definitions, releases })
    }

    /// With the kind Postgres, which all tests share, since the garbage collector is slow to learn one.
    pub(crate) async fn with_postgres(t: &'t TestContext) -> Result<(Self, Objects<'t>)> {
        let (platform, postgres) = (Self::open(t).await?, Objects::of(t, VERSION, "Postgres"));
        let define = async {
            platform.define("postgres", definition("Postgres", "postgres-")?).await?;
            postgres.running("probe", json!({})).await?;
            postgres.delete("probe", DeleteParams::foreground()).await?;
            postgres.gone("probe").await?;
            platform.releases.gone("postgres-probe").await
        };
        t.once("Postgres", define).await?;
        Ok((platform, postgres))
    }

    pub(super) async fn define(&self, name: &str, spec: Value) -> Result<Objects<'t>> {
        let kind = Objects::of(self.t, VERSION, spec["names"]["kind"].as_str().context("no kind")?);
        self.definitions.create(name, spec).await?;
        self.definitions.reaches(name, "Served").await?;
        Ok(kind)
    }

    /// The names of the Helm releases that are installed.
    pub(super) async fn installed(&self) -> Result<Vec<String>> {
        let storage = ListParams::default().labels("owner=helm");
        let secrets = self.t.api::<Secret>().list_metadata(&storage).await?;
        let mut names: Vec<_> = secrets.iter().map(|it| it.labels()["name"].clone()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The values that the chart's templates saw.
    pub(super) async fn rendered(&self, release: &str) -> Result<Value> {
        let object = self.t.json::<ConfigMap>(release).await?;
        Ok(serde_json::from_str(object["data"]["values"].as_str().context("no values")?)?)
    }

    /// The operator's writes to HelmReleases that were carried out.
    pub(super) fn release_writes(&self) -> Vec<Call> {
        let writes = self.t.proxy.writes().into_iter();
        writes.filter(|it| it.resource == "helmreleases" && it.succeeded()).collect()
    }
}

async fn allow_installs(t: &TestContext) -> Result<()> {
    let (rbac, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": ACCOUNT}));
    let rule = json!({"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["*"]});
    let (role, account) = (
        json!({"kind": "Role", "name": ACCOUNT}),
        json!({"kind": "ServiceAccount", "name": ACCOUNT}),
    );
    for object in [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        json!({"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": [rule]}),
        json!({"apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata, "roleRef": role, "subjects": [account]}),
    ] {
        t.create(object).await?;
    }
    Ok(())
}

async fn install_flux_crd(t: &TestContext) -> Result<()> {
    let (real, own) = (repository_root().join(REAL_CRD), repository_root().join(FOLDER));
    let file = if real.exists() { real } else { own.join("helmreleases.yaml") };
    let file = file.display().to_string();
    t.kubectl(&["apply", "--server-side", "-f", &file]).await?;
    let wait = ["wait", "--for=condition=Established", "-f", &file];
    t.eventually("HelmReleases to be served", async || t.kubectl(&wait).await.map(drop)).await
}

/// The spec of a definition for the tests' chart.
pub(super) fn definition(kind: &str, prefix: &str) -> Result<Value> {
    let schema = std::fs::read(repository_root().join(FOLDER).join("chart/values.schema.json"))?;
    Ok(json!({
        "names": {"kind": kind, "plural": resource(VERSION, kind).plural},
        "schema": serde_json::from_slice::<Value>(&schema)?,
        "release": {
            "prefix": prefix,
            "serviceAccountName": ACCOUNT,
            "chartRef": {"kind": "OCIRepository", "name": "postgres", "namespace": "charts"},
            "labels": {SHARD: "tenants", "tier": "gold"},
        },
    }))
}

fn resource(api_version: &str, kind: &str) -> ApiResource {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// Fails unless `attempt` fails with these words.
pub(super) async fn refusal<T>(attempt: impl Future<Output = Result<T>>, says: &str) -> Result<()> {
    let error =
        attempt.await.err().with_context(|| format!("it was accepted, in spite of {says}"))?;
    ensure!(format!("{error:#}").contains(says), "{error:#}");
    Ok(())
}

pub(super) fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    all.find(|it| it["type"] == type_).unwrap_or(&Value::Null)
}

/// Whether its Ready condition has this reason, for its present generation.
pub(super) fn has_reached(object: &Value, reason: &str) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
        && condition(object, "Ready")["reason"] == reason
}

pub(super) fn message(object: &Value) -> &str {
    condition(object, "Ready")["message"].as_str().unwrap_or_default()
}

impl<'t> Objects<'t> {
    pub(super) fn of(t: &'t TestContext, api_version: &str, kind: &str) -> Self {
        let resource = resource(api_version, kind);
        Self { t, api: Api::namespaced_with(t.client.clone(), &t.namespace, &resource), resource }
    }

    pub(super) fn object(&self, name: &str, spec: Value) -> DynamicObject {
        DynamicObject::new(name, &self.resource).data(json!({"spec": spec}))
    }

    pub(crate) async fn create(&self, name: &str, spec: Value) -> Result<Value> {
        Ok(json!(self.api.create(&Default::default(), &self.object(name, spec)).await?))
    }

    /// Creates an Application, and waits until its release is installed.
    pub(crate) async fn running(&self, name: &str, spec: Value) -> Result<Value> {
        self.create(name, spec).await?;
        self.ready(name).await
    }

    pub(crate) async fn get(&self, name: &str) -> Result<Value> {
        Ok(json!(self.api.get(name).await?))
    }

    pub(super) async fn names(&self) -> Result<Vec<String>> {
        let all = self.api.list_metadata(&Default::default()).await?;
        Ok(all.iter().map(|it| it.name_any()).collect())
    }

    /// Sends a merge patch.
    pub(crate) async fn patch(&self, name: &str, patch: Value) -> Result<()> {
        self.api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    pub(crate) async fn delete(&self, name: &str, how: DeleteParams) -> Result<()> {
        self.api.delete(name, &how).await?;
        Ok(())
    }

    pub(crate) async fn until(
        &self,
        name: &str,
        what: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Result<Value> {
        let check = async || {
            let mut object = self.get(name).await?;
            object["metadata"]["managedFields"].take();
            ensure!(holds(&object), "it is {object}");
            Ok(object)
        };
        self.t.eventually(&format!("{} {name} {what}", self.resource.kind), check).await
    }

    /// Waits until it [`has_reached`] this reason.
    pub(super) async fn reaches(&self, name: &str, reason: &str) -> Result<Value> {
        self.until(name, &format!("to reach {reason}"), |it| has_reached(it, reason)).await
    }

    pub(super) async fn ready(&self, name: &str) -> Result<Value> {
        self.reaches(name, "InstallSucceeded").await
    }

    pub(crate) async fn gone(&self, name: &str) -> Result<()> {
        let check = async || match self.api.get_opt(name).await? {
            Some(object) => bail!("it has the finalizers {:?}", object.finalizers()),
            None => Ok(()),
        };
        self.t.eventually(&format!("{} {name} to go", self.resource.kind), check).await
    }
}
