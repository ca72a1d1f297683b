//! Whoever applied a field before an upgrade can change and remove it afterwards.

use fleetwright_cluster::Program;
use fleetwright_e2e::{Helm, prelude::*};

use super::books::{Books, owners_of};

pub(super) fn tests() -> Tests {
    tests![
        server_side_apply_goes_on_at_the_new_paths,
        each_list_item_keeps_its_owner,
        client_side_apply_removes_a_moved_field,
        helm_4_upgrades_the_crd_and_its_objects_afterwards,
        entries_of_a_version_that_is_already_gone_are_mended,
    ]
}

fn cluster(books: &Books, version: &str, spec: Value) -> Value {
    let api_version = format!("{}/{version}", books.group);
    json!({"apiVersion": api_version, "kind": "Cluster", "metadata": {"name": "main"}, "spec": spec})
}

/// `manager` applies on the server, and with no name kubectl applies on the client.
async fn apply(t: &TestContext, manager: Option<&str>, object: Value) -> Result<()> {
    let manager = manager.map(|name| format!("--field-manager={name}"));
    let how = manager.iter().flat_map(|flag| ["--server-side", flag]);
    let arguments: Vec<_> = ["apply", "--validate=false", "-f=-"].into_iter().chain(how).collect();
    t.eventually("kubectl to know the version", async || {
        let output = t.run(t.kubectl_path(), &arguments, &object.to_string()).await?;
        ensure!(!output.stderr.contains("no matches for kind"), "{}", output.stderr);
        Ok(output)
    })
    .await?
    .expect(0, &[]);
    Ok(())
}

async fn server_side_apply_goes_on_at_the_new_paths(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.install_crd().await?;
    let old = json!({"admin": true, "endpoint": {"host": "a"}, "profiler": {"token": "secret"}});
    apply(t, Some("git"), cluster(&books, "v1alpha1", old)).await?;
    apply(t, Some("scaler"), cluster(&books, "v1alpha1", json!({"size": 2}))).await?;

    books.upgrade(&[]).await?.expect(0, &[]);

    let main = books.get("v1", "main").await?;
    for field in ["f:superuser", "f:endpoints", "f:profiler/f:tokenFrom/f:name"] {
        assert_eq!(owners_of(&main, &format!("/f:spec/{field}")), ["git"], "{field}");
    }
    books.restore(&[]).await?.expect(0, &[]);
    apply(
        t,
        Some("git"),
        cluster(&books, "v1alpha1", json!({"admin": true, "endpoint": {"host": "b"}})),
    )
    .await?;
    std::fs::remove_dir_all(books.folder.join("backup"))?;
    books.upgrade(&[]).await?.expect(0, &[]);
    apply(t, Some("git"), cluster(&books, "v1", json!({"superuser": false}))).await?;
    let expected = json!({"size": 2, "superuser": false, "tier": "standard"});
    assert_eq!(books.get("v1", "main").await?["spec"], expected);
    Ok(())
}

