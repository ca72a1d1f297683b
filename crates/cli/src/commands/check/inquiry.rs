//! One check under way: the schemas are compared at once, and the objects as they arrive.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, bail};
use fleetwright_migration::FieldRules;
use fleetwright_schema_check::{Change, Crd, Finding, Report, Rule, Severity, Version};
use serde_json::Value;

use super::{
    args::{Args, FailOn},
    dry_run,
    input::Bundle,
    live, release, rules,
};
use crate::cluster::Cluster;

pub(super) struct Inquiry<'a> {
    changes: Vec<Change>,
    /// The CRDs that would be deleted.
    doomed: Vec<Crd>,
    rules: Vec<FieldRules>,
    namespace: Option<&'a str>,
    fail_on: FailOn,
    /// The names of the CRDs that have had an object.
    seen: HashSet<String>,
    report: Report,
}

impl<'a> Inquiry<'a> {
    pub(super) fn new(
        args: &Args,
        old: &Bundle,
        new: &Bundle,
        rules: Vec<FieldRules>,
        namespace: Option<&'a str>,
        report: Report,
    ) -> Result<Self> {
        let mut inquiry = Self {
            changes: release::changes(args, old, new),
            doomed: Vec::new(),
            rules,
            namespace,
            fail_on: args.fail_on,
            seen: HashSet::new(),
            report,
        };
        inquiry.check_rules(old, new)?;
        for departure in release::departures(args, old, new) {
            inquiry.doomed.extend(departure.deletes().then_some(departure.crd));
            inquiry.report.extend([departure.finding]);
        }
        inquiry.compare_schemas(new);
        for requirement in &args.require {
            let name = requirement.crd();
            let survivor =
                old.get(name).filter(|_| inquiry.doomed.iter().all(|it| it.name() != name));
            inquiry.report.extend(requirement.check(new.get(name).or(survivor)));
        }
        inquiry.note_gaps(args, new);
        Ok(inquiry)
    }

    fn check_rules(&self, old: &Bundle, new: &Bundle) -> Result<()> {
        for (index, rules) in self.rules.iter().enumerate() {
            let is_for = |crd: &&Crd| rules.applies_to(crd.group(), crd.kind());
            let Some(crd) = old.crds().chain(new.crds()).find(is_for) else {
                bail!(
                    "--migration has rules for {rules}, which is none of the CRDs; check spec.from"
                )
            };
            if rules_for(&self.rules[..index], crd).is_some() {
                bail!("--migration has two Migrations for {rules}; join their rules")
            }
        }
        Ok(())
    }

    fn compare_schemas(&mut self, new: &Bundle) {
        for change in &self.changes {
            self.report.extend(match rules_for(&self.rules, change.old()) {
                Some(rules) => rules::schema_findings(change, rules),
                None => change.schema_findings(),
            });
        }
        let is_new = |crd: &&Crd| self.changes.iter().all(|it| it.new_crd().name() != crd.name());
        let added =
            |crd: &Crd| Finding::new(crd.name(), Rule::CrdAdded, Severity::Notice, "It is new.");
        self.report.extend(new.crds().filter(is_new).map(added));
    }

    /// The API server has the last word, where it gives one.
    pub(super) async fn find_refusals(
        &mut self,
        cluster: Option<&Cluster>,
        old: &Bundle,
        new: &Bundle,
    ) {
        for crd in new.crds() {
            let old = old.get(crd.name());
            if let Some(cluster) = cluster {
                match dry_run::ask(cluster, old, crd).await {
                    Ok(refusal) => {
                        self.report.extend(refusal);
                        continue;
                    }
                    Err(why) => self.report.unseen(format!(
                        "Whether this API server takes the new CRDs: {why}. \
                         They were checked as without a cluster."
                    )),
                }
            }
            self.report.extend(crd.refusals(old));
        }
    }

    fn note_gaps(&mut self, args: &Args, new: &Bundle) {
        if let Some(origin) = &new.untyped {
            self.report.unseen(format!("Documents without a `kind`, such as `{origin}`."));
        }
        if new.has_unrendered_chart() {
            self.report.unseen("CRDs that the chart's templates make; `helm template` shows them.");
        }
        for (old, new) in self.changes.iter().map(|it| (it.old(), it.new_crd())) {
            let is_new = |it: &Version| {
                it.is_served() && !old.version(it.name()).is_some_and(Version::is_served)
            };
            if new.converts_by_webhook() && new.versions().iter().any(is_new) {
                let name = new.name();
                self.report.unseen(format!(
                    "Whether the webhook of {name} converts to its new version without loss."
                ));
            }
        }
        if args.partial {
            self.report.unseen("CRDs that leave the release, because of --partial.");
        }
        if let Some(namespace) = self.namespace {
            self.report.unseen(format!("Objects in namespaces other than {namespace}."));
        }
    }

