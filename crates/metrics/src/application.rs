//! The series of each Application and definition, made at each scrape like a Fleet's.

use std::{collections::BTreeMap, sync::Mutex};

use crate::{Metric, lock::lock, page};

/// The Ready condition of an Application or a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Readiness {
    /// Whether it is true.
    pub ready: bool,
    /// Its reason.
    pub reason: String,
}

/// One gauge, by all of its labels but the last, which is the reason.
#[derive(Default)]
pub(crate) struct Readinesses(Mutex<BTreeMap<Vec<String>, Readiness>>);

impl Readinesses {
    pub(crate) fn set(&self, labels: &[&str], readiness: Option<Readiness>) {
        let (mut all, key) = (lock(&self.0), labels.iter().map(|&it| it.into()).collect());
        match readiness {
            Some(readiness) => all.insert(key, readiness),
            None => all.remove(&key),
        };
    }

    pub(crate) fn clear(&self) {
        lock(&self.0).clear();
    }

    pub(crate) fn append_to(&self, text: &mut String, metric: Metric) -> prometheus::Result<()> {
        let all = lock(&self.0);
        let samples = all.iter().map(|(key, Readiness { ready, reason })| {
            (key.iter().chain([reason]).map(String::as_str).collect(), (*ready).into())
        });
        page::append(text, metric, samples)
    }
}
