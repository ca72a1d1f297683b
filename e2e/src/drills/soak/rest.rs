//! What must hold of a fleet that has settled.

use std::time::Duration;

use anyhow::{Result, ensure};
use fleetwright_proxy::Verb;
use serde_json::json;

use crate::drills::Site;

/// Longer than the operator's slowest poll, so that no poll can fall between two such spells.
const QUIET_FOR: Duration = Duration::from_secs(12);

/// Puts a new operator in the old one's place, as an upgrade does. Fails if that disturbs a
/// member, or if the new one does not fall silent.
pub(super) async fn check_new_operator_leaves_it_alone(site: &Site) -> Result<()> {
    let (operator, proxy) = site.process()?;
    site.recorder.mark();
    operator.terminate().await?;
    operator.start().await?;
    // Its answer to a change that restarts nothing shows that it has judged the whole fleet.
    site.patch(json!({"healing": {"replacementDelay": "1h"}})).await?;
    site.ready().await?;
    let requests = || Vec::from_iter(proxy.calls().into_iter().filter(|it| it.verb != Verb::Watch));
    let is_quiet = async || {
        let before = requests().len();
        tokio::time::sleep(QUIET_FOR).await;
        let made = Vec::from_iter(requests()[before..].iter().map(ToString::to_string));
        ensure!(made.is_empty(), "it asked for {made:?}");
        Ok(())
    };
    site.eventually("the operator to make no request", is_quiet).await?;
    ensure!(site.history().is_uneventful(), "a new operator disturbed it:\n{}", site.history());
    Ok(())
}
