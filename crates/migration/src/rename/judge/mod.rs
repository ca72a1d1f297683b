//! What a source's target needs, and what stands in the way. No I/O.

use fleetwright_api_types::{MigrationSpec, keys};
use fleetwright_schema_check::Version;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::Value;

use super::{
    copy::Copy,
    problem::{Fault, Reason},
    record::{Link, Origin},
};
use crate::{
    object::Object,
    rules::path::{Path, Segment},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Create,
    /// The source was edited, and the target was not.
    Update,
    /// The target is what the source asks for, and its record does not say so.
    Accept,
    /// The source has not been edited.
    Keep,
}

/// Refuses a pair whose target is no longer, or never was, the source's to fill.
pub(super) fn check_pairing(
    spec: &MigrationSpec,
    source: &Value,
    target: Option<&Value>,
) -> Result<(), Fault> {
    let conflict = |why: String| Err(Fault::new(Reason::Conflict, why));
    let link = Link::on(source);
    if let Some(link) = link.as_ref().filter(|link| link.kind != spec.to.to_string()) {
        return conflict(format!("it was migrated to {}. Revert that first", link.kind));
    }
    if target.map_or(link.is_some(), Object::is_terminating) {
        let why = format!(
            "its target was deleted, and is not made again. To have it made, remove the annotation \
             {} from the source",
            keys::MIGRATION_TARGET
        );
        return Err(Fault::new(Reason::TargetDeleted, why));
    }
    match target.and_then(Origin::on).filter(|origin| origin.kind != spec.from.to_string()) {
        Some(origin) => conflict(format!(
            "its name is taken by the target of a {}. Leave one of the two out",
            origin.kind
        )),
        None => Ok(()),
    }
}

pub(super) fn judge(
    source: &Value,
    target: Option<&Value>,
    copy: &Copy,
    schema: &Version,
) -> Result<Step, Fault> {
    let Some(target) = target else { return Ok(Step::Create) };
    let origin = Origin::on(target).unwrap_or_default();
    let is_own = origin.uid == source.uid();
    if is_own && origin.wanted == copy.digest && target.annotation(keys::DISCARD_EDITS).is_none() {
        return Ok(Step::Keep);
    }
    let mut asked = copy.laid_over(target, &origin);
    schema.apply_defaults(&mut asked);
    let why = match first_difference(&asked, target, &Path::default()) {
        None => return Ok(Step::Accept),
        Some(path) if !is_own || !origin.made => format!(
            "a target that was not made from this source exists, and differs at {path}. Make the \
             two agree, or remove that target"
        ),
        Some(path) if origin.has_edits(target) => format!(
            "both it and its target were edited, and they differ at {path}. Make the two agree, \
             or annotate the target with {}=true",
            keys::DISCARD_EDITS
        ),
        Some(_) => return Ok(Step::Update),
    };
    Err(Fault::new(Reason::Conflict, why))
}

fn first_difference(one: &Value, other: &Value, at: &Path) -> Option<Path> {
    let is_map =
        |value: &Value| value.is_object() || (value.is_null() && at.key(0) == Some("metadata"));
    if one == other {
        None
    } else if is_map(one) && is_map(other) {
        let mut keys =
            [one, other].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
        keys.find_map(|key| {
            first_difference(&one[key], &other[key], &at.with(Segment::Key(key.clone())))
        })
    } else {
        Some(at.clone())
    }
}

/// The target's owners, after those that came to or left the source since `copied` did likewise.
pub(super) fn followed_owners(
    source: &Value,
    target: &Value,
    copied: &[String],
) -> Vec<OwnerReference> {
    let wanted = source.owners();
    let mut owners = target.owners();
    owners.retain(|it| !copied.contains(&it.uid) || wanted.iter().any(|kept| kept.uid == it.uid));
    for mut new in wanted.into_iter().filter(|it| !copied.contains(&it.uid)) {
        if new.uid != target.uid() && !owners.iter().any(|it| it.uid == new.uid) {
            new.controller.take_if(|_| owners.iter().any(|it| it.controller == Some(true)));
            owners.push(new);
        }
    }
    owners
}

#[cfg(test)]
mod tests;
