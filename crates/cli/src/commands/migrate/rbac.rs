//! `fleetwright migrate rbac`.

use std::path::PathBuf;

use anyhow::Result;
use fleetwright_migration::{Caller, Rename, Rights};
use k8s_openapi::api::{
    core::v1::ServiceAccount,
    rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding, RoleRef, Subject},
};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::input::{Input, Named};
use crate::{
    cluster::{Connection, object_name},
    output, transition,
};

/// Print the service account that a Migration runs as, with its roles
///
/// The account can list everything, Secrets too, since any object may be a child. Delete it when
/// the migration is finished.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  fleetwright migrate rbac -f migration.yaml | kubectl apply -f -")]
pub(super) struct Args {
    /// The Migrations: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "PATH", required = true)]
    files: Vec<PathBuf>,
    /// The operator's namespace, where the account is
    #[arg(long, value_name = "NAME", default_value = "fleetwright-system", value_parser = object_name)]
    operator_namespace: String,
    /// Allow writes only to the kinds that hold a child now, and not to all
    #[arg(long)]
    only_found_kinds: bool,
}

impl Args {
    pub(super) async fn run(self, connection: &Connection) -> Result<()> {
        let input = Input::read(&self.files, connection)?;
        let client = connection.connect().await?.client();
        let mut objects = Vec::new();
        for Named { name, spec } in input.migrations {
            let account = spec.service_account_name.clone().unwrap_or_else(|| {
                output::note(format_args!("{name}: add `serviceAccountName: {name}` to its spec."));
                name.clone()
            });
            let rights = async {
                let rename = Rename::new(client.clone(), Caller::Command, &name, spec)?;
                rename.rights(self.only_found_kinds).await
            };
            let rights =
                rights.await.map_err(|it| transition::explain(it, "No role was printed."))?;
            for object in self.grants(&name, &account, rights) {
                if !objects.contains(&object) {
                    objects.push(object);
                }
            }
        }
        output::print(serde_saphyr::to_string_multiple(&objects)?.trim_end())
    }

    fn grants(&self, migration: &str, account: &str, rights: Rights) -> Vec<Value> {
        let named = |name: &str, namespace| ObjectMeta {
            name: Some(name.into()),
            namespace,
            ..Default::default()
        };
        let home = Some(self.operator_namespace.clone());
        let metadata = named(account, home.clone());
        let mut objects = vec![json!(ServiceAccount { metadata, ..Default::default() })];
        let (kind, name) = ("ServiceAccount".into(), account.into());
        let subject = Subject { kind, name, namespace: home, api_group: None };
        let name = format!("fleetwright-migration-{migration}");
        for (namespace, rules) in rights {
            let (metadata, rules) = (named(&name, namespace), Some(rules));
            let (role, subjects) = (metadata.clone(), Some(vec![subject.clone()]));
            let api_group = Some("rbac.authorization.k8s.io".into());
            let to = |kind: &str| RoleRef { api_group, kind: kind.into(), name: name.clone() };
            objects.extend(match metadata.namespace.is_some() {
                true => [
                    json!(Role { metadata: role, rules }),
                    json!(RoleBinding { metadata, role_ref: to("Role"), subjects }),
                ],
                false => [
                    json!(ClusterRole { metadata: role, rules, aggregation_rule: None }),
                    json!(ClusterRoleBinding { metadata, role_ref: to("ClusterRole"), subjects }),
                ],
            });
        }
        objects
    }
}
