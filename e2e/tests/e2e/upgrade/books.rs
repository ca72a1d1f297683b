//! The worked example, in an API group and a folder of the test's own.

use std::path::PathBuf;

use fleetwright_e2e::{Output, binary, prelude::*};
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams},
};

pub(super) const TOKEN: &str = "example-profiler-token";
pub(super) const TOKEN_SECRET: &str = "main-cluster-profiler-token";

pub(super) struct Books<'a> {
    t: &'a TestContext,
    pub(super) group: String,
    pub(super) folder: PathBuf,
}

impl<'a> Books<'a> {
    /// Copies the example's files, and installs nothing.
    pub(super) fn copy(t: &'a TestContext, label: &str) -> Result<Self> {
        let group = format!("{label}.{}.example.com", t.namespace);
        let folder = t.folder().join(&group);
        std::fs::create_dir(&folder)?;
        let example = fleetwright_cluster::repository_root().join("docs/crd-upgrade-example");
        for file in ["old-crd.yaml", "new-crd.yaml", "rules.yaml", "objects.yaml"] {
            let text = std::fs::read_to_string(example.join(file))?;
            let text = text
                .replace("host: main.books.", "host: main.")
                .replace("books.example.com", &group);
            std::fs::write(folder.join(file), text)?;
        }
        Ok(Self { t, group, folder })
    }

    /// Release 1 with its objects, one of which has a status.
    pub(super) async fn installed(t: &'a TestContext, label: &str) -> Result<Self> {
        let books = Self::copy(t, label)?;
        books.install().await?;
        Ok(books)
    }

    /// Installs the CRD of release 1, and waits until it is served.
    pub(super) async fn install_crd(&self) -> Result<()> {
        self.t.create(self.documents("old-crd.yaml")?.remove(0)).await?;
        self.await_kind().await
    }

    /// Objects can be listed before their CRD is established, and so before discovery has it.
    pub(super) async fn await_kind(&self) -> Result<()> {
        let kind = GroupVersionKind::gvk(&self.group, "v1alpha1", "Cluster");
        let served = async || {
            kube::discovery::pinned_kind(&self.t.client, &kind).await?;
            Ok(self.api("v1alpha1").list(&Default::default()).await.map(drop)?)
        };
        self.t.eventually("the Kind", served).await
    }

    pub(super) async fn install(&self) -> Result<()> {
        self.install_crd().await?;
        for object in self.documents("objects.yaml")? {
            self.t.eventually("the Kind", async || self.t.create(object.clone()).await).await?;
        }
        let status = Patch::Merge(json!({"status": {"phase": "Running", "qualified": true}}));
        self.api("v1alpha1").patch_status("main", &PatchParams::default(), &status).await?;
        Ok(())
    }

    pub(super) fn documents(&self, file: &str) -> Result<Vec<Value>> {
        Ok(serde_saphyr::from_multiple(&std::fs::read_to_string(self.folder.join(file))?)?)
    }

    /// Changes a file of the example.
    pub(super) fn edit(&self, file: &str, from: &str, to: &str) -> Result<()> {
        let text = std::fs::read_to_string(self.folder.join(file))?;
        ensure!(text.contains(from), "{file} has no {from:?}");
        Ok(std::fs::write(self.folder.join(file), text.replace(from, to))?)
    }

    pub(super) fn path(&self, file: &str) -> String {
        self.folder.join(file).display().to_string()
    }

