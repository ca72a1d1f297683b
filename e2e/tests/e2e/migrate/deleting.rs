//! Either owner is deleted while the children move, and the real garbage collector is the judge.

use fleetwright_e2e::prelude::*;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::DeleteParams;

use super::shop::{NEW, OLD, Shop, moves_a_child, reference};

pub(super) fn tests() -> Tests {
    tests![
        a_target_that_is_deleted_during_a_run_gives_its_children_back,
        no_child_goes_with_an_owner_that_is_deleted_after_any_write_of_a_migration,
        no_child_goes_with_an_owner_that_is_deleted_after_any_write_of_a_revert,
        deleting_both_owners_deletes_the_children,
    ]
    .slow()
}

/// Each gets two writes.
const CHILDREN: usize = 2;
/// More than come before the last write to a child.
const MOST_WRITES: usize = 12;

async fn a_target_that_is_deleted_during_a_run_gives_its_children_back(
    t: &TestContext,
) -> Result<()> {
    let shop = Shop::with_plain_children(t).await?;
    let delete = async { Ok(shop.api(NEW).delete("main", &Default::default()).await.map(drop)?) };

    shop.disturb_large_family(delete).await?.expect(1, &["TargetDeleted"]);

    shop.await_gone(NEW, "main").await?;
    shop.await_collector(NEW).await?;
    assert_eq!(shop.owners().await?.matches(":BookService").count(), 20);
    Ok(())
}

async fn family(shop: &Shop<'_>, name: &str) -> Result<()> {
    let source = json!({"metadata": {"labels": {"case": name}}, "spec": {"size": 3}});
    let source = shop.create(OLD, name, source).await?;
    for number in 0..CHILDREN {
        shop.child(&format!("{name}-{number}"), &source).await?;
    }
    Ok(())
}

/// For each write, owner and kind of deletion, kills the command in a family of its own and deletes
/// that owner. One later run then has to give each family to the other owner.
async fn sweep(t: &TestContext, arguments: &[&str], [old, new]: [&str; 2]) -> Result<()> {
    let mut shop = Shop::with_plain_children(t).await?;
    let (background, foreground) = (DeleteParams::background(), DeleteParams::foreground());
    // No finalizer delays a foreground deletion, so that is safe while each child has both owners.
    let cases = [
        (old, new, &background, 0..=2 * CHILDREN),
        (new, old, &background, 0..=2 * CHILDREN),
        (old, new, &foreground, CHILDREN..=2 * CHILDREN),
        (new, old, &foreground, 0..=CHILDREN),
    ];
    let name = |case: usize, nth: usize| format!("case-{case}-write-{nth}");
    for case in 0..cases.len() {
        for nth in 1..MOST_WRITES {
            family(&shop, &name(case, nth)).await?;
        }
    }
    if old == NEW {
        shop.migrate(&[]).await?.expect(0, &[]);
    }
    let mut deleted = Vec::new();
    for (case, (victim, survivor, policy, child_writes)) in cases.into_iter().enumerate() {
        for nth in 1.. {
            let (name, before) = (name(case, nth), shop.proxy.writes().len());
            shop.migration["spec"]["selector"] = json!({"matchLabels": {"case": name}});
            ensure!(shop.kill_at(nth, arguments).await?, "{name} was never made");
            let written =
                shop.proxy.writes()[before..].iter().filter(|it| moves_a_child(it)).count();
            if child_writes.contains(&written) && shop.get(victim, &name).await?.is_object() {
                shop.api(victim).delete(&name, policy).await?;
                deleted.push((name, victim, survivor));
            }
            if written == 2 * CHILDREN || written > *child_writes.end() {
                break;
            }
        }
    }
    for (name, victim, _) in &deleted {
        t.eventually("the foreground deletion", async || {
            let finalizers = shop.get(victim, name).await?["metadata"]["finalizers"].to_string();
            ensure!(!finalizers.contains("foregroundDeletion"), "{name} has {finalizers}");
            Ok(())
        })
        .await?;
    }

    let names: Vec<_> = deleted.iter().map(|(name, ..)| name).collect();
    shop.migration["spec"]["selector"] =
        json!({"matchExpressions": [{"key": "case", "operator": "In", "values": names}]});
    let output = shop.migrate(arguments).await?;

    output.expect(1, &["SourceDeleted"]);
    for (name, victim, _) in &deleted {
        shop.await_gone(victim, name).await.with_context(|| format!("{output:?}"))?;
    }
    shop.await_collector(OLD).await?;
    shop.await_collector(NEW).await?;
    for (name, _, survivor) in &deleted {
        let owner = shop.get(survivor, name).await?;
        assert!(owner["metadata"]["finalizers"].is_null(), "{owner}");
        for number in 0..CHILDREN {
            let child = t.json::<ConfigMap>(&format!("{name}-{number}")).await?["metadata"].take();
            assert_eq!(child["ownerReferences"], json!([reference(&owner, true)]), "{name}");
            assert!(child["labels"].is_null(), "{child}");
        }
    }
    Ok(())
}

async fn no_child_goes_with_an_owner_that_is_deleted_after_any_write_of_a_migration(
    t: &TestContext,
) -> Result<()> {
    sweep(t, &[], [OLD, NEW]).await
}

async fn no_child_goes_with_an_owner_that_is_deleted_after_any_write_of_a_revert(
    t: &TestContext,
) -> Result<()> {
    sweep(t, &["--revert"], [NEW, OLD]).await
}

async fn deleting_both_owners_deletes_the_children(t: &TestContext) -> Result<()> {
    let shop = Shop::with_plain_children(t).await?;
    let delete = async {
        for kind in [OLD, NEW] {
            shop.api(kind).delete("main", &Default::default()).await?;
        }
        Ok(())
    };

    shop.disturb_large_family(delete).await?.expect(1, &["TargetDeleted"]);

    t.gone::<ConfigMap>("main-data").await
}
