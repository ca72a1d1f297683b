//! One check under way: the schemas are compared at once, and the objects as they arrive.

use std::{collections::HashSet, path::PathBuf};

use anyhow::Result;
use fleetwright_migration::FieldRules;
use fleetwright_schema_check::{Change, Crd, Finding, Report, Rule, Severity};
use serde_json::Value;

use super::{
    args::{Args, FailOn},
    dry_run,
    input::Bundle,
    live,
    release::{self, Releases},
    rules,
};
use crate::cluster::Cluster;

pub(super) struct Checker<'a> {
    changes: Vec<Change>,
    /// The CRDs that would be deleted.
    deleted: Vec<Crd>,
    rules: Vec<FieldRules>,
    namespace: Option<&'a str>,
    fail_on: FailOn,
    /// The names of the CRDs that have had an object.
    seen: HashSet<String>,
    pub(super) report: Report,
}

impl<'a> Checker<'a> {
    pub(super) fn new(
        args: &Args,
        old: &Bundle,
        new: &Bundle,
        rules: Vec<FieldRules>,
        namespace: Option<&'a str>,
        mut report: Report,
    ) -> Result<Self> {
        rules::check(&rules, old, new)?;
        let releases = Releases::of(args, old, new);
        let (changes, mut deleted) = (release::changes(args, &releases, old, new), Vec::new());
        for crd in old.crds() {
            let Some(finding) = release::removal(&releases, old, new, crd) else { continue };
            deleted.extend((finding.severity > Severity::Notice).then(|| crd.clone()));
            report.extend([finding.in_crd(crd.name())]);
        }
        report.extend(changes.iter().flat_map(|it| rules::schema_findings(it, &rules)));
        let is_new = |crd: &&Crd| changes.iter().all(|it| it.new_crd().name() != crd.name());
        let added = |crd: &Crd| Rule::CrdAdded.notice("It is new.").in_crd(crd.name());
        report.extend(new.crds().filter(is_new).map(added));
        for requirement in &args.require {
            let name = requirement.crd();
            let survivor = old.get(name).filter(|_| deleted.iter().all(|it| it.name() != name));
            report.extend(requirement.check(new.get(name).or(survivor)));
        }
        let (fail_on, seen) = (args.fail_on, HashSet::new());
        let mut checker = Self { changes, deleted, rules, namespace, fail_on, seen, report };
        checker.note_gaps(args, new);
        Ok(checker)
    }

    /// The API server has the last word, where it gives one.
    pub(super) async fn find_refusals(
        &mut self,
        cluster: Option<&Cluster>,
        old: Option<&Crd>,
        new: &Crd,
    ) {
        if let Some(cluster) = cluster {
            match dry_run::ask(cluster, old, new).await {
                Ok(refusal) => return self.report.extend(refusal),
                Err(why) => self.report.unseen(format!(
                    "Whether this API server takes the new CRDs: {why}. \
                     They were checked as without a cluster."
                )),
            }
        }
        self.report.extend(new.refusals(old));
    }

    fn note_gaps(&mut self, args: &Args, new: &Bundle) {
        if let Some(origin) = &new.untyped {
            self.report.unseen(format!("Documents without a `kind`, such as `{origin}`."));
        }
        if new.has_unrendered_chart() {
            self.report.unseen("CRDs that the chart's templates make; `helm template` shows them.");
        }
        for (old, new) in self.changes.iter().map(|it| (it.old(), it.new_crd())) {
            let mut served = new.versions().iter().filter(|it| it.is_served());
            if new.converts_by_webhook() && served.any(|it| !old.serves(it.name())) {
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
    fn affected_crds(&self) -> Vec<Crd> {
        let changed = self.changes.iter().map(Change::old);
        let spared = changed.filter(|crd| self.deleted.iter().all(|it| it.name() != crd.name()));
        spared.chain(&self.deleted).cloned().collect()
    }

    pub(super) async fn examine_cluster(&mut self, cluster: &Cluster) {
        let namespace = self.namespace;
        for crd in self.affected_crds() {
            let listed = live::objects(cluster, &crd, namespace, |it| self.examine(it)).await;
            let unchecked = |error| unknown(&crd, format!("Its objects are unchecked: {error:#}."));
            self.report.extend(listed.err().map(unchecked));
        }
        if self.changes.iter().any(Change::retires_a_version) {
            let gaps = live::all_metadata(cluster, namespace, |it| self.examine_owners(it)).await;
            for crd in self.changes.iter().filter(|it| it.retires_a_version()).map(Change::old) {
                let unchecked =
                    |gap| unknown(crd, format!("Owner references are unchecked: {gap}."));
                self.report.extend(gaps.iter().map(unchecked));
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
            self.note_no_objects();
        } else {
            for crd in self.affected_crds().iter().filter(|crd| !self.seen.contains(crd.name())) {
                self.report.unseen(format!("Objects of {}: --objects has none.", crd.name()));
            }
        }
        self.report.unseen("Objects in the cluster, and values held in Git or in Helm values.");
        Ok(())
    }

    /// Without objects, nothing shows that a breaking change harms none.
    fn note_no_objects(&mut self) {
        self.report.unseen("Any object of these CRDs; pass them with --objects.");
        let message = "No objects were given, so any may be harmed. Pass them with --objects.";
        for crd in self.affected_crds() {
            if self.fail_on == FailOn::Loss && self.report.fails_for(crd.name()) {
                self.report.extend([unknown(&crd, message)]);
            }
        }
    }

    fn examine(&mut self, object: &Value) {
        let owns = |crd: &Crd| crd.version_named_by(object).is_some();
        let (crd, findings) = if let Some(crd) = self.deleted.iter().find(|crd| owns(crd)) {
            let finding = Rule::ObjectDeleted.loss("It would be deleted with its CRD.");
            let version = crd.version_named_by(object).unwrap_or_default();
            (crd, vec![finding.in_crd(crd.name()).in_version(version).of(object)])
        } else if let Some(change) = self.changes.iter().find(|change| owns(change.old())) {
            (change.old(), rules::object_findings(change, &self.rules, object))
        } else {
            return self.note_other_kind(object);
        };
        self.seen.insert(crd.name().into());
        self.report.count_object();
        self.report.extend(findings);
    }

    /// Other resources are mixed in with a CRD's objects all the time. One of its own group may be
    /// one of them misspelt.
    fn note_other_kind(&mut self, object: &Value) {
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
}

/// Something that could not be checked, and so does not count as safe.
fn unknown(crd: &Crd, message: impl Into<String>) -> Finding {
    Rule::Unknown.breaking(message).in_crd(crd.name())
}
