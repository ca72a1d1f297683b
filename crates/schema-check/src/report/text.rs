//! The report for a terminal.

use super::{
    Report,
    digest::{Item, sections},
};

const INDENT: &str = "            ";

impl Report {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for section in sections(self) {
            lines.push(section.title);
            lines.extend(section.items.iter().flat_map(item_lines));
            lines.push(String::new());
        }
        if !self.unseen.is_empty() {
            lines.push("Not seen:".into());
            lines.extend(self.unseen.iter().map(|what| format!("  {what}")));
            lines.push(String::new());
        }
        lines.push(self.summary());
        // A name must not forge a line of the report.
        let lines = lines.iter().map(|line| line.replace(char::is_control, " "));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn item_lines(item: &Item) -> Vec<String> {
    let Item { severity, rule, path, message, details, .. } = item;
    let heading = format!("  {severity:<8}  {}  {path}", rule.name());
    let mut lines = vec![heading.trim_end().into(), format!("{INDENT}{message}")];
    let details = details.iter().cloned().chain(item.remainder());
    lines.extend(details.map(|detail| format!("{INDENT}  {detail}")));
    lines
}
