//! `fleetwright volumes list`.

use std::fmt;

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use fleetwright_volumes::{Recovery, State, Volume};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::access::all_volumes;
use crate::{
    cluster::Cluster,
    output::{self, Format},
    survey::counted,
};

/// List the kept volumes: whose each was, and until when it stays
#[derive(clap::Args)]
pub(super) struct Args {
    /// The report's format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// Kept volumes, each fleet's together and the longest released first.
#[derive(Serialize)]
pub(in crate::commands) struct Report(Vec<Row>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    namespace: String,
    fleet: Option<String>,
    released_at: Option<Timestamp>,
    claim: String,
    name: String,
    member: Option<String>,
    disk: Option<String>,
    capacity: String,
    state: String,
    kept_until: Option<Timestamp>,
    reclaim_policy: String,
}

impl Args {
    pub(super) async fn run(self, cluster: &Cluster) -> Result<()> {
        let volumes = all_volumes(cluster).await?;
        let report = Report::of(&volumes, cluster.namespace.as_deref());
        match self.output {
            Format::Json => return output::print(format_args!("{:#}", json!({"volumes": report}))),
            Format::Text if report.is_empty() => {
                output::print(format_args!("No volume is kept in {}.", cluster.scope()))?
            }
            Format::Text => output::advise(&report)?,
        }
        let elsewhere = Report::of(&volumes, None).0.len() - report.0.len();
        if elsewhere > 0 {
            output::note(format_args!("-A shows {} more.", counted(elsewhere, "volume")));
        }
        Ok(())
    }
}

impl Report {
    pub(in crate::commands) async fn read(
        cluster: &Cluster,
        namespace: Option<&str>,
    ) -> Result<Self> {
        Ok(Self::of(&all_volumes(cluster).await?, namespace))
    }

    pub(in crate::commands) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(volumes: &[Volume], namespace: Option<&str>) -> Self {
        let recovering = Recovery::all_volumes(volumes);
        let rows = volumes.iter().filter_map(|it| Row::of(it, recovering.contains(it.name())));
        let mut rows: Vec<_> =
            rows.filter(|it| namespace.is_none_or(|n| n == it.namespace)).collect();
        rows.sort();
        Self(rows)
    }
}

impl Row {
    fn of(volume: &Volume, recovering: bool) -> Option<Self> {
        let ((namespace, claim), record) = (volume.origin()?, volume.record.as_ref());
        let state = match volume.state() {
            _ if recovering => "Recovering",
            State::Released => "Released",
            State::Available => "Available",
            State::Bound => "Bound",
            State::InUse => return None,
        };
        Some(Self {
            namespace,
            claim,
            name: volume.name().into(),
            fleet: record.map(|it| it.fleet.clone()),
            member: record.map(|it| it.member.clone()),
            disk: record.map(|it| it.disk.clone()),
            capacity: volume.true_capacity().into(),
            state: state.into(),
            released_at: volume.released_at(),
            kept_until: volume.kept_until(),
            reclaim_policy: volume.own_policy().into(),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |at: Option<Timestamp>| at.map(|at| at.strftime("%F %R UTC").to_string());
        let mut table = Table::new();
        table.load_style(NOTHING);
        table.set_header([
            "VOLUME",
            "NAMESPACE",
            "FLEET",
            "CLAIM",
            "SIZE",
            "STATE",
            "RELEASED",
            "KEPT UNTIL",
        ]);
        for it in &self.0 {
            table.add_row([
                &it.name,
                &it.namespace,
                it.fleet.as_deref().unwrap_or("-"),
                &it.claim,
                &it.capacity,
                &it.state,
                &time(it.released_at).unwrap_or("-".into()),
                &time(it.kept_until).unwrap_or("no end date".into()),
            ]);
        }
        table.column_iter_mut().for_each(|column| {
            column.set_padding((0, 2));
        });
        write!(out, "{}\n\n`fleetwright volumes recover VOLUME` brings one back.", table.trim_fmt())
    }
}
