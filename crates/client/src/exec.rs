//! Running a kubeconfig's credential plugin.
//!
//! kube runs a plugin three times for one client, lets it read a piped manifest, never renews its
//! certificate, and puts its output, token included, in errors.

use std::{
    io::{IsTerminal, stdin},
    process::Stdio,
};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;

/// What a plugin prints.
#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) token: String,
    pub(crate) client_certificate_data: String,
    pub(crate) client_key_data: String,
    pub(crate) expiration_timestamp: Option<Timestamp>,
}

pub(crate) async fn run(plugin: &ExecConfig) -> Result<Status> {
    let program = plugin.command.as_deref().context("the user's exec has no command")?;
    let name = format!("the credential plugin {program}");
    let interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && stdin().is_terminal();
    ensure!(
        interactive || plugin.interactive_mode != Some(ExecInteractiveMode::Always),
        "{name} needs a terminal, and standard input is none"
    );
    let spec = json!({"interactive": interactive, "cluster": plugin.cluster});
    let info = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec});
    let variables = plugin.env.iter().flatten();
    let child = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|it| it.get("name").zip(it.get("value"))))
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .stdin(if interactive { Stdio::inherit() } else { Stdio::null() })
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            let hint = plugin.install_hint.as_deref().unwrap_or("Install it, or check PATH");
            anyhow!("cannot run {name}: {error}. {hint}")
        })?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{name} failed ({}); sign in again", output.status);
    let printed = serde_saphyr::from_slice::<ExecCredential>(&output.stdout).ok();
    (printed.map(|it| it.status))
        .filter(|it| !(it.token.is_empty() && it.client_certificate_data.is_empty()))
        .with_context(|| format!("{name} printed no ExecCredential with a token or a certificate"))
}
