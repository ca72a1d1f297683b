//! A kill after the Nth write, for every N.

use fleetwright_api_types::keys::{PAUSED, RECOVERING};
use fleetwright_e2e::prelude::*;

use super::{api, edit, kept_volumes, listed, recover, run, slip, volumes_of};

pub(super) fn tests() -> Tests {
    tests![
        a_member_is_recovered_after_a_kill_at_any_write,
        a_fleet_is_recovered_after_a_kill_at_every_write
    ]
    .slow()
}

/// More than any run makes, so that a sweep that never ends fails.
const MOST_WRITES: usize = 60;

/// Runs `recover` until its `nth` write is made. Returns whether it made that many.
async fn killed(t: &TestContext, volume: &str, nth: usize) -> Result<bool> {
    let (proxy, kubeconfig) = t.detour().await?;
    let kill = proxy.cut_off_after_write(nth);
    let line =
        format!("recover {volume} --yes --timeout=90s --kubeconfig {}", kubeconfig.display());
    let output = run(t, &line).await?;
    if kill.hits() == 0 {
        output.expect(0, &[]);
        return Ok(false);
    }
    t.last_write_landed(&proxy).await.map(|()| true)
}

/// The member changes between two volumes, and both are smaller than the StatefulSet's claims.
async fn a_member_is_recovered_after_a_kill_at_any_write(t: &TestContext) -> Result<()> {
    let disks =
        json!([{"name": "data", "mountPath": "/data", "size": "1Gi", "storageClassName": "fixed"}]);
    let queue =
        t.persistent("queue").with(json!({"replicas": 1, "disks": disks})).running().await?;
    let mut away = kept_volumes(t, &queue).await?.remove(0);
    slip(t, &queue, 0, &["data"]).await?;
    t.operator.kill();
    for nth in 1..MOST_WRITES {
        let present = queue.disk(0).await?.volume;
        edit(t, &away, json!({"spec": {"capacity": {"storage": "512Mi"}}})).await?;

        let was_killed = killed(t, &away, nth).await?;
        if was_killed && t.get::<Pod>("queue-0").await.is_ok_and(|pod| pod.is_terminating()) {
            // The StatefulSet gets to make the claim.
            queue.runs(0, V1).await?;
        }
        recover(t, &away).await?.expect(0, &[]);

        queue.runs(0, V1).await?;
        let claim = t.json::<PersistentVolumeClaim>("data-queue-0").await?;
        assert_eq!(claim["spec"]["volumeName"], away, "{nth}");
        assert_eq!(claim["status"]["capacity"]["storage"], "512Mi", "{nth}");
        assert_eq!(
            json!(api(t).get(&away).await?)["spec"]["capacity"]["storage"],
            "512Mi",
            "{nth}"
        );
        let kept = listed(t, std::slice::from_ref(&present)).await?.remove(0);
        assert_eq!(kept["reclaimPolicy"], "Delete", "{nth}");
        let notes = queue.get().await?.annotations().clone();
        assert!(!notes.contains_key(PAUSED) && !notes.contains_key(RECOVERING), "{nth}");
        if !was_killed {
            ensure!(nth > 10, "it ended after only {nth} writes");
            return Ok(());
        }
        away = present;
    }
    bail!("it never ran to its end")
}

async fn a_fleet_is_recovered_after_a_kill_at_every_write(t: &TestContext) -> Result<()> {
    let manifest = t.persistent("queue").with(json!({"deletionPolicy": "Delete"}));
    let queue = manifest.running().await?;
    let old = kept_volumes(t, &queue).await?;
    queue.reconciled().await?;
    queue.delete().await?;
    listed(t, &old).await?;
    let queue = manifest.running().await?;
    let empty = volumes_of(&queue).await?;
    let started_empty: Vec<_> = queue.pods().await?.iter().map(Pod::uid).collect();

    let mut kills = 0;
    while killed(t, &old[1], 1).await? {
        kills += 1;
        ensure!(kills < MOST_WRITES, "it never ran to its end");
        let is_back = async |n| queue.disk(n).await.is_ok_and(|it| old.contains(&it.volume));
        let back = [is_back(0).await, is_back(1).await, is_back(2).await];
        let pods = queue.pods().await?;
        let outvoted =
            back.contains(&true) && pods.iter().any(|it| started_empty.contains(&it.uid()));
        assert!(!outvoted && (pods.is_empty() || back[1..] == back[..2]), "{kills}: {back:?}");
    }

    assert!(kills > 20, "{kills}");
    recover(t, &old[0]).await?.expect(0, &["already bound"]);
    queue.runs(2, V1).await?;
    queue.reconciled().await?;
    queue.ready().await?;
    assert_eq!(volumes_of(&queue).await?, old);
    listed(t, &empty).await.map(drop)
}
