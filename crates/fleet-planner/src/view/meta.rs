//! Names, identities and times, as an object's metadata gives them.

use fleetwright_fleet_state::{Object, Ordinal};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

/// The ordinal in `PREFIX-ORDINAL`, spelled as a StatefulSet spells it.
pub fn ordinal_in(name: &str, prefix: &str) -> Option<Ordinal> {
    let digits = name.strip_prefix(prefix)?.strip_prefix('-')?;
    digits.parse().ok().filter(|ordinal: &Ordinal| *ordinal >= 0 && ordinal.to_string() == digits)
}

pub(super) fn object(meta: &ObjectMeta) -> Object {
    Object {
        name: meta.name.clone().unwrap_or_default(),
        uid: meta.uid.clone().unwrap_or_default(),
        version: meta.resource_version.clone().unwrap_or_default(),
    }
}

pub(super) fn instant(time: &Option<Time>) -> Option<Timestamp> {
    time.as_ref().map(|time| time.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_members_own_spelling_has_an_ordinal() {
        let names = ["q-0", "q-12", "q-01", "q--1", "q-+1", "q-a-1", "q1", "q-99999999999"];
        let ordinals: Vec<_> = names.into_iter().filter_map(|name| ordinal_in(name, "q")).collect();
        assert_eq!(ordinals, [0, 12]);
    }
}
