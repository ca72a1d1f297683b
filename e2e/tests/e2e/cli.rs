//! The `fleetwright` binary, as a person and a script use it.

use std::process::Stdio;

use fleetwright_e2e::prelude::*;
use fleetwright_e2e::{Output, binary};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub(crate) fn tests() -> Tests {
    tests![
        status_shows_members_and_what_they_wait_for,
        restart_rolls_each_member_on_its_own_disk,
        pause_holds_a_restart_until_resume,
        replace_asks_first_and_replaces_one_disk,
        replace_refuses_the_last_copy_unless_loss_is_accepted,
    ]
    .and(
        tests![
            status_says_when_no_operator_has_reported,
            watch_prints_each_change_and_ends_with_its_reader,
            resume_says_when_the_field_still_pauses,
            bad_usage_exits_2_with_the_next_step,
            a_silent_server_meets_the_deadline,
            a_missing_permission_is_a_refusal,
            crds_prints_what_is_installed,
            it_works_as_a_kubectl_plugin,
        ]
        .without_operator(),
    )
}

async fn run(t: &Scene, line: &str, stdin: &str) -> Result<Output> {
    t.run(binary("fleetwright")?, &line.split(' ').collect::<Vec<_>>(), stdin).await
}

async fn succeeds(t: &Scene, line: &str) -> Result<String> {
    let output = run(t, line, "").await?;
    ensure!(output.code == 0, "{line}: {output:?}");
    Ok(output.stdout)
}

async fn fails(t: &Scene, line: &str, code: i32, says: &str) -> Result<()> {
    let output = run(t, line, "").await?;
    let as_expected = output.code == code && output.stderr.contains(says);
    ensure!(as_expected && output.stdout.is_empty(), "{line}: {output:?}");
    Ok(())
}

async fn report(t: &Scene, line: &str) -> Result<Value> {
    Ok(serde_json::from_str::<Value>(&succeeds(t, line).await?)?["fleets"].take())
}

fn spawn(t: &Scene, arguments: &[&str]) -> Result<Child> {
    let mut command = Command::new(binary("fleetwright")?);
    command.arg("--kubeconfig").arg(t.kubeconfig()).args(arguments).kill_on_drop(true);
    Ok(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?)
}

async fn status_shows_members_and_what_they_wait_for(t: &Scene) -> Result<()> {
    let healing = json!({"healing": {"replacementDelay": "1h"}});
    let fleet = t.persistent("queue").with(healing).running().await?;
    let text = succeeds(t, "status").await?;
    assert!(text.starts_with(&format!("{}/queue: Ready", t.namespace)), "{text}");
    assert!(text.contains("3 of 3 ready") && !text.contains("STALE"), "{text}");

    fleet.fail(2, Fault::Unready).await?;
    fleet.until("to announce", |status| status.member("queue-2")["replaceAt"].is_string()).await?;
    let text = succeeds(t, "status queue").await?;
    let row = text.lines().find(|line| line.starts_with("  queue-2  ")).context(text.clone())?;
    let node = fleet.pod(2).await?.spec.and_then(|spec| spec.node_name).context("no node")?;
    assert!(row.contains("Down") && row.contains(&node) && row.ends_with("UTC"), "{text}");

    let reported = report(t, "status queue -o json").await?;
    assert_eq!((&reported[0]["ready"], &reported[0]["desired"]), (&json!(2), &json!(3)));
    assert_eq!(reported[0]["members"], fleet.status().await?.json["members"]);
    Ok(())
}

async fn restart_rolls_each_member_on_its_own_disk(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    assert!(succeeds(t, "restart queue").await?.contains("one member at a time"));
    check_restarted(t, &fleet).await
}

async fn check_restarted(t: &Scene, fleet: &Fleet<'_>) -> Result<()> {
    t.eventually("the restart", async || {
        ensure!(fleet.history().await?.started().len() >= 3, "not all members are new");
        Ok(())
    })
    .await?;
    fleet.ready().await?;
    let history = fleet.history().await?;
    assert_eq!(history.stopped(), ["queue-2", "queue-1", "queue-0"]);
    assert_eq!(history.fewest_available(), 2);
    assert!(history.deleted_claims().is_empty());
    Ok(())
}

