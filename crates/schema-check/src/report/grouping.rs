//! Findings grouped for a person to read.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Report, Reviewed, counted};
use crate::{
    Accepted, Finding, Rule, Severity, accepted,
    path::{is_below, without_indices},
};

/// How many objects, or folded fields, are named in one item.
const NAMED: usize = 20;

/// Findings that differ only in their object, or a removed field with the fields below it.
pub(super) struct Item {
    pub(super) severity: Severity,
    pub(super) rule: Rule,
    pub(super) path: String,
    pub(super) message: String,
    /// The reason, which may be empty, if it is accepted.
    pub(super) accepted: Option<String>,
    /// The first objects, or fields below.
    pub(super) details: Vec<String>,
    unnamed: usize,
}

impl Item {
    fn add(&mut self, detail: impl FnOnce() -> String) {
        match self.details.len() < NAMED {
            true => self.details.push(detail()),
            false => self.unnamed += 1,
        }
    }

    pub(super) fn remainder(&self) -> Option<String> {
        (self.unnamed > 0).then(|| format!("and {} more; `-o json` lists all", self.unnamed))
    }

    fn folds(&self, other: &Item) -> bool {
        matches!(self.rule, Rule::FieldRemoved | Rule::FieldNotStored | Rule::FieldNotServed)
            && (self.rule, self.severity, &self.accepted)
                == (other.rule, other.severity, &other.accepted)
            && is_below(&other.path, &self.path)
    }
}

/// The path is split so that `a.b` sorts right after `a`, and before `aB`.
type Key = (Option<String>, Reverse<Severity>, Rule, Vec<String>, String);

/// The title and the findings of each version of a CRD, the worst first and the accepted last.
pub(super) fn sections(report: &Report) -> impl Iterator<Item = (String, Vec<Item>)> {
    let mut sections: BTreeMap<String, BTreeMap<Key, Item>> = BTreeMap::new();
    for Reviewed { finding, accepted, reason } in report.reviewed() {
        let Finding { crd, version, rule, severity, path, object, message, value, .. } = finding;
        let accepted = accepted.then(|| reason.unwrap_or_default().to_owned());
        let title = version.map_or(crd.clone(), |version| format!("{crd} {version}"));
        let path = path.filter(|_| rule != Rule::DescriptionChanged).unwrap_or_default();
        let shape = if object.is_some() { without_indices(&path) } else { path.clone() };
        let steps = shape.split(['.', '[', '{']).map(String::from).collect();
        let key = (accepted.clone(), Reverse(severity), rule, steps, message.clone());
        let place = if shape == path { String::new() } else { format!(" at {path}") };
        let (path, details) = (shape, Vec::new());
        let blank = Item { severity, rule, path, message, accepted, details, unnamed: 0 };
        let item = sections.entry(title).or_default().entry(key).or_insert(blank);
        if let Some(object) = object {
            let value = || value.map(|value| format!(" = {value}")).unwrap_or_default();
            item.add(|| format!("{object}{place}{}", value()));
        } else if rule == Rule::DescriptionChanged {
            item.unnamed += 1;
        }
    }
    sections.into_iter().map(|(title, items)| (title, fold(items.into_values())))
}

/// One line for each entry of `--accept` that accepts nothing.
pub(super) fn stale(report: &Report) -> Vec<String> {
    let line = |entry: accepted::Entry| {
        let more = entry.objects.len().checked_sub(NAMED).filter(|more| *more > 0);
        let place = [Some(entry.crd), entry.version, Some(entry.rule.to_string()), entry.path];
        let words = place.into_iter().flatten().chain(entry.detail.map(|it| format!("({it})")));
        let words = words.chain(entry.objects.into_iter().take(NAMED));
        words.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(" ")
    };
    report.accepted.iter().flat_map(Accepted::stale).map(line).collect()
}

fn fold(sorted: impl Iterator<Item = Item>) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for mut item in sorted {
        if item.rule == Rule::DescriptionChanged {
            let count = std::mem::take(&mut item.unnamed);
            item.message = counted(count, "description changes.", "descriptions change.");
        }
        match items.last_mut().filter(|parent| parent.folds(&item)) {
            Some(parent) => {
                let below = item.path.split_off(parent.path.len());
                parent.add(|| below);
            }
            None => items.push(item),
        }
    }
    items
}
