//! The command line connects wherever kubectl does, as the same user and by the same way.

mod files;
mod tunnel;

use std::{collections::BTreeMap, path::Path, process::Stdio};

use fleetwright_e2e::{binary, prelude::*};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use tokio::process::Command;

use self::{files::Files, tunnel::Tunnel};

pub(super) fn tests() -> Tests {
    tests![it_connects_as_kubectl_does].without_operator()
}

/// `cases.yaml` explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    cluster: BTreeMap<String, Value>,
    user: Option<Value>,
    env: BTreeMap<String, String>,
    flags: String,
    outcome: Option<String>,
    via: Option<String>,
    says: String,
    kubectl: Option<String>,
}

async fn it_connects_as_kubectl_does(t: &TestContext) -> Result<()> {
    let files = Files::write(t).await?;
    let cases: Vec<Value> = serde_saphyr::from_str(include_str!("cases.yaml"))?;
    let checks = cases.iter().enumerate().map(|(number, case)| check(t, &files, number, case));
    let faults: Vec<_> = stream::iter(checks).buffered(4).try_concat().await?;
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

/// Says how each of the two programs departs from the case.
async fn check(t: &TestContext, files: &Files, number: usize, case: &Value) -> Result<Vec<String>> {
    let tunnel = Tunnel::start(t.folder(), files.server).await?;
    let kubeconfig = files.folder.join(format!("{number}.kubeconfig"));
    let case = (case.to_string())
        .replace("$PROXY", &tunnel.address.to_string())
        .replace("$PORT", &files.server.port().to_string())
        .replace("$CONFIG", &kubeconfig.to_string_lossy())
        .replace("$DIR", &files.folder.to_string_lossy())
        .replace("$TOKEN", &files.token)
        .replace("$ACCOUNT", &format!("system:serviceaccount:{}:guest", t.namespace));
    let case: Case = serde_json::from_str(&case)?;
    std::fs::write(&kubeconfig, kubeconfig_of(&case, files, &t.namespace).to_string())?;

    let ours = case.outcome.as_deref().unwrap_or("allowed");
    let list =
        format!("get --raw /apis/fleetwright.dev/v1alpha1/namespaces/{}/fleets", t.namespace);
    let mut faults = Vec::new();
    for (program, line, expected) in [
        (t.kubectl_path(), &*list, case.kubectl.as_deref().unwrap_or(ours)),
        (binary("fleetwright")?.as_ref(), "status", ours),
    ] {
        let (outcome, said) = run(program, line, &case, &kubeconfig).await?;
        let via = tunnel.take_visits();
        let leaks = said.contains("s3cret") || said.contains(&files.token);
        let is_well_said = line != "status" || (said.contains(&case.says) && !leaks);
        if outcome != expected || !via.iter().eq(&case.via) || !is_well_said {
            faults.push(format!("{}: `{line}` was {outcome} via {via:?}: {said}", case.name));
        }
    }
    Ok(faults)
}

fn kubeconfig_of(case: &Case, files: &Files, namespace: &str) -> Value {
    let server = format!("https://{}", files.server);
    let mut cluster = json!({"server": server, "certificate-authority": "../ca.crt"});
    case.cluster.iter().for_each(|(key, value)| cluster[key] = value.clone());
    let admin = json!({"client-certificate": "../admin.crt", "client-key": "../admin.key"});
    json!({
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": case.user.as_ref().unwrap_or(&admin)}],
    })
}

/// The outcome, and what the program wrote to standard error. A refusal names the user.
async fn run(
    program: &Path,
    line: &str,
    case: &Case,
    kubeconfig: &Path,
) -> Result<(String, String)> {
    let mut command = Command::new(program);
    command.args(line.split(' ')).args(case.flags.split_whitespace());
    command.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", kubeconfig.with_file_name("home"));
    command.env("KUBECONFIG", kubeconfig).envs(&case.env);
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await?;
    let said = String::from_utf8(output.stderr)?;
    let user = said.split_once("User \"").and_then(|(_, rest)| rest.split_once("\" cannot list"));
    let is_unknown = said.contains("must be logged in") || said.contains("does not accept your");
    let outcome = match user {
        _ if output.status.success() => "allowed".into(),
        Some((user, _)) => format!("forbidden {user}"),
        None if is_unknown => "unauthorized".into(),
        None => "failed".into(),
    };
    Ok((outcome, said))
}
