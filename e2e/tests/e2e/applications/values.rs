//! No value that a tenant has written is pruned.

use fleetwright_e2e::prelude::*;
use kube::api::DeleteParams;

use super::{Platform, platform::definition};

pub(super) fn tests() -> Tests {
    // Any other test's operator would write the CRD that this one's is kept from writing.
    let race = tests![a_value_written_while_the_schema_changes_is_kept].group(Group::Alone);
    race.and(tests![values_that_the_schema_allows_and_does_not_list_reach_the_chart])
}

async fn values_that_the_schema_allows_and_does_not_list_reach_the_chart(
    t: &TestContext,
) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    let spec = json!({
        "global": {"registry": "mirror"},
        "disk": {"size": "2Gi", "class": "slow", "iops": 3000},
        "users": {"admin": {"role": "owner", "quota": {"rows": 5}}},
        "guests": [{"role": "reader", "until": "May"}],
    });

    assert_eq!(postgres.running("db", spec.clone()).await?["spec"], spec);

    let rendered = platform.rendered("postgres-db").await?;
    for key in ["global", "disk", "users", "guests"] {
        assert_eq!(rendered[key], spec[key]);
    }
    Ok(())
}

async fn a_value_written_while_the_schema_changes_is_kept(t: &TestContext) -> Result<()> {
    let platform = Platform::open(t).await?;
    let closed = |fields: Value| json!({"properties": fields, "additionalProperties": false});
    let (text, a) = (json!({"type": "string"}), json!({"a": {"type": "integer"}}));
    let before = closed(json!({
        "removed": text,
        "list": {"items": closed(a.clone())},
        "closes": {"properties": a},
        "map": {"additionalProperties": text},
        "toText": closed(a.clone()),
        "toPort": {},
        "toList": {},
    }));
    let after = closed(json!({
        "list": {"items": closed(json!({"b": text}))},
        "closes": closed(a.clone()),
        "map": closed(a.clone()),
        "toList": {"items": closed(a)},
        "toText": text,
        "toPort": {"type": ["integer", "string"]},
    }));
    let mut spec = definition("Race", "race-")?;
    spec["schema"] = before;
    let races = platform.define("race", spec).await?;
    races.create("early", json!({})).await?;
    let held = t.proxy.hold(|call| call.is(Verb::Patch, "customresourcedefinitions"));
    let change = json!([{"op": "replace", "path": "/spec/schema", "value": after}]).to_string();
    t.kubectl(&["patch", "appdef/race", "--type=json", "-p", &change]).await?;
    held.arrived().await?;
    let dropped =
        json!({"removed": "mine", "list": [{"a": 1}], "closes": {"b": 2}, "map": {"key": "value"}});
    let retyped = json!({"toText": {"a": 3}, "toPort": {"a": 4}, "toList": [{"b": 5}]});

    races.patch("early", json!({"spec": dropped})).await?;
    races.create("late", retyped.clone()).await?;
    held.release();

    platform.definitions.reaches("race", "Served").await?;
    for (spec, says) in [
        (r#"{"removed": "new"}"#, "the chart's schema no longer has this field"),
        (r#"{"toPort": true}"#, "spec.toPort"),
        (r#"{"typo": 1}"#, r#"unknown field "spec.typo""#),
    ] {
        let object = json!(races.object("new", serde_json::from_str(spec)?)).to_string();
        t.eventually("the new schema to be served", async || {
            let output =
                t.run(t.kubectl_path(), &["create", "--dry-run=server", "-f-"], &object).await?;
            ensure!(output.code == 1 && output.stderr.contains(says), "{output:?}");
            Ok(())
        })
        .await?;
    }
    // A write stores the whole object anew, under the schema that is served now.
    races.patch("early", json!({"metadata": {"labels": {"written": "again"}}})).await?;
    let status = r#"-p={"status": {"chartVersion": "again"}}"#;
    t.kubectl(&["patch", "race/late", "--subresource=status", "--type=merge", status]).await?;
    for (name, values) in [("early", dropped), ("late", retyped)] {
        assert_eq!(races.get(name).await?["spec"], values);
        races.delete(name, DeleteParams::background()).await?;
    }
    platform.definitions.delete("race", DeleteParams::background()).await
}
