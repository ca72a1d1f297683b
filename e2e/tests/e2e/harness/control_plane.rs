//! A control plane that loses one of its programs.

use std::time::Duration;

use fleetwright_cluster::{ControlPlane, ControlPlaneOptions};
use fleetwright_e2e::prelude::*;

const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn tests() -> Tests {
    standalone![a_wait_names_the_program_that_has_ended]
}

async fn a_wait_names_the_program_that_has_ended() -> Result<()> {
    let scheduler_flags = vec!["--no-such-flag".into()];
    let wait = async {
        let options = ControlPlaneOptions { scheduler_flags, ..Default::default() };
        let plane = ControlPlane::start(options).await?;
        plane.wait_for("what never comes", PATIENCE, || async { Ok(None::<()>) }).await
    };

    let error = format!("{:#}", wait.await.unwrap_err());

    assert!(error.contains("kube-scheduler.log ended"), "{error}");
    Ok(())
}
