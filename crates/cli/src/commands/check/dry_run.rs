//! Asking the API server whether it would take a CRD. Nothing is stored.

use fleetwright_ownership::{Failure, ObjectKey};
use fleetwright_schema_check::{Crd, Finding, Rule};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use crate::cluster::Cluster;

/// The API server can quote a whole schema.
const QUOTED_CHARACTERS: usize = 2000;

/// The server's refusal, if any. The error says why it gave no verdict.
pub(super) async fn ask(
    cluster: &Cluster,
    old: Option<&Crd>,
    new: &Crd,
) -> Result<Option<Finding>, &'static str> {
    let client = cluster.client().dry_run();
    let target = ObjectKey::global::<CustomResourceDefinition>(new.name());
    let replaced = old.filter(|old| can_replace(old, new)).map(Crd::manifest);
    let answer = match replaced {
        Some(live) => client.rewrite(&target, None, live, &overlaid(live, new)).await,
        // Unlike a create, an apply minds unknown fields, as kubectl does.
        None if old.is_none() => {
            client.apply_unowned(&target, None, overlaid(&json!({}), new)).await
        }
        None => client.create(&target, overlaid(&json!({}), new)).await,
    };
    match answer.map_err(|error| error.failure) {
        Ok(_) => Ok(None),
        // The server finds that the name is taken only after it has validated.
        Err(Failure::Stale) if old.is_some() && replaced.is_none() => Ok(None),
        Err(Failure::Invalid(why) | Failure::Refused(why)) => Ok(Some(refusal(new, &why))),
        Err(Failure::Denied(_)) => {
            Err("it was not asked, because a dry run needs `patch` and `create` on CRDs")
        }
        Err(_) => Err("it gave no verdict on a dry run"),
    }
}

/// What the server would refuse for these reasons has its own finding, and would hide the rest.
fn can_replace(old: &Crd, new: &Crd) -> bool {
    (old.kind(), old.is_namespaced()) == (new.kind(), new.is_namespaced())
        && old.stored_versions().iter().all(|name| new.version(name).is_some())
}

/// `base` with the new spec, and the new labels and annotations on top of its own.
/// What has a template action in it has yet to get its value, and is left out.
fn overlaid(base: &Value, new: &Crd) -> Value {
    let (mut crd, manifest) = (base.clone(), new.manifest());
    let is_template = |value: &Value| value.to_string().contains("{{");
    crd["spec"] = manifest["spec"].clone();
    if is_template(&crd["spec"]["conversion"]) {
        crd["spec"]["conversion"] = json!({"strategy": "None"});
    }
    for map in ["labels", "annotations"] {
        let entries = manifest["metadata"][map].as_object().into_iter().flatten();
        for (key, value) in entries.filter(|(_, value)| !is_template(value)) {
            crd["metadata"][map][key] = value.clone();
        }
    }
    crd
}

fn refusal(crd: &Crd, answer: &str) -> Finding {
    let why = answer.split_once(" is invalid: ").map_or(answer, |(_, why)| why);
    let mut why = why.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((cut, _)) = why.char_indices().nth(QUOTED_CHARACTERS) {
        why.replace_range(cut.., " ...");
    }
    let message = format!("The API server refuses the CRD in a dry run: {why}");
    Rule::CrdRefused.breaking(message).in_crd(crd.name()).detailed(why)
}
