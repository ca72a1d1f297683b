//! What the field rules make of one object, and whether that loses anything. No I/O.

use fleetwright_schema_check::{Version, Violation};
use serde_json::Value;

use crate::{
    Error, FieldRules,
    backup::Rewrite,
    crd,
    object::Object,
    transition::{Reshaped, check_kept},
};

/// `overwrite`: where both the old and the new field are set, the old one holds.
pub(super) fn reshape(
    live: &Value,
    rules: &FieldRules,
    new: &Version,
    overwrite: bool,
    earlier: Option<Rewrite>,
) -> Result<Reshaped, Error> {
    // Once an object has lost its old fields, one that is there again was written later.
    let old_wins = overwrite || earlier.is_some();
    let about = |why: String| format!("{}: {why}", live.full_name());
    let apply = |object: &mut Value| {
        let applied =
            rules.apply(object).map_err(|error| Error::refused(about(error.to_string())))?;
        rules.sweep(object, new);
        rules.move_in_last_applied(object);
        Ok::<_, Error>(applied)
    };
    let mut object = live.clone();
    let applied = apply(&mut object)?;
    let pruned = crd::pruned_values(new, &object).into_iter().map(|path| {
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
    earlier.map_or(Ok(()), |it| check_kept(&it, &object))?;
    let (credentials, moves) = (applied.credentials, applied.moves);
    Ok(Reshaped { object, credentials, moves, ..Reshaped::default() })
}

/// Refuses a change that the API server would not take as an update. Returns a warning for all
/// else that the new schema finds wrong with the result.
pub(super) fn check_valid(
    live: &Value,
    reshaped: &Value,
    new: &Version,
) -> Result<Vec<String>, Error> {
    let [before, after] = [live, reshaped].map(|it| crd::as_served(new, it));
    let blocking = new.validate_update(&after, &before);
    let blocks = |it: &Violation| !it.unknown && blocking.iter().any(|other| other.path == it.path);
    let (refusals, warnings): (Vec<_>, Vec<_>) = new.validate(&after).into_iter().partition(blocks);
    let say = |all: Vec<Violation>, advice: &str| {
        let line =
            |it: &Violation| format!("{}: {}: {}. {advice}", live.full_name(), it.path, it.reason);
        all.iter().map(line).collect()
    };
    let advice = "The new schema would refuse it; mend the object, or add a `set` rule";
    Error::unless_empty(say(refusals, advice))?;
    Ok(say(warnings, "It stays as it is; mend it before its next change"))
}