    /// The old CRDs whose objects matter.
    fn subjects(&self) -> Vec<Crd> {
        let changed = self.changes.iter().map(Change::old);
        let spared = changed.filter(|crd| self.doomed.iter().all(|it| it.name() != crd.name()));
        spared.chain(&self.doomed).cloned().collect()
    }

    pub(super) async fn examine_cluster(&mut self, cluster: &Cluster) {
        let namespace = self.namespace;
        for crd in self.subjects() {
            if let Err(error) = live::objects(cluster, &crd, namespace, |it| self.examine(it)).await
            {
                let message = format!("Its objects are unchecked: {error:#}.");
                self.report.extend([Finding::unknown(&crd, message)]);
            }
        }
        if self.changes.iter().any(Change::retires_a_version) {
            let gaps = live::all_metadata(cluster, namespace, |it| self.examine_owners(it)).await;
            for change in self.changes.iter().filter(|it| it.retires_a_version()) {
                self.report.extend(gaps.iter().map(|gap| {
                    Finding::unknown(
                        change.old(),
                        format!("Owner references are unchecked: {gap}."),
                    )
                }));
            }
        }
        self.report.unseen("Values held outside the cluster, such as in Git or in Helm values.");
    }

    pub(super) fn examine_files(&mut self, paths: &[PathBuf]) -> Result<()> {
        let mut documents = 0;
        fleetwright_manifests::read(paths, |document| -> Result<()> {
            documents += 1;
            if document.kind().is_empty() || document.api_version().is_empty() {
                let file = &document.origin.file;
                self.report
                    .unseen(format!("Documents without `apiVersion` or `kind` in `{file}`."));
            } else if self.namespace.zip(document.namespace()).is_none_or(|(a, b)| a == b) {
                self.examine(&document.value);
                self.examine_owners(&document.value);
            }
            Ok(())
        })?;
        // An empty List is an answer. A file of other Kinds is more likely the wrong file.
        if paths.is_empty() || (documents > 0 && self.seen.is_empty()) {
            self.miss_objects();
        } else {
            let missing = self.subjects().into_iter().filter(|crd| !self.seen.contains(crd.name()));
            for crd in missing.collect::<Vec<_>>() {
                self.report.unseen(format!("Objects of {}: --objects has none.", crd.name()));
            }
        }
        self.report.unseen("Objects in the cluster, and values held in Git or in Helm values.");
        Ok(())
    }

    /// Without objects, nothing shows that a breaking change harms none.
    fn miss_objects(&mut self) {
        self.report.unseen("Any object of these CRDs; pass them with --objects.");
        let message = "No objects were given, so any may be harmed. Pass them with --objects.";
        for crd in self.subjects() {
            if self.fail_on == FailOn::Loss && self.report.faults(crd.name()) {
                self.report.extend([Finding::unknown(&crd, message)]);
            }
        }
    }

    fn examine(&mut self, object: &Value) {
        let owns = |crd: &Crd| crd.version_named_by(object).is_some();
        let (crd, findings) = if let Some(crd) = self.doomed.iter().find(|crd| owns(crd)) {
            let message = "It would be deleted with its CRD.";
            let finding = Finding::new(crd.name(), Rule::ObjectDeleted, Severity::Loss, message);
            let version = crd.version_named_by(object).unwrap_or_default();
            (crd, vec![finding.in_version(version).of(object)])
        } else if let Some(change) = self.changes.iter().find(|change| owns(change.old())) {
            match rules_for(&self.rules, change.old()) {
                Some(rules) => (change.old(), rules::object_findings(change, rules, object)),
                None => (change.old(), change.object_findings(object)),
            }
        } else {
            return self.note_stranger(object);
        };
        self.seen.insert(crd.name().into());
        self.report.count_object();
        self.report.extend(findings);
    }

    /// Other resources are mixed in with a CRD's objects all the time. One of its own group may be
    /// one of them misspelt.
    fn note_stranger(&mut self, object: &Value) {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        let group = api_version.split('/').next().unwrap_or_default();
        if self.changes.iter().any(|change| change.old().group() == group) {
            self.report
                .unseen(format!("Objects of {kind}.{group}, which no CRD under check defines."));
        }
    }

    fn examine_owners(&mut self, object: &Value) {
        self.report.extend(self.changes.iter().flat_map(|change| change.owner_findings(object)));
    }

    pub(super) fn finish(self) -> Report {
        self.report
    }
}

fn rules_for<'a>(rules: &'a [FieldRules], crd: &Crd) -> Option<&'a FieldRules> {
    rules.iter().find(|rules| rules.applies_to(crd.group(), crd.kind()))
}
