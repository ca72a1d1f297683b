//! The BucketReservation resource.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BucketLocation;

/// The reserved place and the Fleet that holds it. Immutable.
#[derive(CustomResource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fleetwright.dev",
    version = "v1alpha1",
    kind = "BucketReservation",
    doc = "A BucketReservation binds a bucket and prefix to one Fleet, by namespace and name. \
           The operator creates it before the first member starts, and it outlives the Fleet. \
           Delete it to free the prefix.",
    derive = "PartialEq",
    printcolumn(name = "Bucket", type_ = "string", json_path = ".spec.bucket"),
    printcolumn(name = "Prefix", type_ = "string", json_path = ".spec.prefix"),
    printcolumn(name = "Endpoint", type_ = "string", json_path = ".spec.endpoint"),
    printcolumn(name = "Namespace", type_ = "string", json_path = ".spec.fleet.namespace"),
    printcolumn(name = "Fleet", type_ = "string", json_path = ".spec.fleet.name"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct BucketReservationSpec {
    /// Host and port of the object store. Empty for Amazon S3.
    #[serde(default)]
    pub endpoint: String,
    /// Name of the bucket.
    pub bucket: String,
    /// The reserved prefix, without a slash at either end. Empty for the whole bucket.
    #[serde(default)]
    pub prefix: String,
    /// The Fleet that may use this prefix.
    pub fleet: FleetRef,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct FleetRef {
    /// Namespace of the Fleet.
    pub namespace: String,
    /// Name of the Fleet.
    pub name: String,
}

impl BucketReservationSpec {
    pub fn new(location: BucketLocation, fleet: FleetRef) -> Self {
        let BucketLocation { endpoint, bucket, prefix } = location;
        Self { endpoint, bucket, prefix, fleet }
    }

    /// The reserved place, normalised, since a person or an earlier release may have written it.
    pub fn location(&self) -> BucketLocation {
        BucketLocation::new(&self.endpoint, &self.bucket, &self.prefix, &self.fleet.namespace)
    }
}
