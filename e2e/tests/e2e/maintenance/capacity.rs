//! `spec.capacity`.

use fleetwright_e2e::{Status, binary, prelude::*};

use super::gate_server::{Gates, PATH, Reply};

pub(super) fn tests() -> Tests {
    tests![
        a_scale_in_waits_until_the_others_report_room,
        a_deployment_whose_load_is_unknown_is_not_scaled_in,
        the_fleet_follows_its_load_as_far_as_its_mode_and_an_autoscaler_allow,
    ]
}

async fn no_room(fleet: &Fleet<'_>, cause: &str) -> Result<()> {
    let is_so =
        |it: &Status| it.reason_of("Ready") == "NoRoom" && it.message_of("Ready").contains(cause);
    fleet.until(&format!("to say that {cause}"), is_so).await.map(drop)
}

async fn a_scale_in_waits_until_the_others_report_room(t: &TestContext) -> Result<()> {
    let members = Gates::start(&t.fleet("queue")).await?;
    let report = |load: f64| {
        let reply = Reply::new(200, &json!({"stats": {"load": load}}).to_string());
        (0..3).for_each(|ordinal| members.set(ordinal, reply.clone()));
    };
    let load = json!({"port": members.spec()["gate"]["port"], "path": PATH, "field": "stats.load"});
    let capacity = json!({"capacity": {"load": load, "stableFor": "1s"}});
    let queue = t.persistent("queue").with(capacity).running().await?;
    assert!(members.asked(0).is_empty(), "a guard asks only before a scale-in");

    t.kubectl(&["scale", "fleet/queue", "--replicas=1"]).await?;
    no_room(&queue, "reports no load").await?;
    report(0.6);
    no_room(&queue, "more than").await?;
    t.check_undisturbed().await?;

    report(0.5);
    queue.counts_ready(2).await?;
    no_room(&queue, "more than").await?;
    report(0.4);
    queue.ready().await?;
    assert_eq!(queue.history().await?.stopped(), ["queue-2", "queue-1"]);
    assert!(!t.proxy.calls().iter().any(|call| call.resource == "horizontalpodautoscalers"));
    Ok(())
}

async fn a_deployment_whose_load_is_unknown_is_not_scaled_in(t: &TestContext) -> Result<()> {
    let capacity = json!({"load": {"port": 1, "path": PATH, "field": "load"}});
    let web = t.bucket("web").with(json!({"capacity": capacity})).running().await?;

    web.scale(2).await?;

    no_room(&web, "reports no load").await?;
    t.check_undisturbed().await?;
    web.patch(json!({"capacity": null})).await?;
    assert_eq!(web.ready().await?.json["capacity"], Value::Null);
    Ok(())
}

async fn the_fleet_follows_its_load_as_far_as_its_mode_and_an_autoscaler_allow(
    t: &TestContext,
) -> Result<()> {
    let file = t.own_folder()?.join("load");
    let report = |load: &str| {
        std::fs::write(file.with_extension("new"), format!("{load}\n"))?;
        std::fs::rename(file.with_extension("new"), &file)
    };
    report("0.9")?;
    let status = r#"read -r load <"$FILE"; [ $FLEET_MEMBER = db-0 ] && role=leader || role=follower; echo role=$role load=$load"#;
    let hooks = json!({"env": [{"name": "FILE", "value": file}], "status": status});
    let capacity = json!({"mode": "Shadow", "minReplicas": 2, "maxReplicas": 3, "stableFor": "1s"});
    let db = t
        .persistent("db")
        .with(json!({"replicas": 2, "hooks": hooks, "capacity": capacity}))
        .running()
        .await?;
    let says = async |words: &str| {
        let holds = |it: &Status| it.json["capacity"].to_string().contains(words);
        db.until(&format!("to say {words}"), holds).await
    };
    assert_eq!(says("LoadHigh").await?.json["capacity"]["recommended"], 3);
    t.run(binary("fleetwright")?, &["status", "db"], "")
        .await?
        .expect(0, &["3 members are recommended"]);

    let target = json!({"apiVersion": "fleetwright.dev/v1alpha1", "kind": "Fleet", "name": "db"});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 3});
    let metadata = json!({"name": "theirs"});
    t.create(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})).await?;
    db.patch(json!({"capacity": {"mode": "ScaleOut"}})).await?;
    says("HorizontalPodAutoscaler theirs").await?;
    t.check_undisturbed().await?;

    t.kubectl(&["delete", "hpa", "theirs"]).await?;
    assert!(db.event("Scaled").await?.contains("from 2 to 3"));
    says("AtMaxReplicas").await?;

    report("0.1")?;
    says("LoadLow").await?;
    assert_eq!(db.get().await?.data["spec"]["replicas"], 3);
    db.patch(json!({"capacity": {"mode": "Automatic"}})).await?;
    db.until("to have shrunk", |it| it.is("Ready") && it.json["replicas"] == 2).await?;
    assert_eq!(db.history().await?.stopped(), ["db-2"]);
    Ok(())
}
