//! What `tree` foretells, against what the cluster then does.

use fleetwright_api_types::flux::FINALIZER;
use fleetwright_cluster::{Program, repository_root};
use fleetwright_e2e::{Helm, prelude::*};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use super::{as_tenant, config_map, reference, run};
use crate::applications::Platform;

pub(super) fn tests() -> Tests {
    tests![a_fleets_tree_marks_its_disks_and_comes_true].and(
        tests![
            an_applications_tree_reaches_what_flux_uninstalls,
            what_helm_keeps_is_foretold,
            what_cannot_be_shown_is_said
        ]
        .without_operator(),
    )
}

async fn a_fleets_tree_marks_its_disks_and_comes_true(t: &TestContext) -> Result<()> {
    let queue = t.persistent("queue").with(json!({"replicas": 2})).running().await?;
    let fleet = reference(&queue.get().await?);
    let keeper = reference(&config_map(t, "keeper", &[]).await?);
    config_map(t, "shared", &[fleet.clone(), keeper]).await?;
    let own = reference(&config_map(t, "own", std::slice::from_ref(&fleet)).await?);
    config_map(t, "twice", &[fleet, own]).await?;
    let retained = run(t, "tree fleet/queue").await?;
    assert!(retained.stdout.contains("with no disk. It leaves 1 object."), "{retained:?}");
    queue.patch(json!({"deletionPolicy": "Delete"})).await?;
    queue.reconciled().await?;

    let text = run(t, "tree fleets.fleetwright.dev/queue").await?;

    assert_eq!(text.code, 0, "{text:?}");
    for line in [
        &format!("Fleet {}/queue\n├─ ConfigMap own\n│  └─ ConfigMap twice\n", t.namespace),
        "├─ ConfigMap shared (survives: ConfigMap keeper also owns it)\n",
        "├─ PersistentVolumeClaim data-queue-1 [DISK]\n│  └─ PersistentVolume ",
        " [DISK] (survives: it is kept for 168h)\n",
        "└─ StatefulSet queue\n",
        "   └─ Pod queue-1\n",
        "with no disk's data. It leaves 3 objects.",
    ] {
        assert!(text.stdout.contains(line), "{line}\nis not in\n{}", text.stdout);
    }
    let report: Value = serde_json::from_str(&run(t, "tree Fleet/queue -ojson").await?.stdout)?;
    let objects = report["objects"].as_array().context("no objects")?;
    let kinds = "fleet,cm,pvc,pod,sts,svc,pdb,controllerrevisions";
    let uids = async || t.kubectl(&["get", kinds, "-ojsonpath={.items[*].metadata.uid}"]).await;
    let before = uids().await?;
    let goes = |uid: &&str| objects.iter().any(|it| it["uid"] == *uid && it["fate"] == "deleted");
    let left: Vec<_> = before.split(' ').filter(|uid| !goes(uid)).collect();
    queue.delete().await?;
    t.eventually("exactly what was foretold to go", async || {
        let after = uids().await?;
        ensure!(after == left.join(" "), "{after}");
        Ok(())
    })
    .await?;
    assert!(t.exists::<ConfigMap>("shared").await?);
    Ok(())
}

async fn an_applications_tree_reaches_what_flux_uninstalls(t: &TestContext) -> Result<()> {
    let (platform, postgres) = Platform::with_postgres(t).await?;
    postgres.running("db", json!({})).await?;
    let tree = |note: &str, summary: &str| {
        format!(
            "Postgres {}/db\n└─ HelmRelease postgres-db\n   ├─ ConfigMap postgres-db ({note})\n   \
             └─ Secret sh.helm.release.v1.postgres-db.v1 ({note})\n\nA delete removes {summary}\n",
            t.namespace
        )
    };

    let running = run(t, "tree postgres/db").await?.stdout;
    platform.releases.patch("postgres-db", json!({"spec": {"suspend": true}})).await?;
    postgres.until("db", "to be held", |it| it["metadata"]["finalizers"].is_array()).await?;
    let suspended = run(t, "tree postgres/db").await?.stdout;
    let alone = run(t, "tree helmrelease/postgres-db").await?.stdout;

    assert!(
        running.starts_with(&tree("Flux uninstalls it", "4 objects, with no disk.")),
        "{running}"
    );
    let later = "Flux uninstalls it once the HelmRelease is resumed";
    assert!(suspended.starts_with(&tree(later, "4 objects, with no disk.")), "{suspended}");
    let why = "postgres-db (survives: the HelmRelease is suspended, so Flux does not uninstall it)";
    assert!(alone.contains(why), "{alone}");
    Ok(())
}

