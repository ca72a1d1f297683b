//! Which volumes may get their own reclaim policy back.

use crate::{Object, Refusal, State, Volume};

impl Volume {
    /// `in_use` asks for a volume that its member still has, and `claim` is then that member's.
    pub fn check_release(
        &self,
        in_use: bool,
        is_recovering: bool,
        claim: Option<&Object>,
    ) -> Result<(), Refusal> {
        let (home, holder) = self.claim().unwrap_or_default();
        let stays = claim.is_some_and(|it| self.belongs_to(it) && !it.is_terminating());
        let why = match (self.state(), in_use) {
            _ if is_recovering => "is part of an unfinished recovery; finish that first".into(),
            (State::Released, false) => return Ok(()),
            (State::InUse, true) if stays => return Ok(()),
            (State::InUse, false) => format!(
                "is in use by {home}/{holder}; with --in-use its data goes when that claim does"
            ),
            (State::Released | State::InUse, true) => {
                "is losing or has lost its claim; without --in-use, this destroys it".into()
            }
            (State::Bound, _) => format!("is bound to {home}/{holder}; delete that claim first"),
            (State::Available, _) => "waits for a claim; recover it first".into(),
        };
        Err(format!("volume {} {why}", self.name()))
    }
}
