//! No two fleets write to the same objects.

use fleetwright_e2e::Manifest;
use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        the_later_fleet_on_an_overlapping_prefix_gets_no_pods,
        prefixes_that_only_look_alike_do_not_conflict,
        a_reservation_outlives_its_fleet,
        a_fleet_that_cannot_start_reserves_nothing,
        a_prefix_under_which_nothing_ever_ran_is_given_back,
        a_store_is_one_by_any_name_and_its_tenants_stay_unnamed,
        of_two_fleets_found_at_once_only_one_runs,
        of_two_racing_namespaces_only_one_gets_a_prefix,
        of_two_racing_namespaces_only_one_gets_overlapping_prefixes,
    ]
}

fn on<'t>(t: &'t TestContext, name: &str, url: &str) -> Manifest<'t> {
    t.bucket(name).with(json!({"replicas": 1, "bucket": {"url": url}}))
}

fn url(t: &TestContext, path: &str) -> String {
    format!("s3://{}{path}", t.namespace)
}

async fn the_later_fleet_on_an_overlapping_prefix_gets_no_pods(t: &TestContext) -> Result<()> {
    let first = on(t, "original", &url(t, "/shop/eu")).running().await?;

    let paths =
        [("same", "/shop/eu"), ("slash", "/shop/eu/"), ("below", "/shop/eu/x"), ("above", "")];
    for (name, path) in paths {
        let later = on(t, name, &url(t, path)).create().await?;
        let message = later.stalled("BucketConflict").await?;
        assert!(message.contains("original"), "{message}");
    }

    first.reconciled().await?;
    first.ready().await?;
    assert_eq!(t.names::<Deployment>().await?, ["original"]);
    // The one that asked for the whole bucket was refused, and must not hold it.
    on(t, "aside", &url(t, "/blog")).create().await?.ready().await.map(drop)
}

async fn prefixes_that_only_look_alike_do_not_conflict(t: &TestContext) -> Result<()> {
    on(t, "shop", &url(t, "/shop")).running().await?;
    on(t, "shopping", &url(t, "/shopping")).running().await?;
    on(t, "elsewhere", &url(t, "-2/shop")).running().await.map(drop)
}

async fn a_reservation_outlives_its_fleet(t: &TestContext) -> Result<()> {
    let manifest = on(t, "web", &url(t, "/shop"));
    manifest.running().await?.delete().await?;
    t.gone::<Deployment>("web").await?;

    let stranger = on(t, "stranger", &url(t, "/shop")).create().await?;
    stranger.stalled("BucketConflict").await?;

    manifest.running().await?;
    assert_eq!(t.names::<Deployment>().await?, ["web"]);
    Ok(())
}

async fn a_fleet_that_cannot_start_reserves_nothing(t: &TestContext) -> Result<()> {
    let whole = |name| on(t, name, &url(t, ""));
    let empty = whole("empty").with(json!({"replicas": 0})).running().await?;
    let paused = whole("paused").with(json!({"maintenance": {"paused": true}})).create().await?;
    paused.reason("Paused").await?;
    let invalid = whole("invalid").with_pod(json!({"dnsPolicy": "Odd"})).create().await?;
    invalid.stalled("InvalidConfiguration").await?;
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "blocked"},
        "spec": {"clusterIP": "None"}});
    t.create(service).await?;
    whole("blocked").create().await?.stalled("InfrastructureBlocked").await?;

    on(t, "web", &url(t, "/shop")).running().await?;

    empty.scale(1).await?;
    empty.stalled("BucketConflict").await?;
    assert_eq!(empty.history().await?.started(), [""; 0]);
    Ok(())
}