async fn what_helm_keeps_is_foretold(t: &TestContext) -> Result<()> {
    // The test runs Helm itself, where Flux would.
    let (Platform { flux, releases, .. }, _) = Platform::with_postgres(t).await?;
    drop(flux);
    let chart = repository_root().join("e2e/tests/e2e/audit/chart").display().to_string();
    let first = json!({"dropped": "keep", "once": "keep"});
    let second = json!({"once": "", "live": "", "manifest": "keep", "both": " Keep", "odd": "no"});
    for (program, name) in [(Program::Helm, "three"), (Program::Helm4, "four")] {
        let helm = Helm::with_kubeconfig(t.kubeconfig(), program, &t.namespace).await?;
        let install = ["upgrade", "--install", "--disable-openapi-validation", name, &chart];
        for claims in [&first, &second] {
            helm.run_with(&install, &json!({"claims": claims})).await?;
        }
        for (claim, policy) in [("live", json!("keep")), ("manifest", Value::Null)] {
            let patch = json!({"metadata": {"annotations": {"helm.sh/resource-policy": policy}}});
            t.patch::<PersistentVolumeClaim>(&format!("{name}-{claim}"), patch).await?;
        }
        let source = json!({"kind": "OCIRepository", "name": "disks"});
        releases.create(name, json!({"interval": "1h", "chartRef": source})).await?;
        releases.patch(name, json!({"metadata": {"finalizers": [FINALIZER]}})).await?;
        let (tree, record) = (format!("tree hr/{name}"), format!("sh.helm.release.v1.{name}.v2"));

        let (text, report) = (run(t, &tree).await?, run(t, &format!("{tree} -ojson")).await?);

        let ignored =
            "live [DISK] (Flux uninstalls it; its resource policy is not in the release's";
        assert!(text.stdout.contains(ignored) && text.stdout.contains("with 2 disks"), "{text:?}");
        assert!(!format!("{text:?}{report:?}").contains("hunter2"));
        let report: Value = serde_json::from_str(&report.stdout)?;
        let objects = report["objects"].as_array().context("no objects")?;
        assert!(objects.iter().all(|it| it["uncertain"] == false), "{report}");
        let survivors = objects.iter().filter(|it| it["fate"] == "survives");
        let survivors: Vec<_> = survivors.filter_map(|it| it["name"].as_str()).collect();

        let whole = t.json::<Secret>(&record).await?["data"].take();
        t.patch::<Secret>(&record, json!({"stringData": {"release": "hunter2"}})).await?;
        let blind = run(t, &tree).await?;
        blind.expect(1, &[&format!("Secret {record} cannot be read"), "with 6 disks"]);
        assert!(!format!("{blind:?}").contains("hunter2"));
        t.patch::<Secret>(&record, json!({"data": whole})).await?;

        // With the HelmRelease gone, `audit` too goes by the manifest and not by the objects.
        releases.patch(name, json!({"metadata": {"finalizers": null}})).await?;
        t.kubectl(&["delete", "helmrelease", name]).await?;
        let keep = "helm.sh/resource-policy=keep";
        t.kubectl(&["annotate", "--overwrite", "pvc,secret", "--all", keep]).await?;
        let audit = run(t, &format!("audit -n {}", t.namespace)).await?;
        audit.expect(1, &[&format!("release-orphaned: Helm release {}/{name}", t.namespace)]);
        assert!(!format!("{audit:?}").contains("hunter2"));

        helm.run(&["uninstall", name]).await?;
        t.eventually("exactly what was foretold to be left", async || {
            let mut left = t.names::<PersistentVolumeClaim>().await?;
            left.extend(t.names::<Secret>().await?);
            left.retain(|it| it.contains(name));
            ensure!(left == survivors, "{left:?} are left, and not {survivors:?}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

async fn what_cannot_be_shown_is_said(t: &TestContext) -> Result<()> {
    config_map(t, "root", &[]).await?;
    let tenant = as_tenant(t).await?;
    for (line, code, says) in [
        ("tree root".into(), 2, "such as deployment/web"),
        ("tree widget/root".into(), 2, "the cluster has no kind widget"),
        ("tree cm/absent".into(), 2, "there is no ConfigMap absent in namespace"),
        ("tree cm/root -A".into(), 2, "with -n, not -A"),
        (format!("tree secret/root {tenant}"), 1, "cannot list secrets"),
        (format!("tree cm/root {tenant}"), 1, "Not allowed to list: "),
        (format!("tree ns/{}", t.namespace), 0, "─ ConfigMap root\n"),
    ] {
        let output = run(t, &line).await?;
        assert!(
            output.code == code && (output.stdout.clone() + &output.stderr).contains(says),
            "{line}: {output:?}"
        );
    }
    Ok(())
}
