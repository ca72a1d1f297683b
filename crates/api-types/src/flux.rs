//! The names by which Flux's helm-controller works.

/// The API group of HelmReleases.
pub const GROUP: &str = "helm.toolkit.fluxcd.io";

/// The kind that Flux installs as a Helm release.
pub const KIND: &str = "HelmRelease";

/// Holds a HelmRelease until its release is uninstalled.
pub const FINALIZER: &str = "finalizers.fluxcd.io";

/// Label on each object of a release: the name of its HelmRelease.
pub const ORIGIN_NAME: &str = "helm.toolkit.fluxcd.io/name";

/// Label on each object of a release: the namespace of its HelmRelease.
pub const ORIGIN_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";

/// How the labels begin that assign a HelmRelease to one of several controllers.
pub const SHARDING: &str = "sharding.fluxcd.io/";
