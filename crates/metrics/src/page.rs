//! The text of one scrape, for series that are made anew each time.
//!
//! The library's own vectors would take a kilobyte for each series, and a fleet has a dozen. So
//! they are made and encoded one at a time.

use prometheus::{
    TextEncoder,
    proto::{self, Counter, Gauge, LabelPair, MetricFamily, MetricType},
};

use crate::{Kind, Metric};

/// Appends a gauge or a counter to `text`, unless it has no sample. A sample is the values of the
/// metric's labels, and its own.
pub(crate) fn append<'a>(
    text: &mut String,
    metric: Metric,
    samples: impl Iterator<Item = (Vec<&'a str>, f64)>,
) -> prometheus::Result<()> {
    let mut family = MetricFamily::default();
    family.set_name(metric.name.into());
    family.set_help(metric.help.into());
    family.set_field_type(match metric.kind {
        Kind::Counter => MetricType::COUNTER,
        _ => MetricType::GAUGE,
    });
    let (mut families, mut part) = ([family], String::new());
    for (index, (labels, value)) in samples.enumerate() {
        families[0].set_metric(vec![series(metric, &labels, value)]);
        part.clear();
        TextEncoder::new().encode_utf8(&families, &mut part)?;
        // Each encoding begins with the family's comments, which a page may have only once.
        text.extend(part.split_inclusive('\n').filter(|line| index == 0 || !line.starts_with('#')));
    }
    Ok(())
}

fn series(metric: Metric, labels: &[&str], value: f64) -> proto::Metric {
    let pair = |(&name, &value): (&&str, &&str)| {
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
