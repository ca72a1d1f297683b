//! Repeats what the operator reports while a story plays.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use fleetwright_api_types::keys::ROLE_LABEL;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::events::v1::Event;
use kube::ResourceExt;

use super::Site;
use crate::PodExt;

/// Runs the story, passing each Event and each change of who is Ready or leads to `say`.
pub(super) async fn narrated<T>(
    site: &Site,
    say: &dyn Fn(&str),
    story: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        outcome = story => outcome,
        never = repeat_reports(site, say) => match never {},
    }
}

async fn repeat_reports(site: &Site, say: &dyn Fn(&str)) -> Infallible {
    let mut told = HashSet::new();
    let mut were_ready = Vec::new();
    loop {
        for event in events(site).await.unwrap_or_default() {
            if told.insert(event.uid()) {
                let (reason, note) = (event.reason.unwrap_or_default(), event.note);
                say(&format!("  {reason}: {}", note.unwrap_or_default()));
            }
        }
        if let Ok(pods) = site.pods().await {
            let ready: Vec<_> = pods.iter().filter(|pod| pod.is_available()).map(name).collect();
            if ready != were_ready {
                say(&format!("  {} Ready: {}", ready.len(), ready.join(" ")));
                were_ready = ready;
            }
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

fn name(pod: &Pod) -> String {
    match pod.labels().get(ROLE_LABEL).filter(|role| *role != "follower") {
        Some(role) => format!("{} ({role})", pod.name_any()),
        None => pod.name_any(),
    }
}

pub(super) async fn events(site: &Site) -> Result<Vec<Event>> {
    let about_the_fleet = kube::api::ListParams::default().fields("regarding.kind=Fleet");
    Ok(site.api::<Event>().list(&about_the_fleet).await?.items)
}
