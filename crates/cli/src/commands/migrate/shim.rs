//! `fleetwright migrate shim`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use fleetwright_api_types::KindRef;
use fleetwright_ownership::ObjectKey;
use fleetwright_schema_check::Crd;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;

use super::input::{Input, Named};
use crate::{cluster::Connection, output};

/// Print the old Kind as a deprecated CRD with the new schema, so that old manifests still apply
///
/// Fields that only the old schema has are kept. If -f has both CRDs, no cluster is needed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright migrate shim -f migration.yaml | kubectl apply --server-side --force-conflicts -f -
  fleetwright migrate shim -f migration.yaml -f old-crd.yaml -f new-crd.yaml")]
pub(super) struct Args {
    /// The Migrations, and CRDs to use in place of the cluster's
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    files: Vec<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, connection: &Connection) -> Result<()> {
        let input = Input::read(&self.files, connection)?;
        let mut shims = Vec::new();
        for Named { name, spec } in &input.migrations {
            let new = find(&input, connection, &spec.to).await?.with_context(|| {
                format!("{name}: there is no CRD of {}; install it, or pass it with -f", spec.to)
            })?;
            let old = find(&input, connection, &spec.from).await?;
            shims.push(
                fleetwright_migration::shim(spec, old.as_ref(), &new)
                    .with_context(|| name.clone())?,
            );
        }
        output::print(serde_saphyr::to_string_multiple(&shims)?.trim_end())
    }
}

async fn find(input: &Input, connection: &Connection, kind: &KindRef) -> Result<Option<Crd>> {
    let given = input.crds.iter().find(|it| (it.group(), it.kind()) == (kind.group(), &kind.kind));
    if given.is_some() {
        return Ok(given.cloned());
    }
    let client = connection.connect().await?.client();
    let catalog = client.catalog().await?;
    let Some(served) = catalog.preferred(kind.group(), &kind.kind) else { return Ok(None) };
    let address = ObjectKey::global::<CustomResourceDefinition>(&served.qualified_plural());
    Ok(client.get::<Value>(&address).await?.as_ref().map(Crd::parse).transpose()?)
}
