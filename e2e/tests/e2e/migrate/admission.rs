//! Webhooks and policies that refuse or undo part of what a migration writes.

use fleetwright_e2e::{Webhook, prelude::*};

use super::{
    holding::Controller,
    shop::{GROUP, NEW, OLD, Shop, reference},
};

pub(super) fn tests() -> Tests {
    tests![
        what_a_dry_run_shows_stops_a_source_before_any_write,
        a_refusal_of_the_last_write_to_the_last_child_is_found_before_any_write,
        what_only_a_write_shows_fails_every_run_until_it_is_stored,
        a_revert_or_a_finish_that_admission_would_undo_writes_nothing,
    ]
}

fn remove(object: &mut Value, parent: &str, key: &str) {
    object.pointer_mut(parent).and_then(Value::as_object_mut).map(|it| it.remove(key));
}

/// Does to each target what its name says.
async fn meddle_with_targets(t: &TestContext) -> Result<Webhook> {
    t.webhook(GROUP, &["clusters", "clusters/status"], |request, target| {
        match request["name"].as_str().unwrap_or_default() {
            "stripped" => remove(target, "/spec", "superuser"),
            "changed" => target["spec"]["size"] = json!(1),
            "label" => remove(target, "/metadata/labels", "team"),
            "status" => remove(target, "/status", "phase"),
            "on-update" if request["operation"] == "UPDATE" => remove(target, "/spec", "size"),
            "for-real" if request["dryRun"] != true => remove(target, "/spec", "size"),
            _ => target["metadata"]["labels"]["added"] = json!("yes"),
        }
        Ok(())
    })
    .await
}

/// Keeps the owners of `pinned-data`, and takes all owners off `wiped-data` but in a dry run.
async fn meddle_with_children(t: &TestContext) -> Result<Webhook> {
    t.webhook("", &["configmaps"], |request, child| {
        let before = request["oldObject"]["metadata"]["ownerReferences"].clone();
        let is_moved = before.is_array() && before != child["metadata"]["ownerReferences"];
        if is_moved && request["name"] == "pinned-data" {
            child["metadata"]["ownerReferences"] = before;
        } else if is_moved && request["name"] == "wiped-data" && request["dryRun"] != true {
            remove(child, "/metadata", "ownerReferences");
        }
        Ok(())
    })
    .await
}

async fn what_a_dry_run_shows_stops_a_source_before_any_write(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let _webhooks = (meddle_with_targets(t).await?, meddle_with_children(t).await?);
    for name in ["stripped", "changed", "label", "pinned"] {
        shop.source(name).await?;
    }
    shop.edit(OLD, "label", json!({"metadata": {"labels": {"team": "a"}}})).await?;

    for arguments in [&["--dry-run"][..], &[]] {
        let causes =
            ["spec.superuser", "spec.size", "metadata.labels.team", "ConfigMap pinned-data"];
        shop.migrate_nothing(arguments).await?.expect(1, &causes);
    }

    shop.source("good").await?;
    Controller::held_by(&mut shop).await?;
    let _floor = t
        .webhook("apps", &["deployments"], |_, it| {
            it["spec"]["replicas"] = json!(2);
            Ok(())
        })
        .await?;
    shop.migrate_nothing(&[]).await?.expect(1, &["admission changes the replicas"]);
    Ok(())
}

/// Each has a kind of child that no other test's webhook names.
async fn a_refusal_of_the_last_write_to_the_last_child_is_found_before_any_write(
    t: &TestContext,
) -> Result<()> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let shop = Shop::open(t).await?;
    for (name, api_version, kind) in
        [("webhook", "v1".into(), "LimitRange"), ("policy", format!("{RBAC}/v1"), "Role")]
    {
        let owners = [reference(&shop.source(name).await?, true)];
        for name in ["first", "last"] {
            let metadata = json!({"name": name, "ownerReferences": owners});
            t.create(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}))
                .await?;
        }
    }
    let _webhook = t
        .webhook("", &["limitranges"], |request, child| {
            let is_left = child["metadata"]["ownerReferences"].to_string().contains(OLD);
            (request["name"] != "last" || is_left).then_some(()).ok_or("the webhook says no".into())
        })
        .await?;
    let (api_version, name) = ("admissionregistration.k8s.io/v1", json!({"name": t.namespace}));
    let rule = json!({"apiGroups": [RBAC], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["roles"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": t.namespace}});
    let expression = format!(
        "request.name != 'last' || object.metadata.ownerReferences.exists(it, it.kind == '{OLD}')"
    );
    t.create(
        json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicy", "metadata": name,
        "spec": {"matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
            "validations": [{"expression": expression, "message": "the policy says no"}]}}),
    )
    .await?;
    t.create(json!({"apiVersion": api_version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": name,
        "spec": {"policyName": t.namespace, "validationActions": ["Deny"]}}))
        .await?;
    let disown = r#"-p={"metadata":{"ownerReferences":[]}}"#;
    t.eventually("the policy to hold", async || {
        let patch = ["patch", "role/last", "--type=merge", "--dry-run=server", disown];
        t.kubectl(&patch).await.err().context("it allows the write")
    })
    .await?;

    shop.migrate_nothing(&[]).await?.expect(1, &["the webhook says no", "the policy says no"]);
    Ok(())
}

async fn what_only_a_write_shows_fails_every_run_until_it_is_stored(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    let webhooks = (meddle_with_targets(t).await?, meddle_with_children(t).await?);
    let names = ["status", "on-update", "for-real", "wiped"];
    for name in names {
        shop.source(name).await?;
    }

    for _ in 0..2 {
        let causes = names.map(|name| format!("/{name}: ValueLost"));
        shop.migrate(&[]).await?.expect(1, &causes.each_ref().map(String::as_str));
        assert_eq!(shop.owners().await?.matches(":BookService").count(), names.len());
    }

    drop(webhooks);
    shop.migrate(&[]).await?.expect(0, &["4 of 4 sources", "Targets own 4 children"]);
    for name in names {
        let target = shop.get(NEW, name).await?;
        assert_eq!(
            json!([target["spec"]["size"], target["status"]["phase"]]),
            json!([3, "Running"])
        );
    }
    Ok(())
}

async fn a_revert_or_a_finish_that_admission_would_undo_writes_nothing(
    t: &TestContext,
) -> Result<()> {
    const FINALIZER: &str = "example.com/clean-up";
    let shop = Shop::open(t).await?;
    shop.source("pinned").await?;
    shop.migrate(&[]).await?.expect(0, &[]);
    let _children = meddle_with_children(t).await?;
    let _sources = t
        .webhook(GROUP, &["bookservices"], |_, source| {
            if source["metadata"]["finalizers"].as_array().is_none_or(Vec::is_empty) {
                source["metadata"]["finalizers"] = json!([FINALIZER]);
            }
            Ok(())
        })
        .await?;
    shop.edit(OLD, "pinned", json!({"metadata": {"finalizers": [FINALIZER]}})).await?;

    shop.migrate_nothing(&["--revert"]).await?.expect(1, &["ValueLost", "ConfigMap pinned-data"]);

    let finish = ["--finish", "--remove-finalizer", FINALIZER];
    shop.migrate_nothing(&finish).await?.expect(1, &["keeps putting a finalizer back"]);
    Ok(())
}
