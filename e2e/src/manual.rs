//! Runs the commands that the manual gives.

use std::path::Path;

use anyhow::{Result, ensure};
use fleetwright_cluster::repository_root;

use crate::{Output, Scene, binary};

/// The `sh` blocks of a page in `docs/`.
pub fn commands_in(page: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(repository_root().join("docs").join(page))?;
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let blocks: Vec<_> = blocks.map(String::from).collect();
    ensure!(!blocks.is_empty(), "{page} has no commands");
    Ok(blocks)
}

impl Scene {
    /// Runs shell commands in `folder` until one fails, with this cluster's `kubectl` and our CLI.
    pub async fn script(&self, folder: &Path, commands: &str) -> Result<Output> {
        let script = format!(
            "set -e; cd \"$1\"; k=$2 f=$3\n\
             kubectl() {{ \"$k\" \"$@\"; }}; fleetwright() {{ \"$f\" \"$@\"; }}\n{commands}"
        );
        let paths = [folder, self.kubectl_path(), &binary("fleetwright")?]
            .map(|it| it.display().to_string());
        self.run("sh", &["-c", &script, "sh", &paths[0], &paths[1], &paths[2]], "").await
    }
}
