//! Going back.

use fleetwright_e2e::prelude::*;

use super::books::{Books, TOKEN};

pub(super) fn tests() -> Tests {
    tests![
        it_shows_and_brings_back_schema_and_values,
        an_edited_object_is_reported_and_not_overwritten,
        a_value_that_only_the_new_schema_holds_is_not_given_up,
        with_no_terminal_it_needs_yes,
        a_backup_with_only_the_first_keys_of_format_1_restores,
        a_folder_that_is_no_backup_is_named,
    ]
}

async fn upgraded(t: &TestContext) -> Result<(Books<'_>, Value)> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    books.upgrade(&[]).await?.expect(0, &[]);
    Ok((books, before))
}

async fn it_shows_and_brings_back_schema_and_values(t: &TestContext) -> Result<()> {
    let (books, before) = upgraded(t).await?;

    books
        .restore(&["--dry-run"])
        .await?
        .expect(0, &["brings back spec.admin\n", "widen a privilege"]);
    books.restore(&["--dry-run", "--show-values"]).await?.expect(0, &["spec.admin: true", TOKEN]);
    books.check_upgraded().await?;
    books.restore(&[]).await?.expect(0, &["removes spec.superuser"]);

    books.check_crd_is("old-crd.yaml").await?;
    assert_eq!(books.contents("v1alpha1").await?, before);
    Ok(())
}

async fn an_edited_object_is_reported_and_not_overwritten(t: &TestContext) -> Result<()> {
    let (books, mut before) = upgraded(t).await?;
    books.patch("v1", "main", json!({"size": 9})).await?;
    let edited = books.get("v1", "main").await?["spec"].take();

    books.restore(&[]).await?.expect(1, &["main: it was edited since", "--merge-edits"]);

    assert_eq!(books.get("v1", "main").await?["spec"], edited);
    assert_eq!(books.contents("v1alpha1").await?[1], before[1]);
    books.restore(&["--merge-edits"]).await?.expect(0, &[]);
    before[0][1]["spec"]["size"] = json!(9);
    assert_eq!(books.contents("v1alpha1").await?, before);
    books.check_crd_is("old-crd.yaml").await
}

async fn a_value_that_only_the_new_schema_holds_is_not_given_up(t: &TestContext) -> Result<()> {
    let (books, _) = upgraded(t).await?;
    books.patch("v1", "main", json!({"superuser": false})).await?;
    books.patch("v1", "reports", json!({"endpoints": [{"host": "new"}]})).await?;

    let output = books.restore(&["--merge-edits"]).await?;

    output.expect(
        1,
        &[
            "reports: the old schema has no room for spec.endpoints",
            "main: the old schema has no room for spec.superuser",
        ],
    );
    assert_eq!(books.get("v1", "reports").await?["spec"]["endpoints"][0]["host"], "new");
    assert!(books.get("v1", "main").await?["spec"]["admin"].is_null(), "a privilege was widened");
    Ok(())
}

async fn with_no_terminal_it_needs_yes(t: &TestContext) -> Result<()> {
    let (books, _) = upgraded(t).await?;

    let output = books.run(&["restore", &books.path("backup")], &["-o=json"]).await?;

    output.expect(1, &["no terminal", "--yes"]);
    let report: Value = serde_json::from_str(&output.stdout)?;
    assert_eq!(report["objects"][1]["broughtBack"], json!([{"path": "spec.admin"}]));
    let as_yaml = books.run(&["restore", &books.path("backup")], &["-o=yaml"]).await?;
    assert_eq!(serde_saphyr::from_str::<Value>(&as_yaml.stdout)?, report);
    books.check_upgraded().await
}

async fn a_backup_with_only_the_first_keys_of_format_1_restores(t: &TestContext) -> Result<()> {
    let (books, before) = upgraded(t).await?;
    let folder = books.folder.join(format!("backup/clusters.{}", books.group));
    for (file, keys) in
        [("backup.json", &["format", "old", "new"][..]), ("rewrites.jsonl", &["before", "after"])]
    {
        let mut text = String::new();
        for line in std::fs::read_to_string(folder.join(file))?.lines() {
            let mut fields: serde_json::Map<_, _> = serde_json::from_str(line)?;
            fields.retain(|key, _| keys.contains(&key.as_str()));
            text += &format!("{}\n", json!(fields));
        }
        std::fs::write(folder.join(file), text)?;
    }

    books.restore(&[]).await?.expect(0, &[]);

    assert_eq!(books.contents("v1alpha1").await?, before);
    books.check_crd_is("old-crd.yaml").await
}

async fn a_folder_that_is_no_backup_is_named(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.restore(&[]).await?.expect(2, &["cannot use the backup at"]);
    std::fs::create_dir_all(books.folder.join("backup/some.crd"))?;
    books.restore(&[]).await?.expect(2, &["holds no backup"]);
    std::fs::write(books.folder.join("backup/some.crd/backup.json"), r#"{"format": 2}"#)?;
    books.restore(&[]).await?.expect(2, &["a later fleetwright wrote it"]);
    Ok(())
}
