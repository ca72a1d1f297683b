//! Logs, on standard error.

use std::io::{IsTerminal, stderr};

use fleetwright_operator_flags::LogFormat;
use tracing_subscriber::EnvFilter;

/// kube logs whole objects when it cannot parse them, and a Pod template can hold a secret.
const SILENCED: &str = "kube_client=off,kube_runtime=off";

/// `RUST_LOG` sets the level.
pub(crate) fn init(format: LogFormat) {
    let level = std::env::var("RUST_LOG").unwrap_or_else(|_| "info".into());
    let filter = EnvFilter::builder().parse_lossy(format!("{level},{SILENCED}"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    match format {
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
        LogFormat::Text => logs.with_target(false).with_ansi(stderr().is_terminal()).init(),
    }
}
