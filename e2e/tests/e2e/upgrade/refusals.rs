//! What `upgrade` refuses, each time with nothing changed.

use fleetwright_e2e::prelude::*;

use super::books::{Books, TOKEN_SECRET};

pub(super) fn tests() -> Tests {
    tests![
        rules_that_would_lose_or_break_something,
        a_secret_that_is_someone_elses,
        a_reference_to_a_missing_secret_or_key,
        the_backup_of_another_upgrade,
    ]
}

async fn refuses(books: &Books<'_>, code: i32, words: &[&str]) -> Result<()> {
    let before = (books.crd().await?["spec"].take(), books.contents("v1alpha1").await?);
    books.upgrade(&[]).await?.expect(code, words);
    assert_eq!((books.crd().await?["spec"].take(), books.contents("v1alpha1").await?), before);
    assert!(!books.folder.join("backup").exists());
    Ok(())
}

async fn rules_that_would_lose_or_break_something(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let rule = "drop: {path: spec.profiler.sampleRate}";
    let also = |other: &str| format!("{rule}\n    - {other}");
    for (instead, code, words) in [
        ("drop: {path: spec.unused}".into(), 1, "main: spec.profiler.sampleRate would be lost"),
        (
            "move: {from: spec.profiler.sampleRate, to: spec.size}".into(),
            1,
            "a `move` would replace it",
        ),
        (also("set: {path: spec.size, value: 0}"), 1, "The new schema would refuse it"),
        (also("move: {from: spec.tier, to: spec.admin}"), 1, "again on each pass"),
        (also("move: {from: spec.tier, to: status.phase}"), 2, "into the status"),
        ("drop: {path: spec..x}".into(), 2, "spec.fields[6]: the path"),
    ] {
        books.edit("rules.yaml", rule, &instead)?;
        refuses(&books, code, &[words]).await?;
        books.edit("rules.yaml", &instead, rule)?;
    }
    books.edit("rules.yaml", "kind: Cluster", "kind: Shelf")?;
    refuses(&books, 2, &["no CRD given with -f defines that"]).await
}

fn secret(name: &str, key: &str, value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {key: value}})
}

async fn a_secret_that_is_someone_elses(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    t.create(secret(TOKEN_SECRET, "token", "theirs")).await?;

    refuses(&books, 1, &["which is someone else's"]).await?;

    assert_eq!(books.secret(TOKEN_SECRET, "token").await?, "theirs");
    Ok(())
}

async fn a_reference_to_a_missing_secret_or_key(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    let reference = "{type: object, properties: {name: {type: string}, key: {type: string}}}";
    books.edit(
        "old-crd.yaml",
        "token: {type: string}",
        &format!("token: {{type: string}}, tokenFrom: {reference}"),
    )?;
    books.install().await?;
    let refer = |key| json!({"profiler": {"tokenFrom": {"name": "shared", "key": key}}});
    books.patch("v1alpha1", "reports", refer("wrong")).await?;

    refuses(&books, 1, &["Secret shared, which does not exist"]).await?;
    t.create(secret("shared", "token", "theirs")).await?;
    refuses(&books, 1, &["which has no key wrong"]).await?;
    books.patch("v1alpha1", "reports", refer("token")).await?;
    books.patch("v1alpha1", "main", refer("token")).await?;
    refuses(&books, 1, &["holds another value than the inline field"]).await?;

    books.patch("v1alpha1", "main", json!({"profiler": {"token": "theirs"}})).await?;
    books.upgrade(&[]).await?.expect(0, &[]);
    assert_eq!(books.get("v1", "main").await?["spec"]["profiler"]["tokenFrom"]["name"], "shared");
    Ok(())
}

async fn the_backup_of_another_upgrade(t: &TestContext) -> Result<()> {
    let books = Books::installed(t, "a").await?;
    let before = books.contents("v1alpha1").await?;
    books.upgrade(&[]).await?.expect(0, &[]);
    books.edit("new-crd.yaml", "minimum: 1", "minimum: 0")?;

    books.upgrade(&[]).await?.expect(1, &["holds the backup of another upgrade"]);

    books.restore(&[]).await?.expect(0, &[]);
    assert_eq!(books.contents("v1alpha1").await?, before);
    Ok(())
}
