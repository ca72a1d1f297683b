//! The report for a release note or a pull request.

use super::{
    Report,
    grouping::{Item, sections, stale},
};

impl Report {
    pub fn markdown(&self) -> String {
        let mut lines =
            vec!["## CRD changes".into(), String::new(), format!("**{}**", self.summary())];
        for (title, items) in sections(self) {
            lines.push(format!("\n### {}\n", code(&title)));
            lines.extend(items.iter().flat_map(item_lines));
        }
        let stale = stale(self);
        if !stale.is_empty() {
            lines.push("\n### Accepted, but no longer found\n".into());
            lines.extend(stale.iter().map(|entry| format!("- {}", code(entry))));
        }
        if !self.unseen.is_empty() {
            lines.push("\n### Not seen\n".into());
            lines.extend(self.unseen.iter().map(|what| format!("- {}", prose(what))));
        }
        lines.join("\n")
    }
}

fn item_lines(item: &Item) -> Vec<String> {
    let Item { severity, rule, path, message, accepted, details, .. } = item;
    let place = if path.is_empty() { String::new() } else { format!(" {}", code(path)) };
    let label =
        if accepted.is_some() { format!("accepted {severity}") } else { format!("**{severity}**") };
    let reason = accepted.as_ref().filter(|reason| !reason.is_empty());
    let reason = reason.map(|reason| format!(" Reason: {}", prose(reason))).unwrap_or_default();
    let heading = format!("- {label}{place} ({rule}): {}{reason}", prose(message));
    let details = details.iter().map(|detail| code(detail)).chain(item.remainder());
    std::iter::once(heading).chain(details.map(|detail| format!("  - {detail}"))).collect()
}

/// A code span that `text` cannot end.
fn code(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{}{gap}{fence}", text.replace(char::is_control, " "))
}

/// Keeps a message's code spans, and escapes all else: it quotes the CRD.
fn prose(message: &str) -> String {
    let parts: Vec<_> = message.split('`').collect();
    let balanced = parts.len() % 2 == 1 && !message.contains("``");
    if !balanced {
        return escaped(message);
    }
    let render =
        |(index, part): (usize, &&str)| if index % 2 == 1 { code(part) } else { escaped(part) };
    parts.iter().enumerate().map(render).collect()
}

fn escaped(text: &str) -> String {
    let escape = |c: char| {
        let backslash = r"\`*_[]<>&~|@#$".contains(c).then_some('\\');
        backslash.into_iter().chain([if c.is_control() { ' ' } else { c }])
    };
    text.chars().flat_map(escape).collect()
}
