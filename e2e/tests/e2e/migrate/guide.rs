//! The commands of `docs/migrate.md`, the shim, and what a terminal shows.

use fleetwright_e2e::{binary, prelude::*};

use super::shop::{GROUP, OLD, Shop, example};

pub(super) fn tests() -> Tests {
    tests![
        the_commands_in_the_guide_work,
        a_shim_needs_no_cluster_or_no_old_crd,
        a_terminal_shows_a_bar_and_a_pipe_only_lines
    ]
}

async fn the_commands_in_the_guide_work(t: &TestContext) -> Result<()> {
    let group = format!("{}.guide.test", t.namespace);
    let folder = t.folder().join(&group);
    std::fs::create_dir(&folder)?;
    for file in ["crds.yaml", "migration.yaml", "source.yaml"] {
        std::fs::write(folder.join(file), example(file, &group)?)?;
    }
    // A script is quicker than a person: discovery can lack a CRD that is already established.
    t.kubectl(&["apply", "-f", &folder.join("crds.yaml").display().to_string()]).await?;
    let kinds = format!("bookservices.{group},clusters.{group}");
    t.eventually("the Kinds", async || t.kubectl(&["get", &kinds]).await).await?;
    let commands = commands_in("migrate.md")?.concat().replace("books.example.com", &group);

    let output = t.script(&folder, &commands).await?;

    let warning = format!("Warning: BookService.{group} is deprecated; use Cluster");
    output.expect(
        0,
        &["-> Cluster (create)", "1 targets were removed", &warning, "1 sources were removed"],
    );
    let spec =
        t.kubectl(&["get", &format!("clusters.{group}"), "main", "-o=jsonpath={.spec}"]).await?;
    assert_eq!(spec, r#"{"clusterID":"default","size":3,"superuser":true,"tier":"standard"}"#);
    Ok(())
}

async fn a_shim_needs_no_cluster_or_no_old_crd(t: &TestContext) -> Result<()> {
    let mut shop = Shop::open(t).await?;
    let files =
        format!("{}---\n{}", example("crds.yaml", GROUP)?, example("migration.yaml", GROUP)?);
    let offline = ["migrate", "shim", "-f-", "--kubeconfig=/dev/null"];
    let offline = t.run(binary("fleetwright")?, &offline, &files).await?;
    let online = shop.migrate_nothing(&["shim"]).await?;
    let [offline, online] = [offline, online].map(|it| serde_saphyr::from_str::<Value>(&it.stdout));
    assert_eq!(offline?["spec"]["versions"], online?["spec"]["versions"]);

    shop.migration["spec"]["from"] = json!({"apiVersion": "gone.example.com/v1", "kind": OLD});
    shop.migrate_nothing(&["shim"]).await?.expect(2, &["its CRD is not installed"]);
    shop.migration["spec"]["fields"] = Value::Null;
    let shim = shop.migrate_nothing(&["shim"]).await?.stdout;
    let applied = t.run(t.kubectl_path(), &["create", "--dry-run=server", "-f-"], &shim).await?;
    applied.expect(0, &["bookservices.gone.example.com"]);
    Ok(())
}

async fn a_terminal_shows_a_bar_and_a_pipe_only_lines(t: &TestContext) -> Result<()> {
    let shop = Shop::open(t).await?;
    shop.source("first").await?;
    shop.source("second").await?;
    let piped = shop.migrate_nothing(&["--dry-run"]).await?;
    let file = t.folder().join(format!("{}.json", t.namespace));
    std::fs::write(&file, shop.migration.to_string())?;
    let line = format!("TERM=xterm {:?} migrate -f {file:?}", binary("fleetwright")?);

    let on_terminal = t.run("script", &["-qec", &line, "/dev/null"], "").await?;

    on_terminal.expect(0, &["moving children", "█", "/2", "2 of 2 sources"]);
    piped.expect(0, &["trying the targets"]);
    assert!(!piped.stderr.contains(['█', '░', '\x1b']), "{}", piped.stderr);
    Ok(())
}
