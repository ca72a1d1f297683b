//! The report for a terminal.

use super::{
    Report,
    grouping::{Item, sections, stale},
};

const STALE: &str = "Accepted, but no longer found (--update-accepted removes these):";
const INDENT: &str = "            ";

impl Report {
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for (title, items) in sections(self) {
            lines.push(title);
            lines.extend(items.iter().flat_map(item_lines));
            lines.push(String::new());
        }
        for (title, entries) in [(STALE, &stale(self)), ("Not seen:", &self.unseen)] {
            if !entries.is_empty() {
                lines.push(title.into());
                lines.extend(entries.iter().map(|entry| format!("  {entry}")));
                lines.push(String::new());
            }
        }
        lines.push(self.summary());
        // A name must not forge a line of the report.
        let lines = lines.iter().map(|line| line.replace(char::is_control, " "));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn item_lines(item: &Item) -> Vec<String> {
    let Item { severity, rule, path, message, accepted, details, .. } = item;
    let label =
        if accepted.is_some() { format!("accepted {severity}") } else { severity.to_string() };
    let heading = format!("  {label:<8}  {rule}  {path}");
    let mut lines = vec![heading.trim_end().into(), format!("{INDENT}{message}")];
    let reason = accepted.iter().filter(|reason| !reason.is_empty());
    lines.extend(reason.map(|reason| format!("{INDENT}Reason: {reason}")));
    let details = details.iter().cloned().chain(item.remainder());
    lines.extend(details.map(|detail| format!("{INDENT}  {detail}")));
    lines
}
