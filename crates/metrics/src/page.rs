//! The text of one scrape, for series that are made anew each time.
//!
//! The library's own vectors would take a kilobyte for each series, and a fleet has a dozen. So
//! they are made and encoded one at a time.

use std::{collections::BTreeMap, iter::repeat};

use prometheus::{
    TextEncoder,
    proto::{self, Counter, Gauge, LabelPair, MetricFamily, MetricType},
};

use crate::{Kind, Metric};

#[derive(Default)]
pub(crate) struct Page(pub(crate) String);

impl Page {
    /// Appends a gauge that has one series for each of `objects`.
    pub(crate) fn gauge<const N: usize, T, V: Into<f64>>(
        &mut self,
        metric: Metric,
        objects: &BTreeMap<[String; N], T>,
        value: impl Fn(&T) -> V,
    ) -> prometheus::Result<()> {
        self.family(metric, objects, |it| [(Vec::new(), value(it).into())])
    }

    /// Appends a gauge or a counter, unless it has no sample. An object's key gives the values of
    /// the metric's first labels. Each of its `samples` gives the others, and a value.
    pub(crate) fn family<'a, const N: usize, T, S: IntoIterator<Item = (Vec<&'a str>, f64)>>(
        &mut self,
        metric: Metric,
        objects: &'a BTreeMap<[String; N], T>,
        samples: impl Fn(&'a T) -> S,
    ) -> prometheus::Result<()> {
        let mut family = MetricFamily::default();
        family.set_name(metric.name.into());
        family.set_help(metric.help.into());
        family.set_field_type(match metric.kind {
            Kind::Counter => MetricType::COUNTER,
            _ => MetricType::GAUGE,
        });
        let all = objects.iter().flat_map(|(key, it)| repeat(key).zip(samples(it)));
        for (index, (key, (more, value))) in all.enumerate() {
            let labels = key.iter().map(String::as_str).chain(more);
            family.set_metric(vec![series(metric, labels, value)]);
            let part = TextEncoder::new().encode_to_string(std::slice::from_ref(&family))?;
            // Each encoding begins with the family's comments, which a page may have only once.
            self.0
                .extend(part.split_inclusive('\n').filter(|it| index == 0 || !it.starts_with('#')));
        }
        Ok(())
    }
}

fn series<'a>(metric: Metric, labels: impl Iterator<Item = &'a str>, value: f64) -> proto::Metric {
    let pair = |(&name, value): (&&str, &str)| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    };
    let mut pairs: Vec<_> = metric.labels.iter().zip(labels).map(pair).collect();
    pairs.sort();
    let (mut series, mut gauge, mut counter) =
        (proto::Metric::from_label(pairs), Gauge::default(), Counter::default());
    gauge.set_value(value);
    counter.set_value(value);
    // The family's type decides which of the two is printed.
    series.set_gauge(gauge);
    series.set_counter(counter);
    series
}
