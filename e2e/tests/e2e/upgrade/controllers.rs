//! `upgrade` and `restore` beside the CRD's own controller.

use fleetwright_e2e::prelude::*;
use kube::api::{Patch, PatchParams};

use super::{
    books::Books,
    disturbed::{at, detour, killed_at, seals},
};

pub(super) fn tests() -> Tests {
    tests![
        a_running_controller_is_found_by_its_rights,
        a_held_controller_has_no_pod_while_values_move,
        a_hold_outlasts_a_kill_and_ends_with_a_rollback,
        a_writer_is_noticed_before_the_first_write,
        a_writer_that_only_reacts_rolls_it_back_after_one_object,
    ]
}

const NAME: &str = "books-operator";

/// A Deployment whose account has the rights of the Kind's controller.
async fn run_controller(t: &TestContext, books: &Books<'_>) -> Result<()> {
    t.kubectl(&["create", "serviceaccount", NAME]).await?;
    let rule = json!({"apiGroups": [books.group], "resources": ["clusters", "clusters/status"], "verbs": ["watch", "update"]});
    t.create(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": NAME}, "rules": [rule]})).await?;
    let account = format!("--serviceaccount={}:{NAME}", t.namespace);
    t.kubectl(&["create", "rolebinding", NAME, &format!("--role={NAME}"), &account]).await?;
    let pod = json!({
        "metadata": {"labels": {"app": NAME}},
        "spec": {"serviceAccountName": NAME, "containers": [{"name": "main", "image": V1}]},
    });
    let spec = json!({"replicas": 2, "selector": {"matchLabels": {"app": NAME}}, "template": pod});
    t.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": NAME}, "spec": spec})).await?;
    await_pods(t).await
}

async fn await_pods(t: &TestContext) -> Result<()> {
    t.eventually("the controller's Pods", async || {
        ensure!(t.names::<Pod>().await?.len() == 2, "they are not both there");
        Ok(())
    })
    .await
}

fn hold_it(t: &TestContext, books: &Books) -> Result<()> {
    let hold =
        format!("  holdControllers: [{{namespace: {}, name: {NAME}}}]\n  fields:", t.namespace);
    books.edit("rules.yaml", "  fields:", &hold)
}

async fn replicas(t: &TestContext) -> Result<Value> {
    Ok(t.json::<Deployment>(NAME).await?["spec"]["replicas"].take())
}

async fn report_status(books: &Books<'_>, name: &str) -> Result<()> {
    let params = PatchParams { field_manager: Some(NAME.into()), ..Default::default() };
    let status = Patch::Merge(json!({"status": {"phase": "Reconciling"}}));
    Ok(books.api("v1alpha1").patch_status(name, &params, &status).await.map(drop)?)
}

async fn a_running_controller_is_found_by_its_rights(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    run_controller(t, &books).await?;
    let found = format!("Deployment {}/{NAME} is running", t.namespace);

    books.upgrade(&["--dry-run"]).await?.expect(1, &[&found, "holdControllers"]);

    books.edit("old-crd.yaml", "minimum: 1", "minimum: 0")?;
    let no_value_moves =
        ["upgrade", "-f", &books.path("old-crd.yaml"), "--backup", &books.path("other")];
    books.run(&no_value_moves, &[]).await?.expect(0, &[]);
    books.upgrade(&["--allow-writers"]).await?.expect(0, &[]);
    books.restore(&[]).await?.expect(1, &[&found]);
    books.check_upgraded().await
}

async fn a_held_controller_has_no_pod_while_values_move(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    run_controller(t, &books).await?;
    hold_it(t, &books)?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str()];
    let is_stopped = async || {
        ensure!(t.names::<Pod>().await?.is_empty() && replicas(t).await? == 0, "it is running");
        Ok(())
    };
    let first_write = || proxy.hold(|call| call.is_write() && call.resource == "clusters");

    let (first, last) = (at(first_write(), is_stopped()), at(proxy.hold(seals), is_stopped()));
    tokio::try_join!(books.upgrade(&through), first, last)?.0.expect(0, &[]);
    books.check_upgraded().await?;
    await_pods(t).await?;
    let first = at(first_write(), is_stopped());
    tokio::try_join!(books.restore(&through), first)?.0.expect(0, &[]);

    assert_eq!(replicas(t).await?, 2);
    books.check_crd_is("old-crd.yaml").await
}

async fn a_hold_outlasts_a_kill_and_ends_with_a_rollback(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    run_controller(t, &books).await?;
    hold_it(t, &books)?;
    ensure!(killed_at(t, 8, async |through| books.upgrade(&[through]).await).await?, "not killed");
    assert_eq!(replicas(t).await?, 0);
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str()];
    let git_ops = at(proxy.hold(seals), async {
        t.patch::<Deployment>(NAME, json!({"spec": {"replicas": 1}})).await.map(drop)
    });

    let (output, ()) = tokio::try_join!(books.upgrade(&through), git_ops)?;

    output.expect(1, &["back up while it was held", "was rolled back"]);
    assert_eq!(books.contents("v1alpha1").await?, before);
    assert!(t.get::<Deployment>(NAME).await?.labels().is_empty(), "it is still marked as held");
    Ok(())
}

async fn a_writer_is_noticed_before_the_first_write(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str()];
    let mut held = proxy.hold(|call| call.reads("rolebindings"));
    // After the search for controllers, one list begins the quiet period and the next ends it.
    let writer = async {
        for _ in 0..2 {
            held.arrived().await?;
            held = proxy.hold(|call| call.reads("clusters"));
        }
        at(held, report_status(&books, "reports")).await
    };

    let (output, ()) = tokio::try_join!(books.upgrade(&through), writer)?;

    output.expect(1, &["reports: someone else is writing to it", NAME, "Nothing was changed"]);
    assert!(proxy.writes().is_empty());
    Ok(())
}

async fn a_writer_that_only_reacts_rolls_it_back_after_one_object(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.get("v1alpha1", "main").await?["spec"].take();
    let (proxy, through) = detour(t).await?;
    let through = [through.as_str()];
    let looks_again = proxy.hold(|call| call.is(Verb::Get, "clusters"));
    let reaction = at(looks_again, report_status(&books, "main"));

    let (output, ()) = tokio::try_join!(books.upgrade(&through), reaction)?;

    output.expect(1, &["main: someone else is writing to it", "was rolled back"]);
    books.check_crd_is("old-crd.yaml").await?;
    assert_eq!(books.get("v1alpha1", "main").await?["spec"], before);
    let moved = |call: &Call| call.name == "reports" && call.body.to_string().contains("superuser");
    assert!(!proxy.writes().iter().any(moved), "a second object was rewritten");
    Ok(())
}
