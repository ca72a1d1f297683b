//! The findings of one check, and what it did not see.

mod digest;
mod markdown;
mod text;

use std::{collections::HashMap, sync::Arc};

use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::Value;

use crate::{Finding, Rule, Severity};

/// Serializes to the JSON of `fleetwright check`.
///
/// Each distinct text is held once, so that several findings for each of 100,000 objects fit in a
/// few megabytes.
#[derive(Debug, Default)]
pub struct Report {
    entries: Vec<Entry>,
    texts: Vec<Arc<str>>,
    text_ids: HashMap<Arc<str>, Text>,
    values: HashMap<usize, Value>,
    unseen: Vec<String>,
    objects: usize,
}

/// An index into `Report::texts`.
type Text = u32;

#[derive(Debug)]
struct Entry {
    rule: Rule,
    severity: Severity,
    crd: Text,
    version: Text,
    path: Text,
    object: Text,
    message: Text,
}

impl Report {
    /// Records something that the check could not look at, as a sentence.
    pub fn unseen(&mut self, what: impl Into<String>) {
        let what = what.into();
        if !self.unseen.contains(&what) {
            self.unseen.push(what);
        }
    }

    /// Records that one more object was checked.
    pub fn count_object(&mut self) {
        self.objects += 1;
    }

    /// In the order in which they were added.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let optional = |id| Some(self.text_of(id)).filter(|it| !it.is_empty()).map(String::from);
        self.entries.iter().enumerate().map(move |(index, entry)| Finding {
            crd: self.text_of(entry.crd).into(),
            version: optional(entry.version),
            rule: entry.rule,
            severity: entry.severity,
            path: optional(entry.path),
            object: optional(entry.object),
            message: self.text_of(entry.message).into(),
            value: self.values.get(&index).cloned(),
        })
    }

    /// Whether there are only notices.
    pub fn is_safe(&self) -> bool {
        self.entries.iter().all(|entry| entry.severity == Severity::Notice)
    }

    /// Whether an actual object is harmed or may be, or a requirement is unmet.
    pub fn harms_objects(&self) -> bool {
        self.entries.iter().any(|it| it.severity > Severity::Notice && it.rule.harms_objects())
    }

    /// The verdict and the counts, as one line.
    pub fn summary(&self) -> String {
        let count = |severity| self.entries.iter().filter(|it| it.severity == severity).count();
        let verdict = match (self.is_safe(), self.harms_objects()) {
            (true, _) => "Safe",
            (false, false) if self.objects > 0 => "Not safe, but no object is harmed",
            _ => "Not safe",
        };
        format!(
            "{verdict}: {}, {}, {}. {} checked.",
            counted(count(Severity::Loss), "loss", "losses"),
            counted(count(Severity::Breaking), "breaking change", "breaking changes"),
            counted(count(Severity::Notice), "notice", "notices"),
            counted(self.objects, "object", "objects"),
        )
    }

    fn text_of(&self, id: Text) -> &str {
        &self.texts[id as usize]
    }

    fn intern(&mut self, text: &str) -> Text {
        if let Some(id) = self.text_ids.get(text) {
            return *id;
        }
        let (id, text) = (self.texts.len() as Text, Arc::<str>::from(text));
        self.texts.push(text.clone());
        self.text_ids.insert(text, id);
        id
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Extend<Finding> for Report {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        for finding in findings {
            let entry = Entry {
                rule: finding.rule,
                severity: finding.severity,
                crd: self.intern(&finding.crd),
                version: self.intern(&finding.version.unwrap_or_default()),
                path: self.intern(&finding.path.unwrap_or_default()),
                object: self.intern(&finding.object.unwrap_or_default()),
                message: self.intern(&finding.message),
            };
            self.values.extend(finding.value.map(|value| (self.entries.len(), value)));
            self.entries.push(entry);
        }
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        struct Findings<'a>(&'a Report);

        impl Serialize for Findings<'_> {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_seq(self.0.findings())
            }
        }

        let mut report = out.serialize_struct("Report", 4)?;
        report.serialize_field("safe", &self.is_safe())?;
        report.serialize_field("findings", &Findings(self))?;
        report.serialize_field("objectsChecked", &self.objects)?;
        report.serialize_field("unseen", &self.unseen)?;
        report.end()
    }
}
