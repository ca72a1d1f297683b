//! Why a restore lets no member start.

#[derive(Debug, PartialEq, Eq)]
pub struct Hold {
    pub reason: &'static str,
    pub message: String,
    /// It needs a person.
    pub stalls: bool,
}

impl Hold {
    pub(super) fn passing(reason: &'static str, message: String) -> Self {
        Self { reason, message, stalls: false }
    }

    pub(super) fn stall(reason: &'static str, message: String) -> Self {
        Self { reason, message, stalls: true }
    }
}
