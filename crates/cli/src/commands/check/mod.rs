//! `fleetwright check`.

mod accept;
mod args;
mod checker;
mod dry_run;
mod input;
mod live;
mod release;
mod rules;

use std::path::Path;

use anyhow::{Result, ensure};
use fleetwright_schema_check::{Report, Requirement};

pub(crate) use self::{args::Args, input::read_crds, rules::read_rules};
use self::{
    args::{FailOn, Format},
    checker::Checker,
    input::Bundle,
};
use crate::{
    cluster::{Cluster, Connection},
    exit::Refused,
    output::{self, ReaderGone},
};

impl Args {
    pub(crate) async fn run(self, connection: &Connection) -> Result<()> {
        let report = self.report(connection).await?;
        if let Some((path, accepted)) = self.accept.as_ref().zip(report.accepted())
            && self.update_accepted
        {
            accept::write(path, accepted)?;
            output::note(format!("Wrote {}. Review it, and give the reasons.", path.display()));
        }
        // `| head` must not turn the verdict into success.
        if let Err(error) = print(&report, self.output)
            && !error.is::<ReaderGone>()
        {
            return Err(error);
        }
        let refusal = match self.fail_on {
            FailOn::Breaking if !report.passes() => "the check has findings",
            FailOn::Loss if report.harms_objects() => "the check has findings at --fail-on loss",
            _ => return Ok(()),
        };
        Err(Refused(refusal.into()).into())
    }

    async fn report(&self, connection: &Connection) -> Result<Report> {
        let paths = [&self.new, &self.from, &self.objects, &self.migration].into_iter().flatten();
        let pipes = paths.chain(&self.accept).filter(|path| *path == Path::new("-")).count();
        ensure!(pipes <= 1, "standard input can be read only once; put the others in files");
        let (new, from) = Bundle::read_both(&self.new, &self.from)?;
        if !self.new.is_empty() && self.release.is_none() {
            new.expect_crds()?;
        }
        let rules = read_rules(&self.migration)?;
        let accepted = self.accept.as_ref().map(|path| accept::read(path, self.update_accepted));
        let report = Report::accepting(accepted.transpose()?);
        let cluster = match self.from.is_empty() {
            true => Some(connection.connect().await?),
            false => None,
        };
        let old = match &cluster {
            Some(cluster) => self.installed(cluster, &new).await?,
            None => from.expect_crds().map(|()| from)?,
        };
        let mut checker =
            Checker::new(self, &old, &new, rules, connection.named_namespace(), report)?;
        for crd in new.crds() {
            checker.find_refusals(cluster.as_ref(), old.get(crd.name()), crd).await;
        }
        match &cluster {
            _ if self.new.is_empty() => {}
            Some(cluster) if self.objects.is_empty() => checker.examine_cluster(cluster).await,
            _ => checker.examine_files(&self.objects)?,
        }
        Ok(checker.report)
    }

    async fn installed(&self, cluster: &Cluster, new: &Bundle) -> Result<Bundle> {
        let mut old = Bundle::default();
        let required = self.require.iter().map(Requirement::crd);
        live::add_crds(cluster, new.crds().map(|crd| crd.name()).chain(required), &mut old).await?;
        let releases = release::Releases::of(self, &old, new);
        if !releases.is_empty() {
            let names = live::crds_of(cluster, &releases).await?;
            live::add_crds(cluster, names.iter().map(String::as_str), &mut old).await?;
        }
        Ok(old)
    }
}

fn print(report: &Report, format: Format) -> Result<()> {
    match format {
        Format::Text => output::print(report.text()),
        Format::Markdown => output::print(report.markdown()),
        Format::Yaml => output::data(output::Format::Yaml, report),
        Format::Json => output::data(output::Format::Json, report),
    }
}
