//! The promises that every test holds the operator to.
