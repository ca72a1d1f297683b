//! The guide's two Kinds, and a Migration between them for one test's namespace.
//!
//! Tests share the CRDs, because the garbage collector is slow to notice new ones.

use std::collections::BTreeMap;

use fleetwright_api_types::keys;
use fleetwright_e2e::{Output, binary, prelude::*};
use fleetwright_proxy::Proxy;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch},
};

pub(super) const GROUP: &str = "shelf.example.com";
pub(super) const OLD: &str = "BookService";
pub(super) const NEW: &str = "Cluster";

/// A request that a test holds must outlast whatever the test does meanwhile.
const PATIENT: &str = "--request-timeout=5m";

pub(super) struct Shop<'a> {
    pub(super) t: &'a TestContext,
    pub(super) migration: Value,
    pub(super) proxy: Proxy,
    through_proxy: String,
}

/// A file of the guide's example, in another API group.
pub(super) fn example(file: &str, group: &str) -> Result<String> {
    let path = fleetwright_cluster::repository_root().join("docs/migration-example").join(file);
    Ok(std::fs::read_to_string(path)?.replace("books.example.com", group))
}

/// A CRD that takes any field.
pub(super) fn open_crd(group: &str, kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema}}]},
    })
}

/// Creates CRDs, and waits until their Kinds can be listed.
pub(super) async fn install(t: &TestContext, crds: Vec<Value>) -> Result<()> {
    for crd in &crds {
        t.create(crd.clone()).await?;
    }
    for name in crds.iter().filter_map(|crd| crd["metadata"]["name"].as_str()) {
        t.eventually(name, async || t.kubectl(&["get", name]).await).await?;
    }
    Ok(())
}

pub(super) fn reference(owner: &Value, controller: bool) -> Value {
    json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": controller,
        "blockOwnerDeletion": controller,
    })
}

pub(super) fn moves_a_child(call: &Call) -> bool {
    call.is(Verb::Patch, "configmaps") && call.is_write()
}

pub(super) fn is_marked(source: &Value) -> bool {
    source["metadata"]["annotations"][keys::MIGRATED_TO].is_string()
}

impl<'a> Shop<'a> {
    pub(super) async fn open(t: &'a TestContext) -> Result<Self> {
        let mut crds: Vec<Value> = serde_saphyr::from_multiple(&example("crds.yaml", GROUP)?)?;
        crds.push(open_crd("dns.example.com", "DNSEndpoint", "Namespaced"));
        t.once(GROUP, install(t, crds)).await?;
        let mut migration: Value = serde_saphyr::from_str(&example("migration.yaml", GROUP)?)?;
        migration["metadata"]["name"] = json!(t.namespace);
        migration["spec"]["namespaces"] = json!([t.namespace]);
        migration["spec"]["serviceAccountName"] = json!(t.namespace);
        let (proxy, kubeconfig) = t.detour().await?;
        Ok(Self {
            t,
            migration,
            proxy,
            through_proxy: format!("--kubeconfig={}", kubeconfig.display()),
        })
    }

    /// For a test whose children are all of the core group or of `apps`, and that is not about
    /// finding them. Searching the other groups would be most of each run's requests.
    pub(super) async fn with_plain_children(t: &'a TestContext) -> Result<Self> {
        let mut shop = Self::open(t).await?;
        let groups = t.client.list_api_groups().await?.groups.into_iter().map(|it| it.name);
        let others = groups.filter(|name| !["apps", GROUP].contains(&name.as_str()));
        shop.migration["spec"]["ignoreGroups"] = others.collect();
        Ok(shop)
    }

    /// Runs `fleetwright migrate` through [`Self::proxy`].
    pub(super) async fn migrate(&self, arguments: &[&str]) -> Result<Output> {
        let arguments = [&["migrate"], arguments, &["-f-", PATIENT, &self.through_proxy]].concat();
        self.t.run(binary("fleetwright")?, &arguments, &self.migration.to_string()).await
    }

    /// Fails unless the command writes nothing.
    pub(super) async fn migrate_nothing(&self, arguments: &[&str]) -> Result<Output> {
        let before = self.proxy.writes().len();
        let output = self.migrate(arguments).await?;
        let writes: Vec<_> = self.proxy.writes()[before..].iter().map(Call::to_string).collect();
        ensure!(writes.is_empty(), "it wrote {writes:?}\n{}{}", output.stdout, output.stderr);
        Ok(output)
    }

