//! Which old CRD becomes which new one, and which are left behind.

use std::collections::BTreeSet;

use fleetwright_manifests::ChartPart;
use fleetwright_schema_check::{Change, Crd, Finding, Rule};
use serde_json::Value;

use super::{args::Args, input::Bundle};

/// The Helm releases that the new CRDs replace.
pub(super) struct Releases {
    /// By name and namespace.
    found: BTreeSet<(String, String)>,
    named: Option<String>,
    /// Whether the new input is a whole release.
    is_whole: bool,
}

fn release_of(manifest: &Value) -> Option<(String, String)> {
    let annotation = |name: &str| manifest["metadata"]["annotations"][name].as_str();
    let namespace = annotation("meta.helm.sh/release-namespace").unwrap_or_default();
    Some((annotation("meta.helm.sh/release-name")?.into(), namespace.into()))
}

impl Releases {
    pub(super) fn of(args: &Args, old: &Bundle, new: &Bundle) -> Self {
        let infers = !args.partial && args.release.is_none();
        let upgraded = old.crds().filter(|crd| infers && new.get(crd.name()).is_some());
        let found = upgraded.filter_map(|crd| release_of(crd.manifest())).collect();
        Self { found, named: args.release.clone(), is_whole: !args.new.is_empty() && !args.partial }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.found.is_empty() && self.named.is_none()
    }

    pub(super) fn own(&self, manifest: &Value) -> bool {
        release_of(manifest)
            .is_some_and(|it| self.found.contains(&it) || self.named.as_ref() == Some(&it.0))
    }

    /// Whether the new input stands for all that this CRD came with. A cluster, or a dump of one,
    /// also has other projects' CRDs.
    fn replace(&self, crd: &Crd) -> bool {
        self.is_whole && (!crd.is_installed() || self.own(crd.manifest()))
    }
}

/// Pairs by name. What is left pairs by Kind, or, in files, because each side has just one CRD.
pub(super) fn changes(args: &Args, releases: &Releases, old: &Bundle, new: &Bundle) -> Vec<Change> {
    let one_each = !args.from.is_empty() && old.crds().count() == 1 && new.crds().count() == 1;
    let successor = |crd: &Crd| {
        let replaces = |it: &&Crd| it.kind() == crd.kind() && releases.replace(crd);
        let mut unmatched = new.crds().filter(|it| old.get(it.name()).is_none());
        new.get(crd.name()).or_else(|| unmatched.find(|it| one_each || replaces(it)))
    };
    let change = |crd: &Crd| Some(Change::new(crd.clone(), successor(crd)?.clone()));
    old.crds().filter_map(change).map(|it| it.showing_values(args.show_values)).collect()
}

/// The finding for an old CRD that the new release does not carry on. Unless it is a notice, the
/// CRD would be deleted.
pub(super) fn removal(
    releases: &Releases,
    old: &Bundle,
    new: &Bundle,
    crd: &Crd,
) -> Option<Finding> {
    let (part, is_absent) = (old.chart_part(crd), new.get(crd.name()).is_none());
    let release = release_of(crd.manifest()).map(|(name, _)| format!("the Helm release {name}"));
    let templated = part == Some(ChartPart::Templates);
    let cause = match release.or_else(|| templated.then(|| "the Helm release".into())) {
        Some(release) if new.chart_part(crd) == Some(ChartPart::Crds) => {
            format!("It moves to the chart's crds/ folder, and so leaves {release}")
        }
        _ if !is_absent || !releases.replace(crd) => return None,
        Some(release) => format!("It leaves {release}"),
        None => "It is not among the new CRDs".into(),
    };
    let policy = &crd.manifest()["metadata"]["annotations"]["helm.sh/resource-policy"];
    if policy == "keep" || part == Some(ChartPart::Crds) {
        return Some(
            Rule::CrdRemoved.notice(format!("{cause}. `helm upgrade` leaves it in place.")),
        );
    }
    let doubt = if is_absent { " If -f is only part of the release, add --partial." } else { "" };
    let advice = "With Helm, annotate it with `helm.sh/resource-policy=keep` first.";
    let message = format!("{cause}, so it would be deleted with its objects. {advice}{doubt}");
    Some(Rule::CrdRemoved.breaking(message))
}
