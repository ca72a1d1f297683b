//! Runs the commands that the manual gives.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fleetwright_cluster::{ControlPlane, Program, repository_root};

use crate::{Output, TestContext, binary, user};

/// The code blocks in one language of a page in `docs/`.
pub fn blocks_in(page: &str, language: &str) -> Result<Vec<String>> {
    blocks(&read(page)?, language).with_context(|| page.to_owned())
}

/// The `sh` blocks under one heading of a page, as one script.
pub fn commands_under(page: &str, heading: &str) -> Result<String> {
    let text = read(page)?;
    let section = text.split("\n## ").find(|section| section.starts_with(heading));
    let found = blocks(section.unwrap_or_default(), "sh");
    Ok(found.with_context(|| format!("{page}, under {heading}"))?.concat())
}

fn read(page: &str) -> Result<String> {
    Ok(std::fs::read_to_string(repository_root().join("docs").join(page))?)
}

fn blocks(text: &str, language: &str) -> Result<Vec<String>> {
    let fence = format!("```{language}\n");
    let blocks = text.split(&fence).skip(1).filter_map(|rest| rest.split("```").next());
    let blocks: Vec<_> = blocks.map(String::from).collect();
    ensure!(!blocks.is_empty(), "there is no {language} block");
    Ok(blocks)
}

/// The `sh` blocks of a page.
pub fn commands_in(page: &str) -> Result<Vec<String>> {
    blocks_in(page, "sh")
}

/// A page's first `sh` block that has `words` in it, from the line with those words on.
pub fn commands_from(page: &str, words: &str) -> Result<String> {
    let tail = |block: &String| {
        let line = block[..block.find(words)?].rfind('\n').map_or(0, |end| end + 1);
        Some(block[line..].to_owned())
    };
    commands_in(page)?.iter().find_map(tail).with_context(|| format!("{page} has no {words}"))
}

/// Runs shell commands in `folder` until one fails, with this cluster's `kubectl`, Helm and our CLI.
pub async fn script(plane: &ControlPlane, folder: &Path, commands: &str) -> Result<Output> {
    user::finish(shell(plane, folder, commands).await?, "").await
}

async fn shell(
    plane: &ControlPlane,
    folder: &Path,
    commands: &str,
) -> Result<tokio::process::Command> {
    let script = format!(
        "set -e; k=$1 h=$2 f=$3; unset \"${{!HELM_KUBE@}}\" HELM_NAMESPACE\n\
         kubectl() {{ \"$k\" \"$@\"; }}; helm() {{ \"$h\" \"$@\"; }}; fleetwright() {{ \"$f\" \"$@\"; }}\n\
         {commands}"
    );
    let (helm, cli) = (plane.tools().path(Program::Helm).await?, binary("fleetwright")?);
    let mut bash = plane.command("bash");
    bash.args(["-c", &script, "bash"]).args([plane.kubectl_path(), &helm, &cli]);
    bash.current_dir(folder);
    Ok(bash)
}

impl TestContext {
    /// Like [`script`], in this test's namespace.
    pub async fn script(&self, folder: &Path, commands: &str) -> Result<Output> {
        let mut bash = shell(&self.cluster.control_plane, folder, commands).await?;
        bash.env("KUBECONFIG", self.kubeconfig());
        user::finish(bash, "").await
    }

    /// A new folder that is this test's alone.
    pub fn own_folder(&self) -> Result<PathBuf> {
        let folder = self.folder().join(&self.namespace);
        std::fs::create_dir(&folder)?;
        Ok(folder)
    }
}