async fn a_prefix_under_which_nothing_ever_ran_is_given_back(t: &TestContext) -> Result<()> {
    let no_image = json!({"containers": [{"name": "service", "image": Fault::ImageError.image()}]});
    let mut waiting = Vec::new();
    for name in ["deleted", "corrected"] {
        let place = url(t, &format!("/{name}"));
        let never_starts = on(t, name, &place).with_pod(no_image.clone()).create().await?;
        never_starts.until("to have a Pod", |it| it.json["replicas"] == 1).await?;
        let rival = on(t, &format!("after-{name}"), &place).create().await?;
        rival.stalled("BucketConflict").await?;
        waiting.push(rival);
    }

    t.fleet("deleted").delete().await?;
    t.fleet("corrected").patch(on(t, "corrected", &url(t, "/right")).json()["spec"].take()).await?;

    for rival in waiting {
        rival.ready().await?;
    }
    Ok(())
}

async fn a_store_is_one_by_any_name_and_its_tenants_stay_unnamed(t: &TestContext) -> Result<()> {
    let at = |endpoint: &str| json!({"bucket": {"endpoint": endpoint}});
    let as_last_release = json!({"endpoint": "minio:9000", "bucket": t.namespace,
        "prefix": "shop/secret", "fleet": {"namespace": "tenant", "name": "theirs"}});
    t.create(json!({"apiVersion": "fleetwright.dev/v1alpha1", "kind": "BucketReservation",
        "metadata": {"name": t.namespace}, "spec": as_last_release}))
        .await?;
    let shop = |name| on(t, name, &url(t, "/shop"));

    shop("own").with(at("http://minio:9000")).running().await?;

    let long = format!("http://minio.{}.svc.cluster.local:9000", t.namespace);
    shop("long").with(at(&long)).create().await?.stalled("BucketConflict").await?;
    let across = shop("across").with(at("http://minio.tenant:9000")).create().await?;
    let message = across.stalled("BucketConflict").await?;
    assert!(!message.contains("theirs") && !message.contains("secret"), "{message}");
    Ok(())
}

async fn of_two_fleets_found_at_once_only_one_runs(t: &TestContext) -> Result<()> {
    t.operator.kill();
    let outer = on(t, "outer", &url(t, "/shop")).create().await?;
    let inner = on(t, "inner", &url(t, "/shop/eu")).create().await?;

    t.operator.start().await?;

    only_one_runs(t, [outer, inner]).await
}

async fn of_two_racing_namespaces_only_one_gets_a_prefix(t: &TestContext) -> Result<()> {
    t.with_neighbour(async |other| race(t, "/shop", other, "/shop").await).await
}

async fn of_two_racing_namespaces_only_one_gets_overlapping_prefixes(
    t: &TestContext,
) -> Result<()> {
    t.with_neighbour(async |other| race(t, "/shop", other, "/shop/eu").await).await
}

/// Both operators find the bucket free before either has reserved it.
async fn race(t: &TestContext, ours: &str, other: &TestContext, theirs: &str) -> Result<()> {
    let reserving = |call: &Call| call.is_write() && call.resource == "bucketreservations";
    let holds = [t.proxy.hold(reserving), other.proxy.hold(reserving)];
    let ours = on(t, "web", &url(t, ours)).create().await?;
    let theirs = on(other, "web", &url(t, theirs)).create().await?;
    for hold in &holds {
        hold.arrived().await?;
    }
    drop(holds);

    only_one_runs(t, [ours, theirs]).await
}

async fn only_one_runs(t: &TestContext, [one, other]: [Fleet<'_>; 2]) -> Result<()> {
    let decided = async || {
        for (winner, loser) in [(&one, &other), (&other, &one)] {
            let refused = loser.status().await?.reason_of("Stalled") == "BucketConflict";
            if refused && winner.status().await?.is("Ready") {
                return Ok(loser);
            }
        }
        bail!("one {} and the other {}", one.status().await?, other.status().await?)
    };
    let loser = t.eventually("one to run and the other to be refused", decided).await?;
    assert_eq!(loser.history().await?.started(), [""; 0]);
    Ok(())
}