    pub(super) fn api(&self, version: &str) -> Api<DynamicObject> {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk(&self.group, version, "Cluster"));
        Api::namespaced_with(self.t.client.clone(), &self.t.namespace, &kind)
    }

    pub(super) async fn get(&self, version: &str, name: &str) -> Result<Value> {
        Ok(json!(self.api(version).get(name).await?))
    }

    pub(super) async fn patch(&self, version: &str, name: &str, spec: Value) -> Result<()> {
        let patch = Patch::Merge(json!({"spec": spec}));
        self.api(version).patch(name, &PatchParams::default(), &patch).await?;
        Ok(())
    }

    pub(super) async fn crd(&self) -> Result<Value> {
        let crds = Api::<CustomResourceDefinition>::all(self.t.client.clone());
        Ok(json!(crds.get(&format!("clusters.{}", self.group)).await?))
    }

    pub(super) async fn upgrade(&self, more: &[&str]) -> Result<Output> {
        let (new, rules, backup) =
            (self.path("new-crd.yaml"), self.path("rules.yaml"), self.path("backup"));
        self.run(&["upgrade", "-f", &new, "--migration", &rules, "--backup", &backup], more).await
    }

    pub(super) async fn restore(&self, more: &[&str]) -> Result<Output> {
        self.run(&["restore", &self.path("backup"), "--yes"], more).await
    }

    /// Also shows, of every run, that it prints no credential unless asked.
    pub(super) async fn run(&self, command: &[&str], more: &[&str]) -> Result<Output> {
        // A request that a test holds must outlast whatever the test does meanwhile.
        let timing = ["--settle=0s", "--quiet-period=0s", "--request-timeout=5m"];
        let arguments = [command, &timing, more].concat();
        let output = self.t.run(binary("fleetwright")?, &arguments, "").await?;
        let shown = format!("{output:?}").contains(TOKEN) && !more.contains(&"--show-values");
        ensure!(!shown, "it printed a credential: {output:?}");
        Ok(output)
    }

    pub(super) async fn secret(&self, name: &str, key: &str) -> Result<String> {
        let mut data = self.t.get::<Secret>(name).await?.data.unwrap_or_default();
        Ok(String::from_utf8(data.remove(key).context("no such key")?.0)?)
    }

    /// The CRD is exactly the one in `file`, with nothing of a bridge left.
    pub(super) async fn check_crd_is(&self, file: &str) -> Result<()> {
        let wanted: CustomResourceDefinition =
            serde_json::from_value(self.documents(file)?.remove(0))?;
        let (live, wanted) = (self.crd().await?, json!(wanted));
        assert_eq!(live["spec"]["versions"], wanted["spec"]["versions"]);
        assert_eq!(
            live["status"]["storedVersions"],
            json!([wanted["spec"]["versions"][0]["name"]])
        );
        assert!(live["metadata"]["annotations"]["fleetwright.dev/upgrade-backup"].is_null());
        assert_eq!(owners_of(&live, "/f:spec/f:versions").len(), 1);
        assert!(!live["metadata"]["managedFields"].to_string().contains("fleetwright"), "{live}");
        Ok(())
    }

    pub(super) async fn check_upgraded(&self) -> Result<()> {
        self.check_crd_is("new-crd.yaml").await?;
        let main = self.get("v1", "main").await?;
        let expected = json!({
            "size": 3,
            "tier": "gold",
            "superuser": true,
            "scopes": ["read", "write"],
            "endpoints": [{"host": "main.example.com", "port": 5432}],
            "profiler": {"url": "http://profiler", "tokenFrom": {"name": TOKEN_SECRET, "key": "token"}},
            "backup": {
                "bucket": "books",
                "secretKeyFrom": {"name": "main-cluster-backup-secretkey", "key": "secretKey"},
            },
        });
        assert_eq!((&main["spec"], &main["status"]), (&expected, &json!({"phase": "Running"})));
        assert_eq!(owners_of(&main, "/f:spec/f:superuser"), ["someone-else"]);
        let owners = main["metadata"]["managedFields"].to_string();
        assert!(!owners.contains("fleetwright") && !owners.contains("v1alpha1"), "{owners}");
        assert_eq!(self.secret(TOKEN_SECRET, "token").await?, TOKEN);
        assert_eq!(
            self.secret("main-cluster-backup-secretkey", "secretKey").await?,
            "example-backup-key"
        );
        let reports =
            json!({"size": 1, "tier": "standard", "superuser": false, "scopes": ["everything"]});
        assert_eq!(self.get("v1", "reports").await?["spec"], reports);
        Ok(())
    }

    /// The UID, spec and status of each object.
    pub(super) async fn contents(&self, version: &str) -> Result<Value> {
        let all = self.api(version).list(&Default::default()).await?.into_iter();
        Ok(all.map(|it| json!([it.metadata.uid, it.data])).collect())
    }
}

/// The managers whose field set has this JSON pointer.
pub(super) fn owners_of<'a>(object: &'a Value, field: &str) -> Vec<&'a str> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let owning = entries.filter(|entry| entry["fieldsV1"].pointer(field).is_some());
    owning.filter_map(|entry| entry["manager"].as_str()).collect()
}
