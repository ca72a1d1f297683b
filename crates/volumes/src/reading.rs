//! Puts a kept volume under a claim of its own, which no fleet uses.

use serde_json::json;

use crate::{
    Object, Refusal, Snapshot, Step, Volume,
    write::{await_binding, create_claim, ensure_namespace, reserve},
};

/// The next step towards `volume` being bound to this claim. The volume keeps its record, so it is
/// kept again once that claim goes.
pub fn next_for_reading(
    volume: &Volume,
    (namespace, claim): (&str, &str),
    cluster: &Snapshot,
) -> Result<Step, Refusal> {
    let stem = |claim: &str| {
        let (stem, ordinal) = claim.rsplit_once('-')?;
        ordinal.parse::<u32>().ok().map(|_| stem.to_owned())
    };
    let (home, own) = volume.origin().unwrap_or_default();
    if home == namespace && stem(claim).is_some() && stem(claim) == stem(&own) {
        return Err(format!("{claim} is the name of a member's claim; give --as another name"));
    }
    if cluster.namespace.as_ref().is_some_and(Object::is_terminating) {
        return Err(format!("namespace {namespace} is being deleted; name another with -n"));
    }
    let present = cluster.claim(claim);
    if present.is_some_and(|it| it.volume_name() != Some(volume.name()) || it.is_terminating()) {
        return Err(format!(
            "there is already a claim {namespace}/{claim}; give --as another name"
        ));
    }
    if !(home == namespace && cluster.has_lost_its_claim(volume) && volume.is_retained()) {
        volume.check_free_for(namespace, claim)?;
    }
    let step = ensure_namespace(namespace, cluster)
        .or_else(|| reserve(volume, (namespace, claim), json!({}), cluster));
    Ok(step.unwrap_or_else(|| match present {
        None => create_claim(volume, claim, None),
        Some(_) if cluster.is_bound(volume, claim) => Step::Done,
        Some(_) => await_binding(claim),
    }))
}
