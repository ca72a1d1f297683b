//! What the API server refuses in a Migration.

use super::{fleet::delay, schema::Node};

pub(super) fn rules(root: &mut Node) {
    root.at("status.conditions").keyed_by("type");
    let spec = &mut root.at("spec");
    for end in ["from", "to"] {
        let end = &mut spec.at(end);
        end.rule("self == oldSelf", "immutable; write another Migration for another Kind");
        end.at("kind").max_length(63);
        end.at("apiVersion").matches(
            317,
            "[-.a-z0-9]+/[-a-z0-9]+",
            "write the group and version of a CRD, such as books.example.com/v1",
        );
    }
    let group = |end| format!("self.{end}.apiVersion.split('/')[0]");
    spec.rule_on(
        "to",
        &format!("self.from.kind != self.to.kind || {} != {}", group("from"), group("to")),
        "the same Kind as `from`; to change its version or fields, use `fleetwright upgrade`",
    );
    spec.at("holdControllers").max_items(32);
    delay(&mut spec.at("holdTimeout"));
}
