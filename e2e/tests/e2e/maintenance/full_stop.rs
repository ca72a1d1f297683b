//! `FullStop`: no new Pod starts before every old one is gone.

use std::time::Duration;

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        members_never_run_on_two_buckets_at_once,
        a_stateful_set_waits_for_its_slowest_old_pod_even_across_a_restart,
        a_deployment_waits_for_its_slowest_old_pod,
        a_stranded_old_pod_is_force_deleted_before_a_new_one_starts,
        a_bad_revision_is_taken_back_by_another_full_stop,
        growth_in_the_same_change_does_not_start_a_new_pod_early,
    ]
}

fn full_stop() -> Value {
    json!({"rollout": {"strategy": "FullStop"}})
}

/// Waits until it is Ready on `image`, and checks that two images never existed side by side.
async fn never_mixed(fleet: &Fleet<'_>, image: &str) -> Result<()> {
    fleet.ready().await?;
    assert!(fleet.images().await?.iter().all(|each| each == image));
    let history = fleet.history().await?;
    for pods in history.moments() {
        ensure!(pods.iter().all(|pod| pod.image() == pods[0].image()), "mixed:\n{history}");
    }
    fleet.check_disks_kept().await
}

async fn only_one_pod_is_left(t: &TestContext, fleet: &Fleet<'_>) -> Result<()> {
    let check = async || {
        let pods = fleet.pods().await?;
        ensure!(pods.len() == 1 && pods[0].is_terminating(), "there are {}", pods.len());
        Ok(())
    };
    t.eventually("all Pods but the slow one to go", check).await
}

async fn a_stateful_set_waits_for_its_slowest_old_pod_even_across_a_restart(
    t: &TestContext,
) -> Result<()> {
    let patient = json!({"terminationGracePeriodSeconds": 3600});
    let queue = t.persistent("queue").with(full_stop()).with_pod(patient).running().await?;
    queue.hang_on_stop(1);

    queue.set_image(V2).await?;
    only_one_pod_is_left(t, &queue).await?;
    t.operator.start().await?;
    queue.reconciled().await?;
    assert!(queue.reason("Stopping").await?.contains("queue-1"));
    queue.let_stop(1);

    never_mixed(&queue, V2).await?;
    assert_eq!(queue.history().await?.started().len(), 3);
    Ok(())
}

async fn a_deployment_waits_for_its_slowest_old_pod(t: &TestContext) -> Result<()> {
    let web = t.bucket("web").with(full_stop()).running().await?;
    let slow = web.pods().await?[0].name_any();
    t.sim.set_stop_time(&t.namespace, &slow, Duration::from_secs(3600));

    web.set_image(V2).await?;
    only_one_pod_is_left(t, &web).await?;
    assert!(!web.reconciled().await?.is("Ready"));
    t.sim.set_stop_time(&t.namespace, &slow, Duration::ZERO);

    never_mixed(&web, V2).await
}

async fn a_stranded_old_pod_is_force_deleted_before_a_new_one_starts(
    t: &TestContext,
) -> Result<()> {
    let brief = json!({"terminationGracePeriodSeconds": 1});
    let queue = t.persistent("queue").with(full_stop()).with_pod(brief).running().await?;
    queue.hang_on_stop(0);

    queue.set_image(V2).await?;

    queue.warning("MemberForceDeleted", "queue-0").await?;
    never_mixed(&queue, V2).await
}

async fn a_bad_revision_is_taken_back_by_another_full_stop(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(full_stop()).running().await?;
    queue.set_image(Fault::CrashLoop.image()).await?;
    queue.stalled("RolloutFailed").await?;

    queue.set_image(V1).await?;

    never_mixed(&queue, V1).await
}

async fn growth_in_the_same_change_does_not_start_a_new_pod_early(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 2})).running().await?;
    let mut change = full_stop();
    change["replicas"] = json!(3);
    change["template"] = json!({"spec": {"containers": [{"name": "service", "image": V2}]}});

    queue.patch(change).await?;

    never_mixed(&queue, V2).await?;
    assert_eq!(queue.pods().await?.len(), 3);
    Ok(())
}

async fn members_never_run_on_two_buckets_at_once(t: &TestContext) -> Result<()> {
    let ordered = t.bucket("cells").with(json!({"layout": "Ordered"})).running().await?;
    let deployment = t.bucket("web").running().await?;
    let url = |pod: &Pod| {
        let variables = json!(pod.spec)["containers"][0]["env"].take();
        variables.as_array()?.iter().find(|it| it["name"] == "FLEET_BUCKET_URL").cloned()
    };

    for fleet in [&ordered, &deployment] {
        let moved = format!("s3://{}/new-{}", t.namespace, fleet.name);
        fleet.patch(json!({"bucket": {"url": moved}})).await?;
        fleet.ready().await?;

        let history = fleet.history().await?;
        assert_eq!(history.started().len(), 3);
        for pods in history.moments() {
            ensure!(pods.iter().all(|pod| url(pod) == url(&pods[0])), "mixed:\n{history}");
        }
        assert!(fleet.pods().await?.iter().all(|pod| json!(url(pod))["value"] == moved));
    }
    Ok(())
}
