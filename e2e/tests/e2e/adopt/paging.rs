//! A namespace with more objects than a page of a list holds.

use fleetwright_e2e::prelude::*;
use futures::{StreamExt, TryStreamExt, stream};

use super::{Legacy, object, printed};

const PAGE: usize = 500;

pub(super) fn tests() -> Tests {
    tests![a_service_on_the_second_page_is_found].without_operator()
}

async fn a_service_on_the_second_page_is_found(t: &TestContext) -> Result<()> {
    // Lists are sorted by name, so these come before `db-peers`.
    let spec = json!({"type": "ExternalName", "externalName": "example.com"});
    let create = |index| t.create(object("v1", "Service", &format!("a{index}"), spec.clone()));
    stream::iter(0..PAGE).map(create).buffer_unordered(8).try_collect::<Vec<_>>().await?;
    Legacy::new().with(json!({"spec": {"replicas": 0}})).create(t).await?;
    let (proxy, kubeconfig) = t.detour().await?;

    let line = format!("statefulset/db --kubeconfig {} -n {}", kubeconfig.display(), t.namespace);
    let (fleet, _) = printed(t, &line).await?;

    let mut ports = fleet["spec"]["ports"].as_array().into_iter().flatten();
    assert!(ports.any(|port| port["port"] == 7000), "{fleet}");
    assert_eq!(proxy.calls().iter().filter(|call| call.is(Verb::List, "services")).count(), 2);
    Ok(())
}
