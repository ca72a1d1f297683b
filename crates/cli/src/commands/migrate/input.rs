//! The Migrations, and any CRDs, in the files.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use fleetwright_api_types::{Migration, MigrationSpec};
use fleetwright_schema_check::Crd;
use kube::Resource;
use serde_json::Value;

use crate::cluster::{Connection, object_name};

pub(super) struct Named {
    pub(super) name: String,
    pub(super) spec: MigrationSpec,
}

#[derive(Default)]
pub(super) struct Input {
    pub(super) migrations: Vec<Named>,
    pub(super) crds: Vec<Crd>,
}

impl Input {
    pub(super) fn read(paths: &[PathBuf], connection: &Connection) -> Result<Self> {
        let mut input = Self::default();
        for document in fleetwright_manifests::read_all(paths)? {
            let at = || document.origin.to_string();
            if Crd::is_crd(&document.value) {
                input.crds.push(Crd::parse(&document.value).with_context(at)?);
            } else if is_migration(&document.value) {
                let mut migration = Named::parse(&document.value).with_context(at)?;
                migration.narrow_to(connection.named_namespace()).with_context(at)?;
                let is_new = input.migrations.iter().all(|it| it.name != migration.name);
                ensure!(
                    is_new,
                    "{}: a second Migration is named {}; rename it",
                    at(),
                    migration.name
                );
                input.migrations.push(migration);
            }
        }
        ensure!(
            !input.migrations.is_empty(),
            "the input has nothing with `apiVersion: {}` and `kind: Migration`",
            Migration::api_version(&())
        );
        Ok(input)
    }
}

fn is_migration(manifest: &Value) -> bool {
    manifest["kind"] == "Migration" && manifest["apiVersion"] == *Migration::api_version(&())
}

impl Named {
    pub(super) fn parse(manifest: &Value) -> Result<Self> {
        let name = manifest["metadata"]["name"].as_str().context("give it a metadata.name")?;
        let spec = serde_path_to_error::deserialize(&manifest["spec"]).map_err(|it| {
            anyhow!("{}", format!("spec.{}: {}", it.path(), it.inner()).replace("spec..:", "spec:"))
        })?;
        Ok(Self { name: object_name(name).context("metadata.name")?, spec })
    }

    /// Someone who passes -n does not expect another namespace to change.
    fn narrow_to(&mut self, namespace: Option<&str>) -> Result<()> {
        let Some(namespace) = namespace else { return Ok(()) };
        let listed = self.spec.namespaces();
        ensure!(
            listed.is_empty() || listed.iter().any(|it| it == namespace),
            "spec.namespaces does not have {namespace}; add it there, or leave out -n"
        );
        self.spec.namespaces = Some(vec![namespace.into()]);
        Ok(())
    }
}
