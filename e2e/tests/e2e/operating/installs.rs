//! Two installs in one cluster.

use fleetwright_e2e::prelude::*;

pub(super) fn tests() -> Tests {
    tests![two_installs_leave_each_other_alone, of_two_installs_for_one_namespace_one_stands_back]
        .without_operator()
        .slow()
}

async fn two_installs_leave_each_other_alone(ours: &TestContext) -> Result<()> {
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
                let is_own_volume =
                    it.body.to_string().contains(&format!(r#"\":\"{}\""#, t.namespace));
                it.namespace != t.namespace
                    && ((it.is_write() && !is_own_volume) || !it.namespace.is_empty())
            });
            assert!(stray.is_none(), "{stray:?}");
        }
        Ok(())
    })
    .await
}

async fn of_two_installs_for_one_namespace_one_stands_back(first: &TestContext) -> Result<()> {
    first
        .with_neighbour(async |second| {
            first.operator.start_with(&["--leader-election=true"]).await?;
            let queue = first.persistent("queue").running().await?;
            for purpose in ["fleets", "diagnosis"] {
                let (role, user) = (first.account.role(purpose), second.account.user());
                first
                    .kubectl(&["create", "rolebinding", purpose, "--role", &role, "--user", &user])
                    .await?;
            }
            let account = format!("--as={}", second.account.user());
            let question = ["auth", "can-i", "list", "pods", &account];
            first.eventually("the permissions", async || first.kubectl(&question).await).await?;
            let both = format!("--namespaces={},{}", first.namespace, second.namespace);
            second.operator.start_with(&["--leader-election=true", &both]).await?;

            queue.warning("StandingBack", &second.namespace).await?;
            queue.set_image(V2).await?;
            assert_eq!(queue.ready().await?.json["operatorNamespace"], first.namespace);
            let mut writes =
                second.proxy.writes().into_iter().filter(|it| it.namespace == first.namespace);
            assert!(writes.all(|it| it.resource == "events"));
            let series = "fleetwright_fleet_standing_back{";
            super::serves(second, &second.operator, "/metrics", 200, series).await?;

            first.operator.kill();
            queue.set_image(V3).await?;
            assert_eq!(queue.ready().await?.json["operatorNamespace"], second.namespace);
            Ok(())
        })
        .await
}
