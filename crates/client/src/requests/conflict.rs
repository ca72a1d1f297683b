//! Repeats a guarded write that someone else's write got ahead of.

use fleetwright_ownership::{Error, Failure};

/// An error that can mean that the object has changed since it was read.
pub trait MayConflict {
    /// Whether it does.
    fn is_conflict(&self) -> bool;
}

impl MayConflict for Error {
    fn is_conflict(&self) -> bool {
        self.failure == Failure::Stale
    }
}

/// `write` is told whether it follows a conflict, and must then start from a new read.
pub async fn retry_on_conflict<T, E: MayConflict>(
    attempts: usize,
    mut write: impl AsyncFnMut(bool) -> Result<T, E>,
) -> Result<T, E> {
    let mut attempt = 1;
    loop {
        match write(attempt > 1).await {
            Err(error) if error.is_conflict() && attempt < attempts => attempt += 1,
            done => return done,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, future::ready};

    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_a_conflict_is_retried_and_not_for_ever() {
        use Failure::{Missing, Stale};
        for (failures, outcome, attempts) in [
            (vec![], Ok(()), 1),
            (vec![Stale; 4], Ok(()), 5),
            (vec![Stale; 5], Err(Stale), 5),
            (vec![Stale, Missing], Err(Missing), 2),
        ] {
            let seen = RefCell::new(Vec::new());
            let write = |is_retry: bool| {
                let failure = failures.get(seen.borrow().len()).cloned();
                seen.borrow_mut().push(is_retry);
                let error = failure.map(|failure| Error::new("", "", failure));
                ready(error.map_or(Ok(()), Err))
            };

            let result = retry_on_conflict(5, write).now_or_never().unwrap();

            assert_eq!(result.map_err(|error| error.failure), outcome);
            assert_eq!(seen.take(), [false, true, true, true, true][..attempts]);
        }
    }
}
