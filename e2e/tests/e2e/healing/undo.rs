//! Promise 7: a mistake can be undone.

use fleetwright_api_types::keys::RETAINED_FROM;
use fleetwright_e2e::commands_under;
use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::PersistentVolume;
use kube::Api;

use super::deletes_a_claim;

pub(super) fn tests() -> Tests {
    tests![
        a_replaced_volume_is_got_back_by_the_commands_in_the_manual,
        without_the_permission_to_retain_a_volume_its_claim_is_kept,
        a_volume_that_is_gone_or_is_another_claims_is_not_retained,
    ]
    .without_operator()
}

const MANUAL: &str = "recover-a-volume.md";

async fn volume(t: &TestContext, name: &str) -> Result<Value> {
    Ok(json!(Api::<PersistentVolume>::all(t.client.clone()).get(name).await?))
}

async fn a_replaced_volume_is_got_back_by_the_commands_in_the_manual(
    t: &TestContext,
) -> Result<()> {
    t.operator.start().await?;
    let queue = t.persistent("queue").running().await?;
    let deletion = t.proxy.hold(deletes_a_claim);
    let old = queue.spoil_disk(1).await?;
    queue.hasten().await?;
    deletion.arrived().await?;
    assert_eq!(volume(t, &old.volume).await?["spec"]["persistentVolumeReclaimPolicy"], "Retain");
    queue.relax().await?;
    deletion.release();
    queue.replaced(1).await?;
    queue.announced(&old).await?;
    let interim = queue.disk(1).await?;
    t.sim.mend_volume(&old.volume);
    let follow = async |heading, volume: &str| {
        let commands = commands_under(MANUAL, heading)?.replace("pvc-6f1c0e52", volume);
        t.script(t.folder(), &format!("{{\n{commands}}} <<< y")).await
    };

    follow("Find the volume", "").await?.expect(0, &[&old.volume, "data-queue-1", "Released"]);
    follow("Read the data", &old.volume).await?.expect(0, &["condition met"]);
    let copy = t.json::<PersistentVolumeClaim>("old-data").await?;
    assert_eq!(copy["spec"]["volumeName"], old.volume);
    follow("Give it back", &old.volume).await?.expect(1, &["is bound to the claim"]);
    follow("Finish reading", "").await?.expect(0, &[]);

    follow("Give it back", &old.volume).await?.expect(0, &[&interim.volume]);
    queue.runs(1, V1).await?;
    assert_eq!(queue.reason("Ready").await?, "3 of 3 members are updated and Ready.");
    assert_eq!(queue.disk(1).await?.volume, old.volume);
    follow("Keep a volume", &interim.volume).await?.expect(0, &["annotated"]);
    follow("Find the volume", "").await?.expect(0, &[&interim.volume, "no end date"]);
    follow("Release", &interim.volume).await?.expect(0, &["its data stays"]);
    Ok(())
}

async fn without_the_permission_to_retain_a_volume_its_claim_is_kept(
    t: &TestContext,
) -> Result<()> {
    t.proxy.expect_refusals("persistentvolumes");
    let role = t.account.role("volumes");
    let allow = async |verbs: &[&str]| {
        let patch = json!([{"op": "replace", "path": "/rules/0/verbs", "value": verbs}]);
        t.kubectl(&["patch", "clusterrole", &role, "--type=json", "-p", &patch.to_string()]).await
    };
    allow(&["get", "list", "watch"]).await?;
    let ask = ["auth", "can-i", "patch", "pv", "--as", &t.account.user()];
    t.eventually("the refusal", async || t.kubectl(&ask).await.err().context("not yet")).await?;
    t.operator.start().await?;
    let queue = t.persistent("queue").create().await?;
    queue.counts_ready(3).await?;
    let message = queue.stalled("CannotKeepVolume").await?;
    assert!(message.contains("persistentvolumes"), "{message}");
    t.mark().await?;

    let old = queue.spoil_disk(1).await?;
    queue.hasten().await?;

    queue.blocked(1, "CannotKeepVolume").await?;
    t.check_undisturbed().await?;

    allow(&["get", "list", "watch", "patch"]).await?;
    queue.replaced(1).await?;
    let origin = volume(t, &old.volume).await?["metadata"]["annotations"][RETAINED_FROM].take();
    assert_eq!(origin, format!("{}/data-queue-1", t.namespace));
    Ok(())
}

async fn a_volume_that_is_gone_or_is_another_claims_is_not_retained(t: &TestContext) -> Result<()> {
    t.operator.start().await?;
    let queue = t.persistent("queue").running().await?;
    queue.lose_volume(0).await?;
    queue.replaced(0).await?;
    t.mark().await?;

    let taken = queue.disk(1).await?;
    let mut namesake = volume(t, &taken.volume).await?;
    queue.remove_volume(1).await?;
    namesake["metadata"] = json!({"name": taken.volume});
    namesake["spec"]["claimRef"] = json!({"namespace": t.namespace, "name": "another"});
    t.create(namesake).await?;
    queue.fail(1, Fault::CrashLoop).await?;

    queue.gets_new_claims(1).await?;
    assert!(!volume(t, &taken.volume).await?["metadata"].to_string().contains("fleetwright.dev/"));
    Ok(())
}
