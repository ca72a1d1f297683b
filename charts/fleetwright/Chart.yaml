# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
apiVersion: v2
name: fleetwright
description: An operator that rolls, scales and heals replicated stateful services
type: application
version: 0.6.5
appVersion: "0.6.5"
