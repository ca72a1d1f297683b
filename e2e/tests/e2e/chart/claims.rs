//! `claimProtection`: the policy that keeps hands off a fleet's claims.

use fleetwright_api_types::keys::ALLOW_DELETE;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;

use super::install_protection;

pub(super) fn tests() -> Tests {
    tests![
        a_claim_is_deleted_by_hand_only_once_it_is_annotated,
        the_policy_lets_healing_and_the_garbage_collector_through,
        the_policy_lets_a_namespace_be_deleted,
    ]
}

/// Starts `queue`, and returns once its claims are protected.
async fn protected<'t>(t: &'t TestContext, deletion_policy: &str) -> Result<Fleet<'t>> {
    install_protection(t, "claim").await?;
    let queue = t.persistent("queue").with(json!({"deletionPolicy": deletion_policy}));
    let queue = queue.running().await?;
    t.eventually("the policy to be in force", async || {
        let dry_run = t.kubectl(&["delete", "pvc", "data-queue-0", "--dry-run=server"]).await;
        let refusal = dry_run.err().context("the claim could be deleted")?.to_string();
        ensure!(refusal.contains("is a disk of the fleet queue"), "{refusal}");
        ensure!(refusal.contains(&format!("{ALLOW_DELETE}=true")), "{refusal}");
        Ok(())
    })
    .await?;
    Ok(queue)
}

async fn a_claim_is_deleted_by_hand_only_once_it_is_annotated(t: &TestContext) -> Result<()> {
    let queue = protected(t, "Retain").await?;
    queue.delete().await?;
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let metadata = json!({"name": "other"});
    t.create(json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}))
        .await?;
    t.kubectl(&["annotate", "pvc", "data-queue-1", &format!("{ALLOW_DELETE}=false")]).await?;
    t.script(t.folder(), &commands_from("install.md", "annotate")?).await?.expect(0, &["deleted"]);

    let sweep = t.kubectl(&["delete", "pvc", "--all", "--wait=false"]).await;

    assert!(sweep.is_err());
    t.gone::<PersistentVolumeClaim>("other").await?;
    t.gone::<PersistentVolumeClaim>("data-queue-2").await?;
    for kept in ["data-queue-0", "data-queue-1"] {
        assert_eq!(t.get::<PersistentVolumeClaim>(kept).await?.metadata.deletion_timestamp, None);
    }
    Ok(())
}

async fn the_policy_lets_healing_and_the_garbage_collector_through(t: &TestContext) -> Result<()> {
    let queue = protected(t, "Delete").await?;

    let lost = queue.lose_volume(1).await?;
    queue.event("MemberReplaced").await?;
    t.eventually("a new disk that goes with the Fleet", async || {
        let claim = t.get::<PersistentVolumeClaim>("data-queue-1").await?;
        ensure!(claim.uid().as_ref() != Some(&lost.claim_uid), "it is the old one");
        ensure!(!claim.owner_references().is_empty(), "it has no owner");
        Ok(())
    })
    .await?;

    queue.delete().await?;
    for ordinal in 0..3 {
        t.gone::<PersistentVolumeClaim>(&queue.claim(ordinal)).await?;
    }
    Ok(())
}

async fn the_policy_lets_a_namespace_be_deleted(t: &TestContext) -> Result<()> {
    protected(t, "Retain").await?;
    t.operator.kill();

    let namespaces = Api::<Namespace>::all(t.client.clone());
    namespaces.delete(&t.namespace, &Default::default()).await?;

    t.eventually("the namespace to go", async || {
        ensure!(namespaces.get_opt(&t.namespace).await?.is_none(), "it is still there");
        Ok(())
    })
    .await
}
