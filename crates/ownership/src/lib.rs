//! Writes to Kubernetes that keep what is not ours.
