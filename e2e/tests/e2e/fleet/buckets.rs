//! No two fleets write to the same objects.

use fleetwright_e2e::Manifest;
use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![
        the_later_fleet_on_an_overlapping_prefix_gets_no_pods,
        prefixes_that_only_look_alike_do_not_conflict,
        a_reservation_outlives_its_fleet,
        of_two_fleets_found_at_once_only_one_runs,
        of_two_racing_namespaces_only_one_gets_a_prefix,
        of_two_racing_namespaces_only_one_gets_overlapping_prefixes,
    ]
}

fn on<'t>(t: &'t Scene, name: &str, url: &str) -> Manifest<'t> {
    t.bucket(name).with(json!({"replicas": 1, "bucket": {"url": url}}))
}

fn url(t: &Scene, path: &str) -> String {
    format!("s3://{}{path}", t.namespace)
}

async fn the_later_fleet_on_an_overlapping_prefix_gets_no_pods(t: &Scene) -> Result<()> {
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

async fn prefixes_that_only_look_alike_do_not_conflict(t: &Scene) -> Result<()> {
    on(t, "shop", &url(t, "/shop")).running().await?;
    on(t, "shopping", &url(t, "/shopping")).running().await?;
    on(t, "elsewhere", &url(t, "-2/shop")).running().await.map(drop)
}

async fn a_reservation_outlives_its_fleet(t: &Scene) -> Result<()> {
    let manifest = on(t, "web", &url(t, "/shop"));
    manifest.running().await?.delete().await?;
    t.gone::<Deployment>("web").await?;

    let stranger = on(t, "stranger", &url(t, "/shop")).create().await?;
    stranger.stalled("BucketConflict").await?;

    manifest.running().await?;
    assert_eq!(t.names::<Deployment>().await?, ["web"]);
    Ok(())
}

async fn of_two_fleets_found_at_once_only_one_runs(t: &Scene) -> Result<()> {
    t.operator.kill();
    let outer = on(t, "outer", &url(t, "/shop")).create().await?;
    let inner = on(t, "inner", &url(t, "/shop/eu")).create().await?;

    t.operator.start().await?;

    only_one_runs(t, [outer, inner]).await
}

async fn of_two_racing_namespaces_only_one_gets_a_prefix(t: &Scene) -> Result<()> {
    t.with_neighbour(async |other| race(t, "/shop", other, "/shop").await).await
}

async fn of_two_racing_namespaces_only_one_gets_overlapping_prefixes(t: &Scene) -> Result<()> {
    t.with_neighbour(async |other| race(t, "/shop", other, "/shop/eu").await).await
}

/// Both operators find the bucket free before either has reserved it.
async fn race(t: &Scene, ours: &str, other: &Scene, theirs: &str) -> Result<()> {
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

async fn only_one_runs(t: &Scene, [one, other]: [Fleet<'_>; 2]) -> Result<()> {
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
