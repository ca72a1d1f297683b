//! A local Kubernetes cluster for tests and demos.
