//! `status --watch`: prints the report again when it changes, and outlasts an API server's outage.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::TryStreamExt;
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{DynamicObject, WatchEvent, WatchParams},
};

use super::{Args, report::Report};
use crate::{
    cluster::Cluster,
    fleets::{self, List, operator::Operators},
    output::{self, Format},
};

/// A watch can stall in silence, so none is trusted for longer than this without an event.
const QUIET: Duration = Duration::from_secs(30);
/// How often to look at the operator's Lease, whose silence no watch reports.
const LOOK: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(2);

/// Reports are appended, not redrawn, so that the scrollback is a record of what happened.
struct Screen<'a> {
    args: &'a Args,
    cluster: &'a Cluster,
    operators: Operators,
    shown: Option<Report>,
}

pub(super) async fn follow(args: &Args, cluster: &Cluster, mut list: List) -> Result<()> {
    let mut screen = Screen { args, cluster, operators: Operators::default(), shown: None };
    loop {
        screen.show(&list.items).await?;
        screen.track(list).await?;
        list = screen.list_again().await;
    }
}

impl Screen<'_> {
    async fn show(&mut self, fleets: &[DynamicObject]) -> Result<()> {
        self.operators.look(self.cluster, fleets).await;
        let now = Timestamp::now();
        let report = Report::of(fleets, |fleet| self.operators.presence(fleet), now);
        if self.shown.as_ref() == Some(&report) {
            return Ok(());
        }
        let text = self.args.render(self.cluster, &report, now)?;
        self.shown = Some(report);
        match self.args.output {
            Format::Json => output::print(text),
            Format::Text => output::print(format_args!("--- {}\n{text}\n", output::time(now, now))),
        }
    }

    /// Shows changes until the watch ends or goes quiet.
    async fn track(&mut self, list: List) -> Result<()> {
        let List { items: mut fleets, version } = list;
        let params =
            WatchParams { field_selector: self.args.field_selector(), ..Default::default() };
        let api = fleets::api(self.cluster);
        let watch = self.cluster.call("watch fleets", api.watch(&params, &version)).await;
        // The next list reports an outage, and stands in for a watch that is not permitted.
        let Ok(events) = watch else { return Ok(()) };
        let mut events = pin!(events);
        let mut heard = Instant::now();
        loop {
            let event = match tokio::time::timeout(LOOK, events.try_next()).await {
                Ok(Ok(Some(event))) => event,
                Err(_) if heard.elapsed() < QUIET => {
                    self.show(&fleets).await?;
                    continue;
                }
                _ => break,
            };
            heard = Instant::now();
            match event {
                WatchEvent::Added(fleet) | WatchEvent::Modified(fleet) => {
                    fleets.retain(|known| known.uid() != fleet.uid());
                    fleets.push(fleet);
                }
                WatchEvent::Deleted(fleet) => fleets.retain(|known| known.uid() != fleet.uid()),
                WatchEvent::Bookmark(_) => {}
                WatchEvent::Error(_) => break,
            }
            self.show(&fleets).await?;
        }
        Ok(())
    }

    async fn list_again(&mut self) -> List {
        loop {
            tokio::time::sleep(RETRY).await;
            match fleets::list(self.cluster, self.args.field_selector()).await {
                Ok(list) => return list,
                // Forgetting the report warns once an outage, and prints it again afterwards.
                Err(error) if self.shown.take().is_some() => {
                    output::note(format_args!(
                        "warning: the report above is out of date: {error:#}. Trying again."
                    ));
                }
                Err(_) => {}
            }
        }
    }
}
