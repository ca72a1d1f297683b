//! What all commands share, and those that need no fleet.

use fleetwright_e2e::{binary, prelude::*};
use tokio::process::Command;

use super::{fails, kubeconfig_for, spawn, succeeds};

pub(super) fn tests() -> Tests {
    tests![
        bad_usage_exits_2_with_the_next_step,
        a_silent_server_meets_the_deadline,
        a_missing_permission_is_a_refusal,
        crds_prints_what_is_installed,
        it_works_as_a_kubectl_plugin
    ]
    .without_operator()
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

    let mut child = spawn(t, "crds")?;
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
