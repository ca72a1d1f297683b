use fleetwright_runtime::Entry;
use serde_json::{from_value, json};

use super::*;
use crate::{
    cache::name_of,
    context::Context,
    testing::{self, Server},
};

fn fleet(name: &str, disk: &str, version: &str) -> FleetView {
    let mut fleet = testing::fleet();
    fleet["metadata"] =
        json!({"namespace": "shop", "name": name, "uid": name, "resourceVersion": version});
    fleet["spec"]["disks"][0]["name"] = json!(disk);
    FleetView::of(from_value(fleet).unwrap())
}

fn put(context: &Context, name: &str, version: &str) -> Observed {
    let view = fleet(name, "data", version);
    let key = view.key.clone();
    context.cache.stores.fleets.put(name_of(&key), Some(Entry::new(view, [])));
    context.cache.observe(&key).unwrap()
}

fn with_new_fleets(server: &Server, count: usize) -> (Context, Vec<Observed>) {
    let context = server.context();
    let fleets = (0..count).map(|n| put(&context, &format!("f{n}"), "1")).collect();
    (context, fleets)
}

async fn are_free(Context { free_names, client, cache, .. }: &Context, fleet: &Observed) -> bool {
    free_names.take(client, cache, fleet).await
}

#[test]
fn a_name_is_free_if_no_object_has_it_and_no_other_fleet_wants_it() {
    for (other, taken, free) in [
        (("c", "data"), "", "a-b c"),
        (("c", "data"), "data-a-b-3 logs-a-b-0 a", "a-b c"),
        (("c", "data"), "data-a-b-2", "c"),
        (("c", "data"), "c", "a-b"),
        (("b", "data-a"), "", ""),
    ] {
        let fleets = [fleet("a-b", "data", "1"), fleet(other.0, other.1, "1")];
        let found = with_free_names(fleets.iter(), taken.split(' ').map(Into::into).collect());
        let expected = free.split_whitespace().map(|name| format!("{name} 1"));
        assert_eq!(found, expected.collect(), "{other:?} beside {taken}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_serves_once_each_fleet_that_was_known_as_it_is_and_not_for_long() {
    let server = Server::default();
    let (context, fleets) = with_new_fleets(&server, FEWEST_FLEETS);
    let requests = || server.requests.lock().unwrap().len();

    assert!(are_free(&context, &fleets[0]).await && are_free(&context, &fleets[1]).await);
    for (what, fleet) in [
        ("served before", fleets[0].clone()),
        ("edited", put(&context, "f2", "2")),
        ("made since", put(&context, "late", "1")),
    ] {
        assert!(!are_free(&context, &fleet).await, "{what}");
    }
    assert_eq!(requests(), 4);

    tokio::time::advance(VALID_FOR).await;
    assert!(are_free(&context, &fleets[3]).await);
    assert_eq!(requests(), 8);
}

#[tokio::test(start_paused = true)]
async fn fleets_ask_for_themselves_where_a_list_saves_too_little_or_fails() {
    for (count, server, requests) in [
        (FEWEST_FLEETS - 1, Server::default(), 0),
        (FEWEST_FLEETS, Server { unlisted: 10_000, ..Server::default() }, 2),
        (FEWEST_FLEETS, Server { fails: Some(("GET", 503)), ..Server::default() }, 2),
    ] {
        let (context, fleets) = with_new_fleets(&server, count);
        for fleet in &fleets {
            assert!(!are_free(&context, fleet).await);
        }
        assert_eq!(server.requests.lock().unwrap().len(), requests);
    }
}

#[tokio::test]
async fn only_a_fleet_that_is_stored_as_it_is_cached_is_confirmed() {
    let stored =
        |uid, version| json!({"metadata": {"name": "f0", "uid": uid, "resourceVersion": version}});
    for (fleet, expected) in [
        (Some(stored("f0", "1")), true),
        (Some(stored("f0", "2")), false),
        (Some(stored("another", "1")), false),
        (None, false),
    ] {
        let (context, fleets) =
            with_new_fleets(&Server { fleet, ..Server::default() }, FEWEST_FLEETS);
        let confirmed = context.free_names.confirm(&context.client, &context.cache, &fleets[0]);
        assert_eq!(confirmed.await, expected);
    }
}
