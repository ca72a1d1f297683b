//! Runs the container of a hook's Pod, as a process of this machine.

use std::process::Stdio;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::{Notify, broadcast};
use tokio::task::JoinSet;

pub(crate) const HOOK_LABEL: &str = "fleetwright.dev/hook";

/// Its processes end when it is dropped. If this program is killed, they end on a broken pipe.
pub(crate) struct Hook {
    pub(crate) log: broadcast::WeakSender<String>,
    exit_code: Arc<OnceLock<i32>>,
    _task: JoinSet<()>,
}

/// Ends what is left of a process group, as the end of a container does.
struct Group(Option<Pid>);

impl Hook {
    /// `exited` is notified when it ends by itself.
    pub(crate) fn start(pod: &Pod, exited: Arc<Notify>) -> Result<Self> {
        let container =
            pod.spec.as_ref().and_then(|it| it.containers.first()).context("no container")?;
        let expanded = |text: &String| text.replace("$$", "$");
        let mut words = container.command.iter().flatten().map(expanded);
        let variables = container.env.iter().flatten();
        let variables = variables.filter_map(|it| Some((&it.name, expanded(it.value.as_ref()?))));
        let mut command = Command::new(words.next().context("no command")?);
        command.args(words).env_clear().env("PATH", "/usr/bin:/bin").envs(variables);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));

        let (log, mut task) = (broadcast::Sender::new(64), JoinSet::new());
        let (weak, exit_code) = (log.downgrade(), Arc::new(OnceLock::new()));
        let code = exit_code.clone();
        task.spawn(async move {
            let _group = group;
            let status = loop {
                tokio::select! {
                    Ok(Some(line)) = lines.next_line() => drop(log.send(line)),
                    status = child.wait() => break status,
                }
            };
            code.get_or_init(|| status.ok().and_then(|it| it.code()).unwrap_or(137));
            exited.notify_one();
        });
        Ok(Self { log: weak, exit_code, _task: task })
    }

    pub(crate) fn exit_code(&self) -> Option<i32> {
        self.exit_code.get().copied()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.0.iter().for_each(|id| _ = kill_process_group(*id, Signal::KILL));
    }
}
