//! The findings of one check, and what it did not see.

mod grouping;
mod markdown;
mod text;

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::{Serialize, Serializer, ser::SerializeStruct};
use serde_json::Value;

use crate::{Accepted, Finding, Rule, Severity};

/// Serializes to the JSON of `fleetwright check`.
///
/// Each distinct text is held once, so that several findings for each of 100,000 objects fit in a
/// few megabytes.
#[derive(Debug, Default)]
pub struct Report {
    entries: Vec<Entry>,
    texts: IndexSet<Box<str>>,
    values: HashMap<usize, Value>,
    unseen: Vec<String>,
    objects: usize,
    accepted: Option<Accepted>,
}

/// A finding, and what `--accept` says to it.
#[derive(Serialize)]
struct Reviewed<'a> {
    #[serde(flatten)]
    finding: Finding,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    accepted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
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
    detail: Text,
    message: Text,
    /// The number of the entry that accepts it.
    accepted_by: Option<u32>,
}

impl Report {
    /// A report in which the accepted findings do not count.
    pub fn accepting(accepted: Option<Accepted>) -> Self {
        Self { accepted, ..Self::default() }
    }

    pub fn accepted(&self) -> Option<&Accepted> {
        self.accepted.as_ref()
    }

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
            detail: optional(entry.detail),
            message: self.text_of(entry.message).into(),
            value: self.values.get(&index).cloned(),
        })
    }

    /// Whether there are only notices.
    pub fn is_safe(&self) -> bool {
        self.entries.iter().all(|entry| entry.severity == Severity::Notice)
    }

    /// Whether there are only notices and accepted findings.
    pub fn passes(&self) -> bool {
        self.failing().next().is_none()
    }

    /// Whether an actual object is harmed or may be, or a requirement is unmet, without that being
    /// accepted.
    pub fn harms_objects(&self) -> bool {
        self.failing().any(|entry| entry.rule.harms_objects())
    }

    /// Whether a CRD has a finding that is neither a notice nor accepted.
    pub fn fails_for(&self, crd: &str) -> bool {
        self.failing().any(|entry| self.text_of(entry.crd) == crd)
    }

    fn failing(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|it| it.severity > Severity::Notice && it.accepted_by.is_none())
    }

    fn accepted_count(&self) -> usize {
        self.entries.iter().filter(|entry| entry.accepted_by.is_some()).count()
    }

    fn reviewed(&self) -> impl Iterator<Item = Reviewed<'_>> {
        self.findings().zip(&self.entries).map(|(finding, entry)| {
            let by = self.accepted.as_ref().zip(entry.accepted_by);
            let reason = by.and_then(|(accepted, number)| accepted.reason(number as usize));
            Reviewed { finding, accepted: by.is_some(), reason }
        })
    }

    /// The verdict and the counts, as one line.
    pub fn summary(&self) -> String {
        let unaccepted = || self.entries.iter().filter(|it| it.accepted_by.is_none());
        let count = |severity| unaccepted().filter(|it| it.severity == severity).count();
        let spares = |it: &Entry| it.severity == Severity::Notice || !it.rule.harms_objects();
        let verdict = match self.passes() {
            true if self.is_safe() => "Safe",
            true => "Nothing new",
            false if self.objects > 0 && self.entries.iter().all(spares) => {
                "Not safe, but no object is harmed"
            }
            false => "Not safe",
        };
        let accepted =
            self.accepted.as_ref().map(|_| format!(", {} accepted", self.accepted_count()));
        format!(
            "{verdict}: {}, {}, {}{}. {} checked.",
            counted(count(Severity::Loss), "loss", "losses"),
            counted(count(Severity::Breaking), "breaking change", "breaking changes"),
            counted(count(Severity::Notice), "notice", "notices"),
            accepted.unwrap_or_default(),
            counted(self.objects, "object", "objects"),
        )
    }

    fn text_of(&self, id: Text) -> &str {
        &self.texts[id as usize]
    }

    fn intern(&mut self, text: &str) -> Text {
        let known = self.texts.get_index_of(text);
        known.unwrap_or_else(|| self.texts.insert_full(text.into()).0) as Text
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Extend<Finding> for Report {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        for finding in findings {
            let accepted_by = self.accepted.as_mut().and_then(|it| it.admit(&finding));
            let entry = Entry {
                accepted_by: accepted_by.map(|number| number as u32),
                detail: self.intern(&finding.detail.unwrap_or_default()),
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
                out.collect_seq(self.0.reviewed())
            }
        }

        let mut report = out.serialize_struct("Report", 4)?;
        report.serialize_field("safe", &self.is_safe())?;
        report.serialize_field("findings", &Findings(self))?;
        report.serialize_field("objectsChecked", &self.objects)?;
        report.serialize_field("unseen", &self.unseen)?;
        if let Some(accepted) = &self.accepted {
            report.serialize_field("accepted", &self.accepted_count())?;
            report.serialize_field("stale", &accepted.stale())?;
        }
        report.end()
    }
}
