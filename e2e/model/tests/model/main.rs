//! The real planners against the model of a cluster.

mod exhaustive;
mod random;
mod stories;
