use serde_json::{from_value, json};

use super::*;
use crate::testing::{self, Server};

fn put<T>(store: &Store<T>, name: &str, fleet: &str, view: T) {
    let entry = Entry::new(view, [NamespacedName::new("shop", fleet)]);
    store.put(NamespacedName::new("shop", name), Some(entry));
}

fn pod(name: &str, node: &str) -> PodView {
    let spec = json!({"nodeName": node, "containers": []});
    PodView::of(from_value(json!({"metadata": {"name": name}, "spec": spec})).unwrap())
}

#[tokio::test]
async fn a_fleet_sees_its_own_objects_and_the_nodes_of_its_pods() {
    let context = Server::default().context();
    let (cache, stores) = (&context.cache, &context.cache.stores);
    put(&stores.pods, "queue-0", "queue", pod("queue-0", "dead"));
    put(&stores.pods, "queue-1", "queue", pod("queue-1", "unknown"));
    put(&stores.pods, "web-0", "web", pod("web-0", "other"));
    put(&stores.services, "queue-peers", "queue", Footprint::of(&Default::default()));
    for name in ["dead", "other"] {
        let node = NodeView { name: name.into(), labels: [].into(), taints: vec![], ready: false };
        stores.nodes.put(NamespacedName::new("", name), Some(Entry::new(node, [])));
    }
    assert!(cache.observe(&testing::key()).is_none());

    let observed = testing::cache_fleet(&context, testing::fleet());

    let pods: Vec<_> = observed.pods.iter().map(|it| &it.pod.object.name).collect();
    assert_eq!(pods, ["queue-0", "queue-1"]);
    assert_eq!(cache.surroundings(&observed).nodes_down, ["dead".into()].into());
    let companions: Vec<_> = cache.companions(&testing::key()).into_keys().collect();
    assert_eq!(companions, [("Service", "queue-peers".into())]);
}

#[tokio::test]
async fn the_workload_has_the_fleets_name_label_and_layout() {
    for (is_stateful_set, name, label, found) in [
        (true, "queue", "queue", true),
        (true, "copy", "queue", false),
        (true, "queue", "web", false),
        (false, "queue", "queue", false),
    ] {
        let context = Server::default().context();
        let Stores { stateful_sets, deployments, .. } = &context.cache.stores;
        let store = if is_stateful_set { stateful_sets } else { deployments };
        put(store, name, label, WorkloadView::of_stateful_set(Default::default()));
        let observed = testing::cache_fleet(&context, testing::fleet());
        assert_eq!(observed.workload.is_some(), found, "{name} of {label}");
    }
}

#[tokio::test]
async fn claims_alone_do_not_count_as_objects_that_are_left() {
    let context = Server::default().context();
    let (cache, stores) = (&context.cache, &context.cache.stores);
    put(&stores.claims, "data-queue-0", "queue", ClaimView::of(Default::default()));
    assert!(!cache.has_objects_of(&testing::key()));
    put(&stores.pods, "queue-0", "queue", pod("queue-0", "a"));
    assert!(cache.has_objects_of(&testing::key()));
}