async fn pause_holds_a_restart_until_resume(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    succeeds(t, "pause queue").await?;
    fleet.reason("Paused").await?;
    assert!(
        succeeds(t, "restart queue").await?.contains("paused until you run `fleetwright resume")
    );
    fleet.reconciled().await?;
    assert!(fleet.history().await?.stopped().is_empty());
    let text = succeeds(t, "status").await?;
    assert!(text.contains("(Paused)") && !text.contains("STALE"), "{text}");

    assert_eq!(succeeds(t, "resume queue").await?, "queue is resumed.\n");
    check_restarted(t, &fleet).await
}

async fn replace_asks_first_and_replaces_one_disk(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").running().await?;
    let disk = fleet.disk(1).await?;
    for answer in ["", "\n", "no\n"] {
        let declined = run(t, "replace queue 0", answer).await?;
        assert!(
            declined.code == 1 && declined.stderr.contains("nothing was changed"),
            "{declined:?}"
        );
    }
    fails(t, "replace queue queue-7 --yes", 2, "queue-7").await?;

    let agreed = run(t, "replace queue queue-1", "y\n").await?;
    assert!(agreed.code == 0 && agreed.stderr.contains(&disk.volume), "{agreed:?}");
    check_replaced(&fleet, 1).await
}

async fn check_replaced(fleet: &Fleet<'_>, ordinal: usize) -> Result<()> {
    fleet.event("MemberReplaced").await?;
    fleet
        .until("to finish", |status| status.is("Ready") && status.json["replacements"].is_null())
        .await?;
    assert_eq!(fleet.history().await?.deleted_claims(), [fleet.claim(ordinal)]);
    Ok(())
}

async fn replace_refuses_the_last_copy_unless_loss_is_accepted(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").with(json!({"replicated": false})).running().await?;
    fails(t, "replace queue 0 --yes", 1, "replicated").await?;
    fleet.patch(json!({"replicated": true, "healing": {"replacementDelay": "1h"}})).await?;
    fleet.fail(2, Fault::Unready).await?;
    fails(t, "replace queue 0 --yes", 1, "--accept-data-loss").await?;
    fleet.cure(2);
    fleet.patch(json!({"replicated": false})).await?;
    fleet.ready().await?;

    fails(t, "replace queue 0 --accept-data-loss", 1, "not confirmed").await?;
    succeeds(t, "replace queue 1 --accept-data-loss --yes").await?;
    check_replaced(&fleet, 1).await
}

async fn status_says_when_no_operator_has_reported(t: &Scene) -> Result<()> {
    assert!(succeeds(t, "status").await?.starts_with("There is no fleet in namespace"));
    assert_eq!(report(t, "status -o json").await?, json!([]));
    t.persistent("queue").create().await?;
    assert!(succeeds(t, "status queue").await?.contains("STALE: the operator has not reported"));

    fails(t, "status queue -n default", 2, "no fleet queue in namespace default").await?;
    let everywhere = report(t, "-n default status -A -o json").await?;
    let ours =
        everywhere.as_array().into_iter().flatten().find(|it| it["namespace"] == t.namespace);
    assert_eq!(ours.context("-A left it out")?["state"], "Unknown");
    Ok(())
}

async fn watch_prints_each_change_and_ends_with_its_reader(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").create().await?;
    let mut child = spawn(t, &["status", "queue", "--watch", "-o", "json"])?;
    let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
    let mut desired = async || -> Result<Value> {
        let line = lines.next_line().await?.context("the watch ended")?;
        Ok(serde_json::from_str::<Value>(&line)?["fleets"][0]["desired"].clone())
    };
    assert_eq!(desired().await?, 3);
    fleet.patch_object(json!({"metadata": {"labels": {"not": "reported"}}})).await?;
    fleet.scale(5).await?;
    assert_eq!(desired().await?, 5);
    fleet.delete().await?;
    assert_eq!(desired().await?, Value::Null);

    drop(lines);
    t.persistent("queue").create().await?;
    let ended = child.wait_with_output().await?;
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    Ok(())
}

async fn resume_says_when_the_field_still_pauses(t: &Scene) -> Result<()> {
    let fleet = t.persistent("queue").create().await?;
    fleet.patch_object(json!({"metadata": {"annotations": {"team": "shop"}}})).await?;
    assert_eq!(succeeds(t, "resume queue").await?, "queue was not paused.\n");
    fleet.set_paused(true).await?;
    succeeds(t, "pause queue").await?;
    assert_eq!(fleet.get().await?.annotations()["fleetwright.dev/paused"], "true");

    fails(t, "resume queue", 1, "still paused by spec.maintenance.paused").await?;
    assert_eq!(json!(fleet.get().await?.annotations()), json!({"team": "shop"}));
    Ok(())
}

