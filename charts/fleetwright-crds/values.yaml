# Written by `cargo xtask gen-crds` from the Rust types. Do not edit.
# This chart has no values.
