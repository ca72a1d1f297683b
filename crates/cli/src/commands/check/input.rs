//! The CRDs on one side of an upgrade.

use std::{collections::BTreeSet, panic::resume_unwind, path::PathBuf, thread};

use anyhow::{Context, Result, bail, ensure};
use fleetwright_manifests::{ChartPart, Document, Origin};
use fleetwright_schema_check::Crd;
use serde_json::Value;

/// How many of the other Kinds an error names.
const KINDS_NAMED: usize = 5;
/// As much as the main thread has, for which the limit on nesting is set.
const STACK_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Bundle {
    /// A CRD from the cluster has no origin.
    members: Vec<(Crd, Option<Origin>)>,
    paths: Vec<PathBuf>,
    other_kinds: BTreeSet<String>,
    /// The first document without a `kind`, which might have been meant as a CRD.
    pub(super) untyped: Option<Origin>,
}

impl Bundle {
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut bundle = Self { paths: paths.into(), ..Self::default() };
        fleetwright_manifests::read(paths, |document| bundle.take(document))?;
        Ok(bundle)
    }

    /// Side by side, since parsing is most of a check.
    pub(super) fn read_both(first: &[PathBuf], second: &[PathBuf]) -> Result<(Self, Self)> {
        thread::scope(|scope| {
            let reader = thread::Builder::new().stack_size(STACK_BYTES);
            let second = reader.spawn_scoped(scope, || Self::read(second))?;
            Ok((Self::read(first)?, second.join().unwrap_or_else(|panic| resume_unwind(panic))?))
        })
    }

    fn take(&mut self, document: Document) -> Result<()> {
        let Document { value, origin } = &document;
        if document.kind().is_empty() {
            self.untyped.get_or_insert_with(|| origin.clone());
        } else if !Crd::is_crd(value) {
            self.other_kinds.insert(document.kind().into());
        } else {
            ensure!(!is_template(value), unrendered(origin));
            let crd = Crd::parse(value).with_context(|| origin.to_string())?;
            match self.members.iter().find(|(known, _)| known.name() == crd.name()) {
                Some((known, Some(first))) if known.manifest()["spec"] != value["spec"] => {
                    bail!("{origin}: {} differs from its copy at {first}; pass one", crd.name())
                }
                Some(_) => {}
                None => self.members.push((crd, Some(document.origin))),
            }
        }
        Ok(())
    }

    pub(super) fn add_installed(&mut self, crd: Crd) {
        self.members.push((crd, None));
    }

    pub(super) fn expect_crds(&self) -> Result<()> {
        let paths: Vec<_> = self.paths.iter().map(|path| path.to_string_lossy()).collect();
        let paths = paths.iter().map(|path| if path == "-" { "standard input" } else { path });
        let kinds: Vec<_> = self.other_kinds.iter().take(KINDS_NAMED).map(String::as_str).collect();
        let found = match &self.untyped {
            _ if !kinds.is_empty() => format!(", only {}", kinds.join(", ")),
            Some(origin) => format!(", and {origin} has no `kind`"),
            None => String::new(),
        };
        ensure!(
            !self.members.is_empty(),
            "there is no CRD (CustomResourceDefinition) in {}{found}; for a chart, pass the output \
             of `helm template CHART --include-crds`, with any values that turn its CRDs on",
            paths.collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }

    pub(super) fn crds(&self) -> impl Iterator<Item = &Crd> {
        self.members.iter().map(|(crd, _)| crd)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Crd> {
        self.crds().find(|crd| crd.name() == name)
    }

    pub(super) fn chart_part(&self, crd: &Crd) -> Option<ChartPart> {
        self.members.iter().find(|(it, _)| it.name() == crd.name())?.1.as_ref()?.chart_part
    }

    pub(super) fn has_unrendered_chart(&self) -> bool {
        self.members.iter().filter_map(|(_, origin)| origin.as_ref()).any(|it| it.unrendered_chart)
    }
}

/// The CRDs in these paths, to be applied. Unlike a check, this minds a template action in their
/// labels or their webhook's address.
pub(crate) fn read_crds(paths: &[PathBuf]) -> Result<Vec<Crd>> {
    let bundle = Bundle::read(paths)?;
    bundle.expect_crds()?;
    for (crd, origin) in bundle.members.iter().filter_map(|(crd, at)| Some((crd, at.as_ref()?))) {
        let (labels, spec) = (&crd.manifest()["metadata"]["labels"], &crd.manifest()["spec"]);
        ensure!(!format!("{labels}{}", spec["conversion"]).contains("{{"), unrendered(origin));
    }
    Ok(bundle.crds().cloned().collect())
}

fn unrendered(origin: &Origin) -> String {
    format!(
        "{origin}: this is an unrendered Helm template; pass the output of \
         `helm template CHART --include-crds` instead"
    )
}

/// An action in quotes is valid YAML. The schema is left out, because descriptions quote actions.
fn is_template(crd: &Value) -> bool {
    let spec = &crd["spec"];
    let parts = [&crd["metadata"]["name"], &spec["group"], &spec["names"], &spec["scope"]];
    parts
        .into_iter()
        .chain([&spec["conversion"]["strategy"]])
        .any(|part| part.to_string().contains("{{"))
}