async fn bad_usage_exits_2_with_the_next_step(t: &Scene) -> Result<()> {
    for (line, says) in [
        ("restart", "Usage: fleetwright restart"),
        ("status -o yaml", "text, json"),
        ("status a,b", "only lower-case letters"),
        ("pause ../pods", "only lower-case letters"),
        ("status absent", "`fleetwright status -A` lists"),
        ("restart absent", "no fleet absent"),
        ("pause absent", "no fleet absent"),
        ("resume absent", "no fleet absent"),
        ("replace absent 0 --yes", "absent"),
        ("pause queue -A", "with -n"),
        ("status --context absent", "absent"),
        ("status --kubeconfig absent", "check --kubeconfig"),
    ] {
        fails(t, line, 2, says).await?;
    }
    Ok(())
}

/// A kubeconfig whose current context leads nowhere, so that `--context` must be obeyed.
fn kubeconfig_for(t: &Scene, server: &str) -> Result<String> {
    let path = t.folder().join(format!("{}-other.kubeconfig", t.namespace));
    let config = json!({
        "current-context": "absent",
        "clusters": [{"name": "other", "cluster": {"server": server}}],
        "contexts": [{"name": "other", "context": {"cluster": "other", "namespace": t.namespace}}],
    });
    std::fs::write(&path, config.to_string())?;
    Ok(format!("--kubeconfig {} --context other", path.display()))
}

async fn a_silent_server_meets_the_deadline(t: &Scene) -> Result<()> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let flags = kubeconfig_for(t, &format!("http://{}", listener.local_addr()?))?;
    for command in ["status", "pause queue", "replace queue 0"] {
        fails(t, &format!("{command} {flags} --request-timeout 1s"), 2, "no answer in 1s").await?;
    }
    Ok(())
}

async fn a_missing_permission_is_a_refusal(t: &Scene) -> Result<()> {
    let mut config = kube::config::Kubeconfig::read_from(t.kubeconfig())?;
    for user in config.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()) {
        user.impersonate = Some("guest".into());
    }
    let path = t.folder().join(format!("{}-guest.kubeconfig", t.namespace));
    std::fs::write(&path, serde_json::to_vec(&config)?)?;
    for command in ["pause queue", "replace queue 0"] {
        fails(t, &format!("{command} --kubeconfig {}", path.display()), 1, "cannot get").await?;
    }
    Ok(())
}

async fn crds_prints_what_is_installed(t: &Scene) -> Result<()> {
    let printed = succeeds(t, "crds --kubeconfig absent").await?;
    let applied = t.run(t.kubectl_path(), &["apply", "--dry-run=server", "-f-"], &printed).await?;
    assert_eq!((applied.code, applied.stderr.as_str()), (0, ""));
    let crds: Vec<Value> = serde_saphyr::from_multiple(&printed)?;
    assert_eq!(
        serde_json::from_value::<Vec<_>>(json!(crds)).ok(),
        Some(fleetwright_api_types::crds())
    );

    let mut child = spawn(t, &["crds"])?;
    drop(child.stdout.take());
    let ended = child.wait_with_output().await?;
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
    Ok(())
}

async fn it_works_as_a_kubectl_plugin(t: &Scene) -> Result<()> {
    let folder = t.folder().join(format!("{}-plugins", t.namespace));
    std::fs::create_dir(&folder)?;
    std::os::unix::fs::symlink(binary("fleetwright")?, folder.join("kubectl-fleetwright"))?;
    t.persistent("queue").create().await?;
    for (line, says) in [
        ("status queue", "/queue: Unknown"),
        ("pause --help", "Usage: kubectl fleetwright pause"),
        ("completions bash", "--accept-data-loss"),
    ] {
        let mut kubectl = Command::new(t.kubectl_path());
        kubectl.env("PATH", &folder).env("KUBECONFIG", t.kubeconfig());
        let output = kubectl.arg("fleetwright").args(line.split(' ')).output().await?;
        assert!(String::from_utf8_lossy(&output.stdout).contains(says), "{line}: {output:?}");
    }
    Ok(())
}