    /// Kills the command as its `nth` write is made. Returns whether it made that many.
    pub(super) async fn kill_at(&self, nth: usize, arguments: &[&str]) -> Result<bool> {
        let kill = self.proxy.cut_off_after_write(nth);
        tokio::select! {
            caught = kill.caught(1) => drop(caught?),
            output = self.migrate(arguments) => if kill.hits() == 0 { output?.expect(0, &[]) },
        }
        if kill.hits() > 0 {
            self.t.last_write_landed(&self.proxy).await?;
            self.proxy.reconnect();
        }
        Ok(kill.hits() > 0)
    }

    pub(super) fn api(&self, kind: &str) -> Api<DynamicObject> {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1alpha1", kind));
        Api::namespaced_with(self.t.client.clone(), &self.t.namespace, &resource)
    }

    /// `null` if there is none.
    pub(super) async fn get(&self, kind: &str, name: &str) -> Result<Value> {
        Ok(json!(self.api(kind).get_opt(name).await?))
    }

    pub(super) async fn create(&self, kind: &str, name: &str, mut object: Value) -> Result<Value> {
        (object["apiVersion"], object["kind"]) = (json!(format!("{GROUP}/v1alpha1")), json!(kind));
        object["metadata"]["name"] = json!(name);
        Ok(json!(self.t.create(object).await?))
    }

    pub(super) async fn edit(&self, kind: &str, name: &str, patch: Value) -> Result<()> {
        self.api(kind).patch(name, &Default::default(), &Patch::Merge(patch)).await?;
        Ok(())
    }

    /// A source with a status, and the ConfigMap `NAME-data` as its child.
    pub(super) async fn source(&self, name: &str) -> Result<Value> {
        let source = self.create(OLD, name, json!({"spec": {"size": 3, "admin": true}})).await?;
        let status = Patch::Merge(json!({"status": {"phase": "Running"}}));
        self.api(OLD).patch_status(name, &Default::default(), &status).await?;
        self.child(&format!("{name}-data"), &source).await?;
        Ok(source)
    }

    pub(super) async fn child(&self, name: &str, owner: &Value) -> Result<Value> {
        let metadata = json!({"name": name, "ownerReferences": [reference(owner, true)]});
        Ok(json!(
            self.t
                .create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
                .await?
        ))
    }

    /// Migrates a source of 20 children, and does `disturbance` as the first of them moves.
    pub(super) async fn disturb_large_family(
        &self,
        disturbance: impl Future<Output = Result<()>>,
    ) -> Result<Output> {
        let source = self.source("main").await?;
        for number in 1..20 {
            self.child(&format!("child-{number}"), &source).await?;
        }
        let swap = self.proxy.hold(moves_a_child);
        let disturb = async {
            swap.arrived().await?;
            disturbance.await.map(|()| swap.release())
        };
        Ok(tokio::try_join!(self.migrate(&[]), disturb)?.0)
    }

    /// The Kind of each ConfigMap's controller, as `NAME:KIND NAME:KIND`.
    pub(super) async fn owners(&self) -> Result<String> {
        let all = self.t.api::<ConfigMap>().list(&Default::default()).await?.into_iter();
        let owner = |it: ConfigMap| {
            let controller = it.owner_references().iter().find(|it| it.controller == Some(true));
            Some((it.name_any(), controller?.kind.clone()))
        };
        let owners: BTreeMap<_, _> = all.filter_map(owner).collect();
        Ok(Vec::from_iter(owners.iter().map(|(name, kind)| format!("{name}:{kind}"))).join(" "))
    }

    pub(super) async fn await_gone(&self, kind: &str, name: &str) -> Result<()> {
        let gone = async || {
            ensure!(self.get(kind, name).await?.is_null(), "it is still there");
            Ok(())
        };
        self.t.eventually(&format!("{kind} {name} to go"), gone).await
    }

    /// Returns once the garbage collector has dealt with every deletion of `kind` until now.
    pub(super) async fn await_collector(&self, kind: &str) -> Result<()> {
        let canary = self.create(kind, "canary", json!({"spec": {"clusterID": "x"}})).await?;
        self.child("canary", &canary).await?;
        self.api(kind).delete("canary", &Default::default()).await?;
        self.t.gone::<ConfigMap>("canary").await
    }
}
