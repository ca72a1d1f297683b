//! Why the API server would refuse a CRD, found without asking it.
//!
//! The rules are those of Kubernetes 1.34. The end-to-end test `check::refusals` holds this module
//! to a real server.

mod cel;
mod defaults;
mod definition;
mod refusals;
mod structure;

use std::collections::HashSet;

use self::refusals::{Refusals, items};
use crate::{Crd, Finding, Rule};

impl Crd {
    /// Why the API server would refuse this CRD, as a new one or in place of `old`.
    ///
    /// A change of scope or Kind and the removal of a stored version are left out, because
    /// [`Change::schema_findings`](crate::Change::schema_findings) has them.
    pub fn refusals(&self, old: Option<&Crd>) -> Vec<Finding> {
        let mut findings = all(self);
        let old = old.filter(|old| old.name() == self.name());
        if self.preserves_unknown_fields() && !old.is_some_and(Crd::preserves_unknown_fields) {
            let reason = "spec.preserveUnknownFields cannot become true; set \
                          `x-kubernetes-preserve-unknown-fields` in the schema instead";
            Refusals::at_root(&mut findings).add(reason);
        }
        if let Some(old) = old.filter(|_| !findings.is_empty()) {
            // The server lets a CRD keep most faults that it was once stored with.
            let mut known = all(old);
            known.retain(|it| old.is_installed() || it.rule == Rule::Unknown);
            findings.retain(|it| !known.contains(it));
        }
        findings.into_iter().map(|it| it.in_crd(self.name())).collect()
    }
}

fn all(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    definition::check(crd, &mut Refusals::at_root(&mut findings));
    let (mut programs, mut patterns) = (cel::Programs::default(), HashSet::new());
    for (version, source) in crd.versions().iter().zip(items(&crd.manifest()["spec"]["versions"])) {
        let (mut of_version, mut of_schema) = (Vec::new(), Vec::new());
        definition::check_version(version, source, &mut Refusals::at_root(&mut of_version));
        let schema = &source["schema"]["openAPIV3Schema"];
        // Such a CRD is older than the demand for a structural schema.
        if !crd.preserves_unknown_fields() && !schema.is_null() {
            structure::check(schema, &mut patterns, &mut Refusals::at_root(&mut of_schema));
            if of_schema.is_empty() {
                defaults::check(version.schema(), &mut Refusals::at_root(&mut of_schema));
                cel::check(version.schema(), &mut programs, &mut Refusals::at_root(&mut of_schema));
            }
        }
        let found = of_version.into_iter().chain(of_schema);
        findings.extend(found.map(|it| it.in_version(version.name())));
    }
    findings
}
