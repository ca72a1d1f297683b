//! An object that owns a Fleet, and is moved to another Kind.

use std::fs;

use fleetwright_cluster::repository_root;
use fleetwright_e2e::prelude::*;

use super::store::Store;

/// Gives the Fleet to the source of the manual's migration, migrates that, and deletes it.
pub(super) async fn migrate(t: &TestContext, store: &Store<'_>, fleet: &Fleet<'_>) -> Result<()> {
    let group = format!("{}.backups.test", t.namespace);
    let example = |file: &str| -> Result<String> {
        let text = fs::read_to_string(repository_root().join("docs/migration-example").join(file))?;
        store.put(file, &text.replace("books.example.com", &group))?;
        Ok(store.folder.join(file).display().to_string())
    };
    t.kubectl(&["apply", "-f", &example("crds.yaml")?]).await?;
    let kinds = format!("bookservices.{group},clusters.{group}");
    t.eventually("the Kinds", async || t.kubectl(&["get", &kinds]).await).await?;
    let version = format!("{group}/v1alpha1");
    let source = json!({"apiVersion": version, "kind": "BookService", "metadata": {"name": "main"}, "spec": {"size": 3}});
    let uid = t.create(source).await?.uid();
    let owner = json!({"apiVersion": version, "kind": "BookService", "name": "main", "uid": uid, "controller": true});
    fleet.patch_object(json!({"metadata": {"ownerReferences": [owner]}})).await?;

    store
        .cli(&format!("migrate -n {} -f {}", t.namespace, example("migration.yaml")?))
        .await?
        .expect(0, &[]);

    t.kubectl(&["delete", &format!("bookservices.{group}"), "main"]).await?;
    assert_eq!(
        Vec::from_iter(fleet.get().await?.owner_references().iter().map(|it| &it.kind)),
        ["Cluster"]
    );
    Ok(())
}
