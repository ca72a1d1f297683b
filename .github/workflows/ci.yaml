name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # Some of the tests' programs are Debian 12's packages.
    container: {image: "rust:1.95-bookworm", options: --init}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/fleetwright
            /usr/local/cargo/registry
            target
          key: ${{ runner.os }}-${{ hashFiles('**/Cargo.lock', 'e2e/cluster/src/tools/pins.rs') }}
      # This container may not make namespaces or cgroups, so the tests on real nodes are reported as skipped.
      # On a Debian 12 runner with root, leave the option out.
      - run: .ci/run --simulated
