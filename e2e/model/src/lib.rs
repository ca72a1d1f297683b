//! A model of a cluster, for checking the real planners.
