//! `fleetwright plan` says what then happens, and changes nothing.

use fleetwright_e2e::{Manifest, Output, binary, prelude::*};

pub(crate) fn tests() -> Tests {
    tests![
        the_members_that_it_names_are_those_that_restart,
        a_deployment_is_planned_too,
        a_bucket_that_is_taken_is_refused_and_one_that_moves_stops_all,
        a_pace_that_changes_meanwhile_spoils_no_plan
    ]
    .and(tests![what_would_be_refused_is_reported].without_operator())
}

async fn run(t: &TestContext, line: &str, stdin: &str) -> Result<Output> {
    t.run(binary("fleetwright")?, &line.split(' ').collect::<Vec<_>>(), stdin).await
}

async fn plan(t: &TestContext, manifest: &Manifest<'_>) -> Result<Value> {
    let output = run(t, "plan -f- -ojson", &manifest.json().to_string()).await?;
    ensure!(output.code == 0, "{output:?}");
    Ok(serde_json::from_str::<Value>(&output.stdout)?["fleets"][0].take())
}

fn with_secret(manifest: Manifest<'_>) -> Manifest<'_> {
    let variables = json!([{"name": "KEY", "value": "hunter2"}]);
    let container = json!({"name": "service", "image": V2, "args": ["hunter2"], "env": variables});
    manifest.with_pod(json!({"containers": [container]}))
}

async fn the_members_that_it_names_are_those_that_restart(t: &TestContext) -> Result<()> {
    let (old, new) = (t.persistent("queue"), with_secret(t.persistent("queue")));
    let fleet = old.running().await?;
    let settled = run(t, "plan --fail-on-restart", "").await?;
    assert_eq!((settled.code, settled.stdout), (0, format!("{}/queue: no change\n", t.namespace)));
    let scaled = plan(t, &old.clone().with(json!({"replicas": 2, "isolation": {}}))).await?;
    assert_eq!(
        (&scaled["restarts"], &scaled["replicas"]),
        (&json!([]), &json!({"from": 3, "to": 2}))
    );
    assert_eq!(
        scaled["changes"][1],
        json!({"action": "create", "kind": "NetworkPolicy", "name": "queue", "paths": []})
    );

    let drastic = old.clone().with(json!({"replicas": 0, "deletionPolicy": "Delete"}));
    let says = ["queue: all members stop", "scales to 0", "deletionPolicy: Delete"];
    run(t, "plan -f- --fail-on-restart", &drastic.json().to_string()).await?.expect(0, &says);

    fleet.fail(0, Fault::Unready).await?;
    let start = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(12)).strftime("%H:%M");
    let windows = json!([{"start": start.to_string(), "duration": "1h"}]);
    for (maintenance, says) in
        [(json!({"paused": true}), "is paused"), (json!({"windows": windows}), "window at")]
    {
        let held = new.clone().with(json!({"maintenance": maintenance})).json().to_string();
        let Output { code, stdout, stderr } = run(t, "plan -f- --fail-on-restart", &held).await?;
        assert!(code == 1 && stdout.contains(says), "{stdout}{stderr}");
        assert!(
            stdout.contains("containers[service].env[KEY]") && !stdout.contains("hunter2"),
            "{stdout}"
        );
    }
    let planned = plan(t, &new).await?;
    assert_eq!(fleet.get().await?.metadata.generation, Some(1));
    t.check_undisturbed().await?;

    fleet.patch(new.json()["spec"].take()).await?;
    fleet.pod_that(0, "is updated", |pod| pod.image() == V2).await?;
    assert_eq!(
        plan(t, &old).await?["restarts"],
        json!(["queue-0"]),
        "going back spares the others"
    );
    fleet.cure(0);
    fleet.ready().await?;
    assert_eq!(planned["restarts"], json!(t.history().await?.restarted()));
    Ok(())
}

