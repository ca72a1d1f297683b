//! The proxy, with the test in the operator's place.

use fleetwright_e2e::prelude::*;
use futures::{FutureExt, StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, Patch, Preconditions, WatchEvent, WatchParams};
use kube::{Api, Client, Config};

pub(super) fn tests() -> Tests {
    tests![
        a_request_beyond_the_operators_permissions_is_a_violation,
        a_write_that_breaks_a_promise_is_a_violation,
        a_refused_write_is_not_made_but_one_whose_answer_is_lost_is,
        nothing_follows_the_last_write,
        a_held_write_loses_the_race,
        a_repeat_of_a_held_write_cannot_overtake_it,
        a_stalled_watch_stays_open_and_silent,
    ]
}

fn proxied(t: &TestContext) -> Result<Client> {
    let mut config = Config::new(t.proxy.url().parse()?);
    config.default_namespace = t.namespace.clone();
    config.default_retry = false;
    Ok(Client::try_from(config)?)
}

fn service(name: &str) -> Value {
    let spec = json!({"clusterIP": "None"});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
}

/// The status of the answer, or `None` if there was none.
async fn create_service(t: &TestContext, name: &str) -> Result<Option<u16>> {
    let services = Api::<Service>::default_namespaced(proxied(t)?);
    Ok(match services.create(&Default::default(), &serde_json::from_value(service(name))?).await {
        Ok(_) => Some(201),
        Err(kube::Error::Api(status)) => Some(status.code),
        Err(_) => None,
    })
}

async fn a_request_beyond_the_operators_permissions_is_a_violation(t: &TestContext) -> Result<()> {
    let secrets = Api::<Secret>::default_namespaced(proxied(t)?);

    assert!(secrets.list(&Default::default()).await.is_err());

    let violations = t.proxy.take_violations();
    assert!(matches!(&violations[..], [one] if one.starts_with("List secrets")), "{violations:?}");
    Ok(())
}

async fn a_write_that_breaks_a_promise_is_a_violation(t: &TestContext) -> Result<()> {
    let db = super::nodes::plain_members(t).await?;
    t.persistent("db").create().await?;
    let only =
        |uid| DeleteParams::default().preconditions(Preconditions { uid, resource_version: None });
    let broke = |promise: &str| {
        let violations = t.proxy.take_violations();
        assert!(matches!(&violations[..], [one] if one.contains(promise)), "{violations:?}");
    };
    let claims = Api::<PersistentVolumeClaim>::default_namespaced(proxied(t)?);
    let pods = Api::<Pod>::default_namespaced(proxied(t)?);

    claims.delete("data-db-0", &only(Some(db.disk(0).await?.claim_uid))).await?;
    broke("a Ready member keeps its disk");

    db.fail(1, Fault::CrashLoop).await?;
    claims.delete("data-db-1", &only(Some(db.disk(1).await?.claim_uid))).await?;
    broke("while another member's replacement is not Ready");

    db.hang_on_stop(2);
    pods.delete("db-2", &only(db.pod(2).await?.uid())).await?;
    broke("no healthy member is stopped while another is down");

    pods.delete("db-2", &only(db.pod(2).await?.uid()).grace_period(0)).await?;
    broke("past its grace period");

    pods.delete("db-1", &Default::default()).await?;
    broke("UID precondition");

    let halved = json!([{"op": "add", "path": "/spec/replicas", "value": 1}]);
    Api::<StatefulSet>::default_namespaced(proxied(t)?)
        .patch("db", &Default::default(), &Patch::<()>::Json(serde_json::from_value(halved)?))
        .await?;
    broke("one member at a time");
    db.let_stop(2);
    Ok(())
}

async fn a_refused_write_is_not_made_but_one_whose_answer_is_lost_is(
    t: &TestContext,
) -> Result<()> {
    let _refuse = t.proxy.inject(Trouble::Status(429), 1, Call::is_write);
    let _lose = t.proxy.inject(Trouble::LostAnswer, 1, Call::is_write);

    assert_eq!(create_service(t, "refused").await?, Some(429));
    assert_eq!(create_service(t, "unanswered").await?, Some(504));
    assert_eq!(create_service(t, "untroubled").await?, Some(201));

    assert_eq!(t.names::<Service>().await?, ["unanswered", "untroubled"]);
    Ok(())
}

async fn nothing_follows_the_last_write(t: &TestContext) -> Result<()> {
    let _death = t.proxy.cut_off_after_write(2);

    assert_eq!(create_service(t, "first").await?, Some(201));
    assert_eq!(create_service(t, "last").await?, None);
    assert_eq!(create_service(t, "too-late").await?, None);

    t.eventually("the last write", async || t.get::<Service>("last").await).await?;
    t.proxy.reconnect();
    assert_eq!(create_service(t, "reborn").await?, Some(201));
    assert_eq!(t.names::<Service>().await?, ["first", "last", "reborn"]);
    Ok(())
}

async fn a_held_write_loses_the_race(t: &TestContext) -> Result<()> {
    let held = t.proxy.hold(|call| call.is(Verb::Create, "services"));
    let get_in_first = async {
        held.arrived().await?;
        t.create(service("contested")).await?;
        held.release();
        Ok(())
    };

    let (answer, ()) = tokio::try_join!(create_service(t, "contested"), get_in_first)?;

    assert_eq!(answer, Some(409));
    Ok(())
}

async fn a_repeat_of_a_held_write_cannot_overtake_it(t: &TestContext) -> Result<()> {
    let held = t.proxy.hold(|call| call.is(Verb::Create, "services"));
    let until_the_deadline = async {
        t.outlast(held.arrived().await?.at, 15).await;
        anyhow::Ok(())
    };
    tokio::select! {
        answer = create_service(t, "db") => bail!("it was not held, and got {answer:?}"),
        waited = until_the_deadline => waited?,
    }
    let other_goes_first = async {
        let answer = create_service(t, "other").await;
        held.release();
        answer
    };

    let answers = tokio::try_join!(create_service(t, "db"), other_goes_first)?;

    assert_eq!(answers, (Some(409), Some(201)));
    Ok(())
}

async fn a_stalled_watch_stays_open_and_silent(t: &TestContext) -> Result<()> {
    let services = Api::<Service>::default_namespaced(proxied(t)?);
    // A bookmark or a refusal that was sent before the stall would look like one sent during it.
    let params = WatchParams::default().disable_bookmarks();
    t.create(service("old")).await?;
    let caught_up = async || {
        let mut watch = services.watch(&params, "0").await?.boxed();
        let first = watch.try_next().await?;
        ensure!(matches!(first, Some(WatchEvent::Added(_))), "it began with {first:?}");
        Ok(watch)
    };
    let mut stalled = t.eventually("a watch", caught_up).await?;
    t.proxy.stall_watches();
    let mut fresh = t.eventually("another watch", caught_up).await?;

    t.create(service("news")).await?;

    assert!(fresh.try_next().await?.is_some());
    let heard = stalled.next().now_or_never();
    assert!(heard.is_none(), "it is neither fed nor ended: {heard:?}");
    t.proxy.drop_watches();
    assert!(stalled.try_next().await?.is_none());
    Ok(())
}
