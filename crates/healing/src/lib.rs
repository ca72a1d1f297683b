//! Judge the members of a Fleet and plan their repair.
