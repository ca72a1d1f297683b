//! Fleetwright's Prometheus metrics and health routes.
