//! Whether this version may write the installed CRDs. No I/O.

use fleetwright_api_types::{
    json::name,
    keys::{CRDS_MANAGED_BY, VERSION},
};
use semver::Version;
use serde_json::Value;

/// The CRDs are judged together, so that a cluster never gets those of two versions.
/// The strictest decision, which is the greatest, holds for all.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Decision {
    Write,
    /// They serve this version as they are.
    Leave(String),
    Refuse(String),
}

pub(super) fn judge(installed: &[&Value], ours: &Version) -> Decision {
    installed.iter().map(|crd| judge_one(crd, ours)).max().unwrap_or(Decision::Write)
}

fn judge_one(crd: &Value, ours: &Version) -> Decision {
    let name = name(crd);
    let note = |key| crd["metadata"]["annotations"][key].as_str();
    let text = note(VERSION).unwrap_or("0.0.0");
    let Ok(theirs) = Version::parse(text) else {
        return Decision::Refuse(format!(
            "{name} has {VERSION}: {text:?}, which is no version, so it may be newer than {ours}; \
             correct or remove that annotation"
        ));
    };
    match (theirs.cmp_precedence(ours), note(CRDS_MANAGED_BY)) {
        (order, _) if order.is_gt() => {
            Decision::Leave(format!("{name} is at {theirs}, which is newer than {ours}"))
        }
        (order, Some(manager)) if order.is_eq() => {
            Decision::Leave(format!("{name} is at {theirs}, and {manager} manages it"))
        }
        (_, Some(manager)) => Decision::Refuse(format!(
            "{name} is at {theirs}, and {manager} manages it; upgrade that to {ours} first. If it \
             is gone for good, remove the annotation {CRDS_MANAGED_BY} from each CRD"
        )),
        (_, None) => Decision::Write,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_crds_that_are_not_newer_and_not_another_s_are_written() {
        let at = |version| json!({VERSION: version});
        let managed = |version| json!({VERSION: version, CRDS_MANAGED_BY: "fleetwright-crds"});
        for (annotations, expected) in [
            (vec![], "Write"),
            (vec![json!(null)], "Write"),
            (vec![at("0.9.0")], "Write"),
            (vec![at("0.10.0-rc.1")], "Write"),
            (vec![at("0.10.0+local")], "Write"),
            (vec![at("0.10.1"), at("0.9.0")], "Leave"),
            (vec![at("1.0.0-rc.1")], "Leave"),
            (vec![managed("0.10.0")], "Leave"),
            (vec![managed("0.11.0")], "Leave"),
            (vec![managed("0.9.0"), managed("0.10.0")], "Refuse"),
            (vec![at("latest")], "Refuse"),
        ] {
            let crds: Vec<_> =
                annotations.iter().map(|it| json!({"metadata": {"annotations": it}})).collect();
            let decision = judge(&Vec::from_iter(&crds), &Version::new(0, 10, 0));
            assert!(format!("{decision:?}").starts_with(expected), "{annotations:?}: {decision:?}");
        }
    }
}
