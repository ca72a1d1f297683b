//! The snapshot of a fleet that planners read, and the plans they return.
