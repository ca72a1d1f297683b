# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: v2
name: fleetwright-crds
description: Fleetwright's CRDs, as a release of their own. Uninstalling it keeps them
type: application
version: 0.6.5
appVersion: "0.6.5"