async fn a_deployment_is_planned_too(t: &TestContext) -> Result<()> {
    let created = plan(t, &t.bucket("web")).await?;
    assert_eq!(created["changes"].as_array().map(Vec::len), Some(5), "{created}");
    let fleet = t.bucket("web").with(json!({"replicas": 2})).running().await?;

    let same = plan(t, &t.bucket("web")).await?;
    let changed = plan(t, &with_secret(t.bucket("web"))).await?;

    assert_eq!((&same["changes"], &same["restarts"]), (&json!([]), &json!([])));
    let pods: Vec<_> = fleet.pods().await?.iter().map(Pod::name_any).collect();
    assert_eq!(changed["restarts"], json!(pods));
    Ok(())
}

async fn a_bucket_that_is_taken_is_refused_and_one_that_moves_stops_all(
    t: &TestContext,
) -> Result<()> {
    let on = |name, prefix| {
        let url = format!("s3://{}/{prefix}", t.namespace);
        t.bucket(name).with(json!({"replicas": 1, "bucket": {"url": url}}))
    };
    on("web", "a").running().await?;

    let (late, both) =
        (on("late", "a/b"), format!("{}\n---\n{}", on("x", "c").json(), on("y", "c").json()));
    run(t, "plan -f-", &late.json().to_string()).await?.expect(1, &["reserved for Fleet web"]);
    run(t, "plan -f-", &both).await?.expect(1, &["/x in this plan"]);

    let moved = plan(t, &on("web", "b")).await?;
    assert_eq!(
        (&moved["strategy"], &moved["warnings"][0]["reason"]),
        (&json!("FullStop"), &json!("BucketMoves"))
    );
    let respelled = plan(t, &on("web", "a/")).await?;
    assert_eq!(
        (&respelled["strategy"], &respelled["warnings"]),
        (&json!("OneAtATime"), &json!([]))
    );
    Ok(())
}

async fn a_pace_that_changes_meanwhile_spoils_no_plan(t: &TestContext) -> Result<()> {
    t.persistent("queue").running().await?;
    t.operator.kill();
    let set_pace = async |pace: Value| {
        t.patch::<StatefulSet>("queue", json!({"spec": {"updateStrategy": pace}})).await
    };
    set_pace(json!({"type": "OnDelete", "rollingUpdate": null})).await?;
    let (proxy, kubeconfig) = t.detour().await?;
    let dry_run = proxy.hold(|call| call.is(Verb::Patch, "statefulsets"));

    let line = format!("plan -f- --kubeconfig={}", kubeconfig.display());
    let manifest = with_secret(t.persistent("queue")).json().to_string();
    let (output, ()) = tokio::try_join!(run(t, &line, &manifest), async {
        dry_run.arrived().await?;
        set_pace(json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 3}})).await?;
        dry_run.release();
        Ok(())
    })?;

    output.expect(0, &["queue-2"]);
    assert!(!output.stdout.contains("updateStrategy"), "{output:?}");
    Ok(())
}

async fn what_would_be_refused_is_reported(t: &TestContext) -> Result<()> {
    t.persistent("queue").create().await?;
    t.kubectl(&["create", "configmap", "queue-peers"]).await?;
    let queue = |spec| t.persistent("queue").with(spec).json().to_string();
    for (input, code, says) in [
        (queue(json!({"peerServiceName": "other"})), 1, "immutable"),
        (queue(json!({"replcas": 5})), 1, "invalid: unknown field \\\"spec.replcas"),
        (queue(json!({"template": {"spec": {"dnsPolicy": "Odd"}}})), 1, "dnsPolicy"),
        (
            queue(json!({"template": {"spec": {"volumes": [{"name": "data"}]}}})),
            1,
            "name of a disk",
        ),
        (queue(json!({"peers": {}})), 1, "ConfigMap"),
        (
            t.persistent("new").with(json!({"peers": {}})).json().to_string(),
            0,
            "ConfigMap new-peers",
        ),
        ("kind: ConfigMap".into(), 2, "holds no Fleet"),
        ("a: [".into(), 2, "error"),
    ] {
        let output = run(t, "plan -f-", &input).await?;
        assert!(output.code == code && format!("{output:?}").contains(says), "{says}: {output:?}");
    }
    assert!(t.names::<StatefulSet>().await?.is_empty() && t.names::<Service>().await?.is_empty());
    Ok(())
}
