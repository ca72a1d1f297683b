//! `upgrade` and `restore` under kills and beside other writers.

use std::cell::Cell;

use fleetwright_e2e::prelude::*;
use fleetwright_proxy::Held;
use k8s_openapi::api::core::v1::Secret;

use super::books::{Books, TOKEN_SECRET, owners_of};

pub(super) fn tests() -> Tests {
    let sweeps = tests![
        an_upgrade_resumes_after_a_kill_at_any_write,
        a_restore_resumes_after_a_kill_at_any_write
    ];
    tests![
        a_write_in_the_old_shape_is_carried_over_or_refused,
        a_moved_value_that_someone_removes_fails_it,
        a_value_with_no_rule_that_arrives_midway_stops_it,
        no_write_of_a_busy_neighbour_is_lost,
    ]
    .and(sweeps.slow())
}

/// More than any run makes, so that a sweep that never ends fails.
const MOST_WRITES: usize = 40;

pub(super) async fn detour(t: &TestContext) -> Result<(fleetwright_proxy::Proxy, String)> {
    let (proxy, kubeconfig) = t.detour().await?;
    Ok((proxy, format!("--kubeconfig={}", kubeconfig.display())))
}

/// Runs `command` until its `nth` write is made. Returns whether it made that many.
pub(super) async fn killed_at(
    t: &TestContext,
    nth: usize,
    command: impl AsyncFnOnce(&str) -> Result<fleetwright_e2e::Output>,
) -> Result<bool> {
    let (proxy, through) = detour(t).await?;
    let kill = proxy.cut_off_after_write(nth);
    let killed = tokio::select! {
        caught = kill.caught(1) => caught.map(|_| true)?,
        output = command(&through) => output?.code != 0 && proxy.writes().len() >= nth,
    };
    if killed {
        // Objects are written side by side, and the next run would take a late write for another's.
        t.eventually("every write to land", async || {
            ensure!(proxy.writes().iter().all(|it| it.code.is_some()), "one has not");
            Ok(())
        })
        .await?;
    }
    Ok(killed)
}

async fn delete_secrets(t: &TestContext) -> Result<()> {
    t.api::<Secret>().delete_collection(&Default::default(), &Default::default()).await?;
    Ok(())
}

async fn an_upgrade_resumes_after_a_kill_at_any_write(t: &TestContext) -> Result<()> {
    for nth in 1..MOST_WRITES {
        delete_secrets(t).await?;
        let books = Books::installed(t, &format!("n{nth}")).await?;
        let before = books.contents("v1alpha1").await?;

        if !killed_at(t, nth, async |through| books.upgrade(&[through]).await).await? {
            ensure!(nth > 10, "it ended after only {nth} writes");
            return books.check_upgraded().await;
        }

        books.upgrade(&[]).await?.expect(0, &[]);
        t.eventually("the new CRD", async || books.get("v1", "main").await).await?;
        books.check_upgraded().await?;
        books.restore(&[]).await?.expect(0, &[]);
        assert_eq!(books.contents("v1alpha1").await?, before, "after a kill at write {nth}");
    }
    bail!("it never ran to its end")
}

async fn a_restore_resumes_after_a_kill_at_any_write(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    for nth in 1..MOST_WRITES {
        books.upgrade(&[]).await?.expect(0, &[]);

        let killed = killed_at(t, nth, async |through| books.restore(&[through]).await).await?;

        books.restore(&[]).await?.expect(0, &[]);
        books.check_crd_is("old-crd.yaml").await?;
        let main = books.get("v1alpha1", "main").await?;
        assert_eq!(
            owners_of(&main, "/f:spec/f:admin"),
            ["someone-else"],
            "after a kill at write {nth}"
        );
        assert_eq!(books.contents("v1alpha1").await?, before, "after a kill at write {nth}");
        if !killed {
            ensure!(nth > 6, "it ended after only {nth} writes");
            return Ok(());
        }
        std::fs::remove_dir_all(books.folder.join("backup"))?;
    }
    bail!("it never ran to its end")
}

