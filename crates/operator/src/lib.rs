//! The Fleetwright operator.
