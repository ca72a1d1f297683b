//! Fleetwright's resource types and their admission rules.
