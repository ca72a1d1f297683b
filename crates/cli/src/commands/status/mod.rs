//! `fleetwright status`.

mod args;
mod report;
mod text;
mod watch;

use anyhow::{Result, ensure};
use jiff::Timestamp;

pub(crate) use self::args::Args;
use self::report::Report;
use crate::{
    cluster::Connection,
    fleets::{self, operator::Operators},
    output,
};

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let cluster = connection.connect().await?;
        let list = fleets::list(&cluster, self.field_selector()).await?;
        if let Some(name) = &self.fleet {
            ensure!(!list.items.is_empty(), fleets::not_found(&cluster, name));
        }
        if self.watch {
            return watch::follow(&self, &cluster, list).await;
        }
        let mut operators = Operators::default();
        operators.look(&cluster, &list.items).await;
        let now = Timestamp::now();
        let report = Report::of(&list.items, |fleet| operators.presence(fleet), now);
        output::print(self.render(&cluster, &report, now)?)
    }
}
