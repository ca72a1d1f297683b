//! The HTTP routes.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Instant, SystemTime},
};

use axum::{
    Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
    routing::get,
};
use tokio::net::TcpListener;

use crate::Metrics;

/// Serves `/metrics`, `/healthz` and `/readyz` until it is dropped.
pub async fn serve(listener: TcpListener, metrics: Arc<Metrics>) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(health))
        .route("/readyz", get(ready));
    axum::serve(listener, routes.with_state(metrics)).await
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> impl IntoResponse {
    match metrics.text(SystemTime::now()) {
        Ok(text) => Ok(([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text)),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}

async fn health(State(metrics): State<Arc<Metrics>>) -> (StatusCode, String) {
    match metrics.progress.stall(Instant::now()) {
        None => (StatusCode::OK, "ok\n".into()),
        Some(stall) => {
            // The kubelet does not keep the body, and the restart that follows needs explaining.
            tracing::error!("{stall}; failing /healthz");
            (StatusCode::SERVICE_UNAVAILABLE, format!("{stall}\n"))
        }
    }
}

async fn ready(State(metrics): State<Arc<Metrics>>) -> (StatusCode, &'static str) {
    match metrics.ready.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "neither running nor on standby; see the log\n"),
    }
}
