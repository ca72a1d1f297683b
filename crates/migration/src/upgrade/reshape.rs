//! What the field rules make of one object, and whether that loses anything. No I/O.

use fleetwright_schema_check::{Path, Version, Violation};
use serde_json::Value;

use crate::{
    Error, FieldRules,
    transition::{Reshaped, label},
};

/// `old_wins`: where both the old and the new field are set, the old one is the later word.
pub(super) fn reshape(
    live: &Value,
    rules: &FieldRules,
    new: &Version,
    old_wins: bool,
) -> Result<Reshaped, Error> {
    let about = |why: String| format!("{}: {why}", label(live));
    let apply = |object: &mut Value| {
        let applied =
            rules.apply(object).map_err(|error| Error::refused(about(error.to_string())))?;
        rules.sweep(object, new);
        rules.move_in_last_applied(object);
        Ok::<_, Error>(applied)
    };
    let mut object = live.clone();
    let applied = apply(&mut object)?;
    let has_value = |path: &Path| path.find(&object).is_some_and(|value| !value.is_null());
    let pruned = new.pruned(&object).into_iter().filter(has_value).map(|path| {
        format!("{path} would be lost. Add a `move` rule for it, or a `drop` rule to give it up")
    });
    let overwritten = applied.overwritten.iter().filter(|_| !old_wins).map(|path| {
        format!("{path} is set, and a `move` would replace it. Remove one of the two, or pass --overwrite")
    });
    let mut again = object.clone();
    let repeats = (apply(&mut again).is_err() || again != object).then(|| {
        "the rules would change it again on each pass, since one writes where another reads. \
         Split them over two upgrades"
            .to_owned()
    });
    Error::unless_empty(pruned.chain(overwritten).chain(repeats).map(about).collect())?;
    let (credentials, moves) = (applied.credentials, applied.moves);
    Ok(Reshaped { object, credentials, moves, ..Reshaped::default() })
}

/// What the new schema finds wrong with the result, as refusals and as warnings. It is a refusal
/// if the API server would not take the change as an update.
pub(super) fn violations(
    live: &Value,
    reshaped: &Value,
    new: &Version,
) -> (Vec<String>, Vec<String>) {
    let as_served = |object: &Value| {
        let mut object = object.clone();
        new.prune(&mut object);
        new.apply_defaults(&mut object);
        object
    };
    let (before, after) = (as_served(live), as_served(reshaped));
    let blocking = new.validate_update(&after, &before);
    let blocks = |it: &Violation| !it.unknown && blocking.iter().any(|other| other.path == it.path);
    let (refusals, warnings): (Vec<_>, Vec<_>) = new.validate(&after).into_iter().partition(blocks);
    let say = |all: Vec<Violation>, advice: &str| {
        all.iter()
            .map(|it| format!("{}: {}: {}. {advice}", label(live), it.path, it.reason))
            .collect()
    };
    (
        say(refusals, "The new schema would refuse it; mend the object, or add a `set` rule"),
        say(warnings, "It stays as it is; mend it before its next change"),
    )
}
