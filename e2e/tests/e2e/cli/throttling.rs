//! An API server that answers 429.

use fleetwright_e2e::prelude::*;

use super::{fails, run, succeeds};

const THROTTLED: Trouble = Trouble::Status(429);

pub(super) fn tests() -> Tests {
    tests![a_throttled_request_is_repeated, lasting_throttling_is_named_and_hides_nothing]
        .without_operator()
}

async fn a_throttled_request_is_repeated(t: &TestContext) -> Result<()> {
    let (proxy, kubeconfig) = t.detour().await?;
    let flags = format!("--kubeconfig {} -n {}", kubeconfig.display(), t.namespace);
    t.persistent("queue").create().await?;
    for (command, verb, resource) in [
        ("status -ojson", Verb::List, "fleets"),
        ("pause queue", Verb::Patch, "fleets"),
        ("audit", Verb::List, "configmaps"),
    ] {
        let throttled = proxy.inject(THROTTLED, 3, move |call| call.is(verb, resource));
        succeeds(t, &format!("{command} {flags}")).await?;
        assert_eq!(throttled.hits(), 3, "{command}");
    }
    assert_eq!(proxy.writes().iter().filter(|it| it.succeeded()).count(), 1);

    let _always = proxy.inject(THROTTLED, usize::MAX, |_| true);
    fails(t, &format!("status {flags}"), 2, "is throttling requests").await
}

async fn lasting_throttling_is_named_and_hides_nothing(t: &TestContext) -> Result<()> {
    let (proxy, kubeconfig) = t.detour().await?;
    let flags = format!("--kubeconfig {} -n {}", kubeconfig.display(), t.namespace);
    // The first scan finds this, and so there is a second.
    let removed =
        json!({"apiVersion": "removed.example.com/v1", "kind": "Thing", "name": "a", "uid": "1"});
    let metadata = json!({"name": "child", "ownerReferences": [removed]});
    t.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await?;

    // Each row spares some lists, and then throttles one request and its ten retries.
    for (command, resource, mut spared) in [
        ("tree cm/child", "secrets", 0),
        ("audit", "secrets", 0),
        ("audit", "persistentvolumes", 2),
    ] {
        let _throttled = proxy.inject(THROTTLED, 11, move |call| {
            spared -= i32::from(call.is(Verb::List, resource));
            call.is(Verb::List, resource) && spared < 0
        });
        let output = run(t, &format!("{command} {flags}"), "").await?;
        output.expect(1, &[resource, "the report is incomplete; the API server is throttling"]);
        let said = output.stdout + &output.stderr;
        assert!(!said.contains("Not allowed") && !said.contains("the right to"), "{said}");
    }
    t.kubectl(&["delete", "configmap", "child"]).await?;

    let _always = proxy.inject(THROTTLED, usize::MAX, |call| call.is(Verb::List, "clusterroles"));
    let output = run(t, &format!("audit {flags}"), "").await?;
    output.expect(1, &["in what could be seen", "clusterroles", "is throttling"]);
    Ok(())
}
