//! The manual's commands and links. The guides with an example of their own are run beside it.

use std::{fs, path::PathBuf};

use fleetwright_cluster::{Program, repository_root};
use fleetwright_e2e::{Helm, binary, chart, prelude::*};
use regex::Regex;

pub(crate) fn tests() -> Tests {
    let reading = tests![
        every_link_leads_somewhere,
        every_command_of_ours_is_understood,
        every_chart_value_that_is_set_is_accepted,
    ];
    reading.without_operator().and(tests![the_commands_for_a_fleet_work])
}

fn pages() -> Result<Vec<(PathBuf, String)>> {
    let folders = ["", "docs", "docs/reference"].map(|it| fs::read_dir(repository_root().join(it)));
    let mut pages = Vec::new();
    for folder in folders {
        for path in folder?.flatten().map(|entry| entry.path()) {
            if path.extension().is_some_and(|it| it == "md") {
                pages.push((path.clone(), fs::read_to_string(path)?));
            }
        }
    }
    Ok(pages)
}

fn anchor(heading: &str) -> String {
    let kept = heading.trim().to_lowercase().replace(' ', "-");
    kept.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

async fn every_link_leads_somewhere(_: &Scene) -> Result<()> {
    let (link, mut followed) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)")?, 0);
    for (page, text) in pages()? {
        for found in link.captures_iter(&text) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            ensure!(file.exists(), "{}: {} leads nowhere", page.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(file)?;
                let mut headings = text.lines().filter(|it| it.starts_with('#'));
                let exists =
                    headings.any(|it| anchor(it.trim_start_matches('#')) == wanted.as_str());
                ensure!(exists, "{}: {} has no such heading", page.display(), &found[0]);
            }
            followed += 1;
        }
    }
    ensure!(followed > 50, "only {followed} links were found");
    Ok(())
}

/// The arguments before `--help` are parsed, and nothing is run.
async fn every_command_of_ours_is_understood(t: &Scene) -> Result<()> {
    let blocks = Regex::new(r"(?s)```(?:sh|console|text)\n(.*?)```")?;
    let command = Regex::new(r"(?m)(?:^|[$|&] |<\()fleetwright ([^|#>)&\n]*)")?;
    let (placeholder, mut parsed) = (Regex::new(r#"\b[A-Z]{3,}\b|"\$\w+""#)?, 0);
    for (page, text) in pages()? {
        for block in blocks.captures_iter(&text) {
            for found in command.captures_iter(&block[1]) {
                let line = placeholder.replace_all(&found[1], "name");
                let arguments: Vec<_> = line.split_whitespace().chain(["--help"]).collect();
                let output = t.run(binary("fleetwright")?, &arguments, "").await?;
                ensure!(output.code == 0, "{}: {line}: {}", page.display(), output.stderr);
                parsed += 1;
            }
        }
    }
    ensure!(parsed > 20, "only {parsed} commands were found");
    Ok(())
}

async fn every_chart_value_that_is_set_is_accepted(t: &Scene) -> Result<()> {
    let setting = Regex::new(r"(--set(?:-json)?) (?:'([^']*)'|([^\s`]+))")?;
    let (helm, chart) = (Helm::offline(Program::Helm, &t.namespace).await?, chart("fleetwright"));
    let mut rendered = 0;
    for (page, text) in pages()? {
        for (_, [flag, value]) in setting.captures_iter(&text).map(|it| it.extract()) {
            let value = value.replace("sha256:...", &format!("sha256:{:064}", 0));
            helm.run(&["template", &chart, flag, &value])
                .await
                .context(page.display().to_string())?;
            rendered += 1;
        }
    }
    ensure!(rendered > 5, "only {rendered} settings were found");
    Ok(())
}

async fn the_commands_for_a_fleet_work(t: &Scene) -> Result<()> {
    let folder = t.folder().join(&t.namespace);
    fs::create_dir(&folder)?;
    let page = fs::read_to_string(repository_root().join("docs/fleet.md"))?;
    let example = page.split("```yaml\n").nth(1).and_then(|it| it.split("```").next());
    fs::write(folder.join("queue.yaml"), example.context("the page has no example")?)?;
    let mut commands = [commands_in("fleet.md")?, commands_in("troubleshooting.md")?].concat();
    commands.retain(|block| !block.contains("NAME"));

    t.script(&folder, &commands.concat()).await?.expect(0, &["condition met", "3 of 3", "Retain"]);

    t.fleet("queue").counts_ready(5).await.map(drop)
}