pub(super) fn seals(call: &Call) -> bool {
    call.is_write()
        && call.resource == "customresourcedefinitions"
        && call.body.to_string().contains(r#""not":{}"#)
}

fn trims(call: &Call) -> bool {
    call.is_write() && call.resource == "customresourcedefinitions/status"
}

/// Does `meanwhile` once the held request has come, and then lets it through.
pub(super) async fn at(held: Held, meanwhile: impl Future<Output = Result<()>>) -> Result<()> {
    held.arrived().await?;
    meanwhile.await
}

async fn a_write_in_the_old_shape_is_carried_over_or_refused(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str(), "--allow-writers"];
    let late = at(proxy.hold(seals), async {
        books
            .patch("v1alpha1", "main", json!({"admin": false, "profiler": {"token": "rotated"}}))
            .await?;
        let mut newcomer = books.documents("objects.yaml")?.remove(1);
        newcomer["metadata"]["name"] = json!("newcomer");
        newcomer["spec"] = json!({"admin": true});
        t.create(newcomer).await.map(drop)
    });
    let too_late = at(proxy.hold(trims), async {
        let refused = books.patch("v1alpha1", "main", json!({"admin": true})).await;
        ensure!(refused.is_err(), "the sealed bridge took a value that would be dropped");
        books.patch("v1alpha1", "main", json!({"size": 4})).await
    });

    let (output, (), ()) = tokio::try_join!(books.upgrade(&through), late, too_late)?;

    output.expect(0, &[]);
    let main = books.get("v1", "main").await?["spec"].take();
    assert_eq!((&main["superuser"], &main["size"]), (&json!(false), &json!(4)));
    assert_eq!(books.secret(TOKEN_SECRET, "token").await?, "rotated");
    assert_eq!(books.get("v1", "newcomer").await?["spec"]["superuser"], true);
    Ok(())
}

/// That is what an update does from a client that knows only the old shape.
async fn a_moved_value_that_someone_removes_fails_it(t: &TestContext) -> Result<()> {
    for (label, moment) in [("bridge", seals as fn(&Call) -> bool), ("final", trims)] {
        delete_secrets(t).await?;
        let books = Books::installed(t, label).await?;
        let (proxy, through) = detour(t).await?;
        let through = [through.as_str(), "--allow-writers"];
        let removal = at(proxy.hold(moment), books.patch("v1", "main", json!({"endpoints": null})));

        let (output, ()) = tokio::try_join!(books.upgrade(&through), removal)?;

        let words = ["main: spec.endpoints was written, and someone has removed it"];
        output.expect(1, &words);
        books.upgrade(&[]).await?.expect(1, &words);
        books.restore(&["--merge-edits"]).await?.expect(0, &[]);
        assert_eq!(books.get("v1alpha1", "main").await?["spec"]["endpoint"]["port"], 5432);
    }
    Ok(())
}

async fn a_value_with_no_rule_that_arrives_midway_stops_it(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    books.patch("v1alpha1", "main", json!({"tracing": null})).await?;
    books.edit("rules.yaml", "spec.tracing", "spec.unused")?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str(), "--allow-writers"];
    let tracing = json!({"collector": "late"});
    let late =
        at(proxy.hold(seals), books.patch("v1alpha1", "reports", json!({"tracing": tracing})));

    let (output, ()) = tokio::try_join!(books.upgrade(&through), late)?;

    output.expect(1, &["reports: spec.tracing would be lost"]);
    assert_eq!(books.get("v1", "reports").await?["spec"]["tracing"], tracing);
    books.edit("rules.yaml", "spec.unused", "spec.tracing")?;
    books.upgrade(&[]).await?.expect(0, &["resume"]);
    books.check_upgraded().await
}

async fn no_write_of_a_busy_neighbour_is_lost(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str(), "--allow-writers"];
    let size = Cell::new(3);
    let write = |call: &Call| call.is_write() && call.name == "main";
    let neighbour = async {
        let mut held = proxy.hold(write);
        // Gets in just ahead of every other write to the object, so that each of those conflicts.
        for round in 0..MOST_WRITES {
            held.arrived().await?;
            if round % 2 == 0 {
                books.patch("v1alpha1", "main", json!({"size": size.get() + 1})).await?;
                size.set(size.get() + 1);
            }
            held = proxy.hold(write);
        }
        bail!("the upgrade never got through")
    };

    let output = tokio::select! {
        output = books.upgrade(&through) => output?,
        failure = neighbour => return failure,
    };

    output.expect(0, &[]);
    assert!(size.get() > 5, "there were too few conflicts");
    assert_eq!(books.get("v1", "main").await?["spec"]["size"], size.get());
    books.patch("v1", "main", json!({"size": 3})).await?;
    books.check_upgraded().await
}
