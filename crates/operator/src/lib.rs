//! The operator: flags, and the wiring of reconcilers, routes and signals.
//!
//! Invariant: it may be stopped between any two writes, so stopping is dropping the reconcilers.

mod flags;
mod logging;

use std::sync::Arc;

use anyhow::{Context, Result};
pub use flags::Flags;
use fleetwright_metrics::Metrics;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

/// Runs until SIGTERM or SIGINT.
pub async fn run(flags: Flags) -> Result<()> {
    logging::init(flags.log_format);
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = connect().await?;
    let metrics = Arc::new(Metrics::new()?);
    let listener = TcpListener::bind(flags.listen).await.with_context(|| {
        format!("cannot listen on {}; choose another address with --listen", flags.listen)
    })?;
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    let config = flags.fleet_config(client.default_namespace());
    tokio::select! {
        failure = fleetwright_metrics::serve(listener, metrics.clone()) => failure?,
        () = fleetwright_fleet_controller::run(client, config, metrics) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopped");
    Ok(())
}

async fn connect() -> Result<kube::Client> {
    let mut config = kube::Config::infer()
        .await
        .context("cannot find a cluster; set KUBECONFIG, or run the operator in a Pod")?;
    // A write that the client repeats minutes later would rest on an old read.
    config.default_retry = false;
    config.try_into().context("cannot make a client from the kubeconfig")
}
