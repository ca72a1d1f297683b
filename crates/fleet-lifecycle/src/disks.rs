//! Brings claims to the size in the spec. A claim never shrinks.

use fleetwright_api_types::{Disk, Quantity};

/// What can differ between a disk and a StatefulSet's claim template for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimTemplate {
    /// The disk's name.
    pub name: String,
    /// The size of a new claim.
    pub size: Quantity,
    /// Its StorageClass, unless that is the default one.
    pub class: Option<String>,
}

impl ClaimTemplate {
    /// As the spec asks for it.
    pub fn of(disk: &Disk) -> Self {
        let Disk { name, size, storage_class_name: class, .. } = disk.clone();
        Self { name, size, class }
    }
}

/// The sizes of one claim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// What it asks for.
    pub request: Option<Quantity>,
    /// What its volume gives, once it is bound.
    pub capacity: Option<Quantity>,
    /// Its driver has given up on what it asks for.
    pub infeasible: bool,
}

/// How a claim stands against the size in the spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It asks for that size, or its volume is that large anyway.
    Fits,
    /// Only a bound claim can be resized.
    Unbound,
    /// Ask for that size.
    Resize,
    /// It asks for that size, and will never get it.
    Infeasible,
    /// It is larger, and only a new claim can have that size.
    TooLarge,
}

/// Judges one claim.
pub fn fit(claim: &Sizes, size: &Quantity) -> Fit {
    if claim.infeasible {
        return match &claim.capacity {
            // Kubernetes does not let the request go back that far, and the volume will not grow.
            Some(capacity) if size <= capacity => Fit::Fits,
            _ if claim.request.as_ref() == Some(size) => Fit::Infeasible,
            _ => Fit::Resize,
        };
    }
    let Some(request) = claim.request.as_ref().filter(|request| *request != size) else {
        return Fit::Fits;
    };
    match &claim.capacity {
        None => Fit::Unbound,
        // Also takes back a growth that was asked for and has not happened.
        Some(capacity) if size > capacity => Fit::Resize,
        Some(capacity) if size > request || size == capacity => Fit::Fits,
        Some(_) => Fit::TooLarge,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_grow_and_never_shrink() {
        let size = |text: &str| text.parse::<Quantity>().ok();
        for (request, capacity, wanted, expected) in [
            ("1Gi", "1Gi", "1024Mi", Fit::Fits),
            ("1Gi", "1Gi", "2Gi", Fit::Resize),
            ("1Gi", "", "2Gi", Fit::Unbound),
            ("1Gi", "5Gi", "2Gi", Fit::Fits),
            ("2Gi", "1Gi", "2Gi", Fit::Fits),
            ("9Ti", "1Gi", "2Gi", Fit::Resize),
            ("9Ti", "1Gi", "1Gi", Fit::Fits),
            ("2Gi", "2Gi", "1Gi", Fit::TooLarge),
        ] {
            let claim =
                Sizes { request: size(request), capacity: size(capacity), infeasible: false };
            assert_eq!(fit(&claim, &size(wanted).unwrap()), expected, "{claim:?} to {wanted}");
        }
    }

    #[test]
    fn a_size_that_cannot_be_had_can_be_taken_back() {
        let size = |text: &str| text.parse::<Quantity>().unwrap();
        let claim =
            Sizes { request: Some(size("9Ti")), capacity: Some(size("1Gi")), infeasible: true };
        let fits = ["9Ti", "2Gi", "1Gi"].map(|wanted| fit(&claim, &size(wanted)));
        assert_eq!(fits, [Fit::Infeasible, Fit::Resize, Fit::Fits]);
    }
}
