//! The findings that a team has reviewed, and lets pass.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Deserializer, Serialize, de, de::IgnoredAny};
use serde_json::Value;

use crate::{Finding, Rule, Severity, path::without_indices};

/// Stands for every object, and for every item of the lists in a path.
const EVERY_OBJECT: &str = "*";

/// The entries of a file for `--accept`, and which of them have met a finding.
#[derive(Debug, Default)]
pub struct Accepted {
    entries: Vec<Entry>,
    /// The entry for a finding, by its key and its object, which is empty if it has none.
    index: HashMap<Key, HashMap<String, usize>>,
    used: HashSet<(usize, String)>,
    /// Set while the file is being brought up to date.
    takes_new: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAccepted(String);

/// What an entry and a finding must agree on. The message is no part of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Key {
    crd: String,
    version: Option<String>,
    path: Option<String>,
    rule: Rule,
    detail: Option<String>,
}

/// It has the keys of a finding in the JSON report, so that report is a valid file too.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an entry with `crd` and `rule`")]
pub(crate) struct Entry {
    pub(crate) crd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    #[serde(deserialize_with = "known_rule")]
    pub(crate) rule: Rule,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<Severity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) detail: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) objects: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing)]
    object: Option<String>,
    #[serde(default, skip_serializing, rename = "value")]
    _value: IgnoredAny,
    #[serde(default, skip_serializing, rename = "accepted")]
    _accepted: IgnoredAny,
}

#[derive(Serialize, Deserialize)]
struct File {
    findings: Option<Vec<Entry>>,
}

/// serde's own error would list all the rules.
fn known_rule<'de, D: Deserializer<'de>>(input: D) -> Result<Rule, D::Error> {
    let name = String::deserialize(input)?;
    let rule = serde_json::from_value(name.as_str().into());
    rule.map_err(|_| de::Error::custom(format!("there is no rule `{name}`")))
}

impl Entry {
    fn key(&self) -> Key {
        let Self { crd, version, path, rule, detail, message, .. } = self.clone();
        // Its message is all that tells one unknown from another.
        let detail = detail.or(message.filter(|_| rule == Rule::Unknown));
        Key { crd, version, path, rule, detail }
    }

    fn new(finding: &Finding) -> Self {
        let Finding { crd, version, rule, severity, path, detail, message, .. } = finding.clone();
        Self {
            crd,
            version,
            rule,
            severity: Some(severity),
            path,
            detail,
            objects: finding.object.iter().cloned().collect(),
            message: Some(message),
            reason: None,
            object: None,
            _value: IgnoredAny,
            _accepted: IgnoredAny,
        }
    }

    /// Its objects, or one empty name.
    fn subjects(&self) -> impl Iterator<Item = &str> {
        self.objects.iter().map(String::as_str).chain(self.objects.is_empty().then_some(""))
    }
}

impl Finding {
    /// A check that did not take place would hide every later finding, and `--require` is the
    /// user's own demand.
    fn can_be_accepted(&self) -> bool {
        let is_gap = self.rule == Rule::Unknown && self.version.is_none();
        self.severity > Severity::Notice && !is_gap && self.rule != Rule::RequirementUnmet
    }
}

impl Accepted {
    /// Adds the entries of one document.
    pub fn add(&mut self, document: &Value) -> Result<(), InvalidAccepted> {
        if document.get("findings").is_none() {
            return Err(InvalidAccepted("it has no list of `findings`".into()));
        }
        let file: File = serde_path_to_error::deserialize(document)
            .map_err(|error| InvalidAccepted(error.to_string()))?;
        let entries = file.findings.into_iter().flatten();
        for mut entry in entries.filter(|it| it.severity != Some(Severity::Notice)) {
            entry.objects.extend(entry.object.take());
            let subjects = self.index.entry(entry.key()).or_default();
            for subject in entry.subjects() {
                subjects.entry(subject.into()).or_insert(self.entries.len());
            }
            self.entries.push(entry);
        }
        Ok(())
    }

    /// Accepts every finding from now on that can be, and gives it an entry.
    pub fn take_new(&mut self) {
        self.takes_new = true;
    }

    /// The number of the entry that accepts a finding.
    pub(crate) fn admit(&mut self, finding: &Finding) -> Option<usize> {
        if !finding.can_be_accepted() {
            return None;
        }
        let entry = Entry::new(finding);
        let (key, object) = (entry.key(), finding.object.as_deref().unwrap_or_default());
        let general = Key { path: key.path.as_deref().map(without_indices), ..key.clone() };
        let find = |key: &Key, subject: &'_ str| {
            let number = *self.index.get(key)?.get(subject)?;
            let covers = self.entries[number].severity.is_none_or(|it| it >= finding.severity);
            covers.then(|| (number, subject.to_owned()))
        };
        let every = || find(&general, EVERY_OBJECT).filter(|_| !object.is_empty());
        let found = match find(&key, object).or_else(every) {
            Some(found) => found,
            None if self.takes_new => {
                self.entries.push(entry);
                (self.entries.len() - 1, object.to_owned())
            }
            None => return None,
        };
        let number = found.0;
        self.used.insert(found);
        Some(number)
    }

    pub(crate) fn reason(&self, number: usize) -> Option<&str> {
        self.entries[number].reason.as_deref().map(str::trim).filter(|it| !it.is_empty())
    }

    /// Each entry with those of its objects that have met a finding, or with those that have not.
    fn parts(&self, used: bool) -> impl Iterator<Item = Entry> {
        self.entries.iter().enumerate().filter_map(move |(number, entry)| {
            let is_wanted =
                |subject: &&str| self.used.contains(&(number, subject.to_string())) == used;
            entry.subjects().find(is_wanted)?;
            let mut part = entry.clone();
            part.objects.retain(|object| is_wanted(&object.as_str()));
            Some(part)
        })
    }

    /// What accepts nothing. A file that is being brought up to date will not have it.
    pub(crate) fn stale(&self) -> Vec<Entry> {
        self.parts(false).filter(|_| !self.takes_new).collect()
    }

    /// The file that accepts just what was found, in an order that does not depend on the input's.
    /// An object that is new to a finding does not join an entry that has a reason.
    pub fn file(&self) -> impl Serialize + use<> {
        let mut entries = BTreeMap::<_, Entry>::new();
        for mut part in self.parts(true) {
            let reason = part.reason.get_or_insert_default().clone();
            let objects = std::mem::take(&mut part.objects);
            let merged = entries.entry((part.key(), objects.is_empty(), reason)).or_insert(part);
            merged.objects.extend(objects);
        }
        File { findings: Some(entries.into_values().collect()) }
    }
}
