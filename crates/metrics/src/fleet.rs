//! The series of each Fleet, made at each scrape so that a deleted Fleet leaves none behind.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use prometheus::{
    GaugeVec, Opts,
    core::{Collector, Desc},
    proto::MetricFamily,
};

/// What is exported of one Fleet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FleetFigures {
    /// `spec.replicas`.
    pub desired: i32,
    /// Members that are Ready.
    pub ready: i32,
    /// Members on the newest revision.
    pub updated: i32,
}

type Figure = fn(&FleetFigures) -> i32;

const GAUGES: [(&str, &str, Figure); 3] = [
    ("fleetwright_fleet_desired_members", "Members that the spec asks for.", |it| it.desired),
    ("fleetwright_fleet_ready_members", "Members that are Ready.", |it| it.ready),
    ("fleetwright_fleet_updated_members", "Members on the newest revision.", |it| it.updated),
];

#[derive(Clone)]
pub(crate) struct Fleets {
    gauges: Vec<(GaugeVec, Figure)>,
    figures: Arc<Mutex<BTreeMap<(String, String), FleetFigures>>>,
}

impl Fleets {
    pub(crate) fn new() -> prometheus::Result<Self> {
        let gauge = |(name, help, figure)| {
            Ok((GaugeVec::new(Opts::new(name, help), &["namespace", "fleet"])?, figure))
        };
        let gauges = GAUGES.into_iter().map(gauge).collect::<prometheus::Result<_>>()?;
        Ok(Self { gauges, figures: Arc::default() })
    }

    pub(crate) fn set(&self, namespace: &str, name: &str, figures: Option<FleetFigures>) {
        let mut all = self.figures.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (namespace.to_owned(), name.to_owned());
        match figures {
            Some(figures) => all.insert(key, figures),
            None => all.remove(&key),
        };
    }
}

impl Collector for Fleets {
    fn desc(&self) -> Vec<&Desc> {
        self.gauges.iter().flat_map(|(gauge, _)| gauge.desc()).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let all = self.figures.lock().unwrap_or_else(PoisonError::into_inner);
        let family = |(gauge, figure): &(GaugeVec, Figure)| {
            for ((namespace, name), figures) in all.iter() {
                gauge.with_label_values(&[namespace, name]).set(figure(figures).into());
            }
            let family = gauge.collect();
            gauge.reset();
            family
        };
        self.gauges.iter().flat_map(family).collect()
    }
}
