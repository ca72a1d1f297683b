//! Render, roll and scale a Fleet.
