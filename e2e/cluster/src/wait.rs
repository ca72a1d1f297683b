//! Waiting on a condition.

use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::time::{Instant, sleep, timeout_at};

const FIRST_INTERVAL: Duration = Duration::from_millis(25);
const LONGEST_INTERVAL: Duration = Duration::from_millis(200);

/// Asks `check` until it gives a value. An error counts as "not yet", and the last one is
/// reported when `limit` has passed.
pub async fn wait_for<T, F>(what: &str, limit: Duration, mut check: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<Option<T>>>,
{
    let deadline = Instant::now() + limit;
    let (mut last_error, mut interval) = (None, FIRST_INTERVAL);
    while Instant::now() < deadline {
        match timeout_at(deadline, check()).await {
            Ok(Ok(Some(value))) => return Ok(value),
            Ok(outcome) => last_error = outcome.err(),
            Err(_) => break,
        }
        sleep(interval).await;
        interval = LONGEST_INTERVAL.min(interval * 2);
    }
    let cause = last_error.map(|error| format!(": {error:#}")).unwrap_or_default();
    Err(anyhow!("gave up after {limit:?} waiting for {what}{cause}"))
}
