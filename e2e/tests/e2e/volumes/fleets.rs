//! Recovery when the Fleet and all around it is gone.

use fleetwright_api_types::keys::{FLEET_LABEL, RECLAIM_POLICY, RETAINED_FROM, VOLUME_RECORD};
use fleetwright_e2e::prelude::*;

use super::{edit, kept_volumes, listed, recover, run, volumes_of};

pub(super) fn tests() -> Tests {
    tests![a_later_fleet_starts_on_volumes_that_the_first_release_retained]
        .and(tests![a_volume_returns_without_its_namespace_its_class_or_the_crd].without_operator())
}

async fn a_later_fleet_starts_on_volumes_that_the_first_release_retained(
    t: &TestContext,
) -> Result<()> {
    let manifest = t.persistent("my-queue").with(json!({"replicas": 2}));
    let queue = manifest.running().await?;
    let old = kept_volumes(t, &queue).await?;
    t.operator.kill();
    queue.delete().await?;
    for (ordinal, volume) in old.iter().enumerate() {
        let origin = format!("{}/{}", t.namespace, queue.claim(ordinal));
        let notes = json!({VOLUME_RECORD: null, RECLAIM_POLICY: null, RETAINED_FROM: origin});
        edit(t, volume, json!({"metadata": {"labels": {FLEET_LABEL: null}, "annotations": notes}}))
            .await?;
        t.delete::<PersistentVolumeClaim>(&queue.claim(ordinal)).await?;
    }
    assert!(listed(t, &old).await?.iter().all(|it| it["keptUntil"].is_null()));

    recover(t, &old[1]).await?.expect(2, &["name it with --fleet"]);
    recover(t, &format!("{} --fleet other", old[1])).await?.expect(1, &["check --fleet"]);
    let named = format!("{} --fleet my-queue", old[1]);
    run(t, &format!("recover {named}")).await?.expect(1, &["not confirmed"]);
    recover(t, &named).await?.expect(0, &[&old[0], "will start on these disks"]);

    t.operator.start().await?;
    assert_eq!(volumes_of(&manifest.running().await?).await?, old);
    listed(t, &[]).await.map(drop)
}

async fn a_volume_returns_without_its_namespace_its_class_or_the_crd(
    t: &TestContext,
) -> Result<()> {
    let name = format!("{}-gone", t.namespace);
    let record = json!({"namespace": name, "fleet": "queue", "fleetUid": "1", "member": "queue-0",
        "disk": "data", "keepFor": "168h"});
    t.create(json!({"apiVersion": "v1", "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {VOLUME_RECORD: record.to_string()}},
        "spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
            "storageClassName": "gone", "csi": {"driver": "other.test", "volumeHandle": name},
            "claimRef": {"namespace": name, "name": "data-queue-0", "uid": "1"}}}))
        .await?;
    t.kubectl(&["wait", "pv", &name, "--for=jsonpath={.status.phase}=Released", "--timeout=240s"])
        .await?;
    let (proxy, kubeconfig) = t.detour().await?;
    let _no_crd = proxy.inject(Trouble::Status(404), usize::MAX, |call| call.resource == "fleets");

    recover(t, &format!("{name} -n {}", t.namespace)).await?.expect(2, &["is of namespace"]);
    let output = recover(t, &format!("{name} --kubeconfig {}", kubeconfig.display())).await?;

    output.expect(0, &["creates the namespace"]);
    let claims = ["get", "pvc", "-n", &name, "-l", &format!("{FLEET_LABEL}=queue")];
    let claims = t.kubectl(&claims).await?;
    assert!(claims.contains("data-queue-0") && claims.contains("Bound"), "{claims}");
    Ok(())
}
