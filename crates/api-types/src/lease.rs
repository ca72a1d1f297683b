//! What the operator's Lease says beside who holds it.

use k8s_openapi::api::coordination::v1::Lease;

/// Annotation on the Lease: the namespaces that its holder serves, separated by commas. Empty for all.
pub const NAMESPACES: &str = "fleetwright.dev/namespaces";

/// Whether the holder serves `namespace`. An earlier release did not say, and is taken to.
pub fn serves(lease: &Lease, namespace: &str) -> bool {
    let listed = lease.metadata.annotations.as_ref().and_then(|all| all.get(NAMESPACES));
    listed.is_none_or(|all| all.is_empty() || all.split(',').any(|it| it == namespace))
}
