//! Series that few Fleets have, and that do not depend on this operator running the Fleet.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Mutex,
};

use crate::{catalog, lock::lock, page};

/// A Fleet's volumes whose claim has gone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeptVolumes {
    /// How many there are.
    pub count: u32,
    /// Their capacity.
    pub bytes: f64,
}

/// By namespace and name.
#[derive(Default)]
pub(crate) struct Sparse {
    pub(crate) kept: Mutex<BTreeMap<[String; 2], KeptVolumes>>,
    pub(crate) standing_back: Mutex<BTreeSet<[String; 2]>>,
}

impl Sparse {
    pub(crate) fn clear(&self) {
        lock(&self.kept).clear();
        lock(&self.standing_back).clear();
    }

    pub(crate) fn append_to(&self, text: &mut String) -> prometheus::Result<()> {
        let (kept, standing_back) = (lock(&self.kept), lock(&self.standing_back));
        let counts = kept.iter().map(|(key, it)| (labels(key), it.count.into()));
        page::append(text, catalog::KEPT_VOLUMES, counts)?;
        let bytes = kept.iter().map(|(key, it)| (labels(key), it.bytes));
        page::append(text, catalog::KEPT_VOLUME_BYTES, bytes)?;
        page::append(text, catalog::STANDING_BACK, standing_back.iter().map(|it| (labels(it), 1.0)))
    }
}

fn labels([namespace, name]: &[String; 2]) -> Vec<&str> {
    vec![namespace, name]
}