async fn each_list_item_keeps_its_owner(t: &TestContext) -> Result<()> {
    let users = |key: &str, flag: &str| {
        let properties = json!({key: {"type": "string"}, flag: {"type": "boolean"}});
        let items = json!({"type": "object", "required": [key], "properties": properties});
        let list = json!({"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key], "items": items});
        format!("users: {list}\n                size:")
    };
    // The bridge can keep the list keyed only in the first case.
    for key in ["name", "id"] {
        let books = Books::copy(t, key)?;
        books.edit("old-crd.yaml", "size:", &users("name", "admin"))?;
        books.edit("new-crd.yaml", "size:", &users(key, "superuser"))?;
        let moves = [("admin", "superuser"), ("name", key)].map(|(from, to)| {
            format!("\n    - move: {{from: 'spec.users[].{from}', to: 'spec.users[].{to}'}}")
        });
        books.edit("rules.yaml", "  fields:", &format!("  fields:{}", moves.concat()))?;
        books.install_crd().await?;
        let listing = |version, key: &str, flag: &str, names: &[&str]| {
            let users: Vec<_> = names.iter().map(|name| json!({key: name, flag: true})).collect();
            cluster(&books, version, json!({"users": users}))
        };
        apply(t, Some("git"), listing("v1alpha1", "name", "admin", &["a", "b"])).await?;
        apply(t, Some("team"), listing("v1alpha1", "name", "admin", &["c"])).await?;

        books.upgrade(&[]).await?.expect(0, &[]);

        apply(t, Some("git"), listing("v1", key, "superuser", &["a"])).await?;
        let left = listing("v1", key, "superuser", &["a", "c"])["spec"]["users"].take();
        assert_eq!(books.get("v1", "main").await?["spec"]["users"], left, "keyed by {key}");
    }
    Ok(())
}

async fn client_side_apply_removes_a_moved_field(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.install_crd().await?;
    apply(t, None, cluster(&books, "v1alpha1", json!({"size": 1, "admin": true}))).await?;

    books.upgrade(&[]).await?.expect(0, &[]);

    apply(t, None, cluster(&books, "v1", json!({"size": 1}))).await?;
    assert_eq!(books.get("v1", "main").await?["spec"]["superuser"], false);
    Ok(())
}

async fn helm_4_upgrades_the_crd_and_its_objects_afterwards(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    let helm = Helm::with_kubeconfig(t.kubeconfig(), Program::Helm4, &t.namespace).await?;
    let release = async |name: &str, manifest: &Value| {
        let chart = books.folder.join(name);
        std::fs::create_dir_all(chart.join("templates"))?;
        std::fs::write(
            chart.join("Chart.yaml"),
            format!("apiVersion: v2\nname: {name}\nversion: 1.0.0"),
        )?;
        std::fs::write(chart.join("templates/all.yaml"), manifest.to_string())?;
        helm.run(&["upgrade", "--install", name, &books.path(name)]).await
    };
    // Helm cannot read a release whose manifest names a version that is gone.
    books.edit("new-crd.yaml", "name: v1\n", "name: v1alpha1\n")?;
    release("crd", &books.documents("old-crd.yaml")?[0]).await?;
    let old = cluster(&books, "v1alpha1", json!({"admin": true, "endpoint": {"host": "a"}}));
    t.eventually("the Kind", async || release("main", &old).await).await?;
    let mut shelves = books.documents("new-crd.yaml")?.remove(0);
    shelves["metadata"] = json!({
        "name": format!("shelves.{}", books.group),
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "shelves", "meta.helm.sh/release-namespace": t.namespace},
    });
    shelves["spec"]["names"] = json!({"kind": "Shelf", "plural": "shelves"});
    std::fs::write(books.folder.join("shelves.json"), shelves.to_string())?;

    books.upgrade(&["-f", &books.path("shelves.json")]).await?.expect(0, &["will be created"]);

    books.edit("new-crd.yaml", "minimum: 1", "minimum: 0")?;
    release("crd", &books.documents("new-crd.yaml")?[0]).await?;
    shelves["spec"]["versions"] = books.documents("new-crd.yaml")?[0]["spec"]["versions"].take();
    release("shelves", &shelves).await?;
    release("main", &cluster(&books, "v1alpha1", json!({"superuser": false}))).await?;
    books.check_crd_is("new-crd.yaml").await?;
    let expected = json!({"superuser": false, "tier": "standard"});
    assert_eq!(books.get("v1alpha1", "main").await?["spec"], expected);
    Ok(())
}

async fn entries_of_a_version_that_is_already_gone_are_mended(t: &TestContext) -> Result<()> {
    let books = Books::copy(t, "a")?;
    books.install_crd().await?;
    apply(t, Some("git"), cluster(&books, "v1alpha1", json!({"size": 1}))).await?;
    let version = || anyhow::Ok(books.documents("old-crd.yaml")?[0]["spec"]["versions"][0].take());
    let old = version()?;
    books.edit("old-crd.yaml", "name: v1alpha1", "name: v1")?;
    let new = version()?;
    let name = format!("crd/clusters.{}", books.group);
    let serve = async |versions: Value| {
        t.kubectl(&[
            "patch",
            &name,
            "--type=merge",
            "-p",
            &json!({"spec": {"versions": versions}}).to_string(),
        ])
        .await
    };
    let mut unstored = old;
    unstored["storage"] = json!(false);
    serve(json!([unstored, new])).await?;
    t.eventually("version 1", async || books.patch("v1", "main", json!({"tier": "gold"})).await)
        .await?;
    t.kubectl(&[
        "patch",
        &name,
        "--subresource=status",
        "--type=merge",
        "-p",
        r#"{"status":{"storedVersions":["v1"]}}"#,
    ])
    .await?;
    serve(json!([new])).await?;
    t.eventually("the old version to go", async || {
        books.get("v1alpha1", "main").await.err().context("it is served")
    })
    .await?;

    let same_crd =
        ["upgrade", "-f", &books.path("old-crd.yaml"), "--backup", &books.path("backup")];
    books.run(&same_crd, &[]).await?.expect(0, &["upgrade; the rules change 0 of 1"]);

    apply(t, Some("git"), cluster(&books, "v1", json!({"size": 2}))).await
}
