//! Compact views of the objects that make up a fleet. The cache holds these, not the objects.

mod claim;
mod fleet;
mod job;
mod meta;
mod node;
mod observed;
pub mod outline;
mod pod;
mod unready;
mod volume;
mod workload;

pub use claim::{ClaimView, Holder, intent_text, request_text};
pub use fleet::FleetView;
pub use job::JobView;
pub use meta::ordinal_in;
pub use node::NodeView;
pub use observed::{Companions, Observed, Surroundings, Unlabelled, Versions};
pub use pod::PodView;
pub use volume::{VolumeView, claim_uid};
pub use workload::{LiveDisk, WorkloadKind, WorkloadView};
