//! The reconciler of Fleets: observe, plan, act.
