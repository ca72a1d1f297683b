//! The upgrade when nothing is in its way.

use std::os::unix::fs::PermissionsExt;

use fleetwright_e2e::{binary, prelude::*};

use super::books::{Books, TOKEN};

pub(super) fn tests() -> Tests {
    tests![
        every_value_reaches_its_new_place,
        the_commands_in_the_guide_work,
        a_dry_run_writes_nothing,
        the_backup_stays_out_of_git,
        a_value_that_rests_on_a_dropped_default_stays,
        a_field_can_become_a_list_in_place,
        a_value_that_only_preserve_unknown_fields_keeps_can_move,
    ]
}

async fn every_value_reaches_its_new_place(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let uid = books.get("v1alpha1", "main").await?["metadata"]["uid"].take();

    books
        .upgrade(&[])
        .await?
        .expect(0, &["the rules change 2 of 2", "reports: spec.scopes[0]", "reading back"]);

    books.check_upgraded().await?;
    assert_eq!(books.get("v1", "main").await?["metadata"]["uid"], uid);
    let saved =
        std::fs::read_dir(books.folder.join("backup"))?.next().context("no backup")??.path();
    assert!(std::fs::read_to_string(saved.join("objects.jsonl"))?.contains(TOKEN));
    for path in std::fs::read_dir(&saved)?.flatten().map(|it| it.path()).chain([saved.clone()]) {
        assert_eq!(path.metadata()?.permissions().mode() & 0o077, 0, "{}", path.display());
    }
    let version = books.crd().await?["metadata"]["resourceVersion"].take();
    books.upgrade(&[]).await?.expect(0, &["is up to date"]);
    assert_eq!(books.crd().await?["metadata"]["resourceVersion"], version);
    Ok(())
}

async fn the_commands_in_the_guide_work(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    // A script is quicker than a person: discovery can lack a CRD that is already established.
    t.kubectl(&["apply", "-f", &books.path("old-crd.yaml")]).await?;
    books.await_kind().await?;

    let output = t.script(&books.folder, &commands_in("upgrade-crds.md")?.concat()).await?;

    output.expect(0, &["brings back spec.admin"]);
    books.check_crd_is("old-crd.yaml").await?;
    assert_eq!(
        books.get("v1alpha1", "main").await?["spec"],
        books.documents("objects.yaml")?[0]["spec"]
    );
    Ok(())
}

async fn the_backup_stays_out_of_git(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let script = "git init -q .
        upgrade='fleetwright upgrade -f new-crd.yaml --migration rules.yaml --settle=0s --quiet-period=0s'
        $upgrade --dry-run -o json
        $upgrade --backup saved >&2
        git add -A
        git ls-files";

    let output = t.script(&books.folder, script).await?;

    output.expect(0, &[]);
    let (report, staged) = output.stdout.split_once('\n').context("no report")?;
    let default = serde_json::from_str::<Value>(report)?["backup"].take();
    let state = t.folder().join("cache/fleetwright/backups");
    assert!(
        default.as_str().is_some_and(|it| std::path::Path::new(it).starts_with(state)),
        "{default}"
    );
    assert!(books.folder.join("saved").exists());
    assert_eq!(staged, "new-crd.yaml\nobjects.yaml\nold-crd.yaml\nrules.yaml\n");
    Ok(())
}

async fn a_dry_run_writes_nothing(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let (proxy, kubeconfig) = t.detour().await?;

    let output = books
        .upgrade(&["--dry-run", "-o=json", &format!("--kubeconfig={}", kubeconfig.display())])
        .await?;

    let report: Value = serde_json::from_str(&output.stdout).context(output.stderr)?;
    assert_eq!((output.code, &report["crds"][0]["action"]), (0, &json!("upgrade")));
    assert_eq!(report["crds"][0]["secrets"].as_array().map(Vec::len), Some(2));
    assert!(proxy.writes().is_empty() && !books.folder.join("backup").exists());
    Ok(())
}

async fn a_value_that_rests_on_a_dropped_default_stays(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.edit(
        "old-crd.yaml",
        "tier: {type: string, default: standard}",
        "tier: {type: string }",
    )?;
    books.install().await?;
    books.edit(
        "old-crd.yaml",
        "tier: {type: string }",
        "tier: {type: string, default: standard}",
    )?;
    t.kubectl(&["apply", "-f", &books.path("old-crd.yaml")]).await?;
    t.eventually("the default", async || {
        ensure!(
            books.get("v1alpha1", "reports").await?["spec"]["tier"] == "standard",
            "not served"
        );
        Ok(())
    })
    .await?;

    books.upgrade(&[]).await?.expect(0, &[]);

    books.check_upgraded().await
}

async fn a_field_can_become_a_list_in_place(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    books.edit("new-crd.yaml", "endpoints:", "endpoint:")?;
    books.edit("rules.yaml", "spec.endpoints", "spec.endpoint")?;

    books.upgrade(&[]).await?.expect(0, &[]);

    assert_eq!(books.get("v1", "main").await?["spec"]["endpoint"][0]["port"], 5432);
    books.restore(&[]).await?.expect(0, &[]);
    assert_eq!(books.contents("v1alpha1").await?, before);
    Ok(())
}

/// No API server of today lets a CRD take this setting, but one that began as `v1beta1` has it.
async fn a_value_that_only_preserve_unknown_fields_keeps_can_move(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.edit("old-crd.yaml", ", default: standard", "")?;
    books.edit("old-crd.yaml", "admin: {type: boolean, default: false}", "")?;
    books.install_crd().await?;
    let mut crd = books.crd().await?;
    crd["spec"]["preserveUnknownFields"] = json!(true);
    crd["metadata"]["resourceVersion"].take();
    let key = format!(
        "/registry/apiextensions.k8s.io/customresourcedefinitions/clusters.{}",
        books.group
    );
    t.store_in_etcd(&key, &crd).await?;
    t.create(books.documents("objects.yaml")?.remove(1)).await?;
    t.eventually("the API server to stop pruning", async || {
        books.patch("v1alpha1", "reports", json!({"admin": true})).await?;
        ensure!(books.get("v1alpha1", "reports").await?["spec"]["admin"] == true, "it prunes");
        Ok(())
    })
    .await?;
    let before = books.contents("v1alpha1").await?;
    let check = ["check", "-f", &books.path("new-crd.yaml"), "-A"];
    t.run(binary("fleetwright")?, &check, "")
        .await?
        .expect(1, &["spec.admin", "preserveUnknownFields"]);

    books.upgrade(&[]).await?.expect(0, &[]);

    assert_eq!(books.get("v1", "reports").await?["spec"]["superuser"], true);
    books.restore(&[]).await?.expect(0, &[]);
    assert_eq!(books.contents("v1alpha1").await?, before);
    Ok(())
}
