//! The series of each Application and definition, made at each scrape like a Fleet's.

use std::{collections::BTreeMap, sync::Mutex};

use prometheus::{IntGaugeVec, core::Collector, proto::MetricFamily};

use crate::{Metric, lock};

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

    pub(crate) fn gather(&self, metric: Metric) -> prometheus::Result<Vec<MetricFamily>> {
        let gauge = IntGaugeVec::new(metric.options(), metric.labels)?;
        for (key, Readiness { ready, reason }) in lock(&self.0).iter() {
            let labels: Vec<_> = key.iter().chain([reason]).collect();
            gauge.get_metric_with_label_values(&labels)?.set((*ready).into());
        }
        Ok(gauge.collect().into_iter().filter(|it| !it.get_metric().is_empty()).collect())
    }
}
