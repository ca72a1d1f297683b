//! Nothing runs twice.

use fleetwright_e2e::prelude::*;
use tokio::net::TcpListener;

pub(super) fn tests() -> Tests {
    tests![
        a_pod_that_still_accepts_connections_is_not_force_deleted,
        an_unreplicated_member_is_force_deleted_only_if_the_fleet_says_so,
    ]
}

async fn a_pod_that_still_accepts_connections_is_not_force_deleted(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").on_own_nodes(6).running().await?;
    let process = TcpListener::bind((queue.address(1), 6222)).await?;
    let old = queue.pod(1).await?.uid();

    queue.kill_node_of(1).await?;
    assert!(queue.blocked(1, "StillRunning").await?.contains("port 6222"));
    assert_eq!(queue.pod(1).await?.uid(), old);

    drop(process);
    queue.event("MemberForceDeleted").await?;
    queue.ready().await?;
    queue.check_disks_kept().await
}

async fn an_unreplicated_member_is_force_deleted_only_if_the_fleet_says_so(
    t: &TestContext,
) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicated": false}));
    let queue = queue.on_own_nodes(6).running().await?;
    let _process = TcpListener::bind((queue.address(1), 4222)).await?;

    let node = queue.kill_node_of(1).await?;
    let message = queue.blocked(1, "StillRunning").await?;
    let taint = format!("kubectl taint node {node} node.kubernetes.io/out-of-service=");
    assert!(message.contains(&taint), "{message}");

    queue.patch(json!({"healing": {"forceDelete": "Always"}})).await?;
    queue.event("MemberForceDeleted").await?;
    queue.ready().await.map(drop)
}
