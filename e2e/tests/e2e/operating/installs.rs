//! Two installs that split a cluster by namespace.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![two_installs_leave_each_other_alone].without_operator()
}

async fn two_installs_leave_each_other_alone(ours: &Scene) -> Result<()> {
    ours.with_neighbour(async |theirs| {
        let installs = [(ours, theirs), (theirs, ours)];
        for (t, _) in installs {
            t.operator.start_with(&["--leader-election=true"]).await?;
            t.persistent("queue").running().await?;
        }

        ours.fleet("queue").set_image(V2).await?;
        ours.fleet("queue").ready().await?;

        theirs.check_undisturbed().await?;
        for (t, other) in installs {
            let (_, metrics) = t.operator.get("/metrics").await?;
            assert!(
                metrics.contains("fleetwright_leader 1") && !metrics.contains(&other.namespace)
            );
            let calls = t.proxy.calls();
            let stray = calls.iter().find(|it| {
                it.namespace != t.namespace && (it.is_write() || !it.namespace.is_empty())
            });
            assert!(stray.is_none(), "{stray:?}");
        }
        Ok(())
    })
    .await
}
