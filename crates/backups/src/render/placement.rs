//! Has the scheduler place Pods that are no members as it would place the members.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde_json::{Value, from_value, json};

const LISTS: [&str; 2] = [
    "requiredDuringSchedulingIgnoredDuringExecution",
    "preferredDuringSchedulingIgnoredDuringExecution",
];

/// Gives `pod` the rules of the `member` template. What they say of members, they then say of the
/// Pods with `labels`.
pub(super) fn place_like(member: &Value, pod: &mut Value, labels: &Value) {
    let own: BTreeMap<String, String> =
        from_value(member["metadata"]["labels"].clone()).unwrap_or_default();
    let redirect = |rule: &Value| {
        let mut rule = rule.clone();
        let is_weighted = rule.get("podAffinityTerm").is_some();
        let term = if is_weighted { &mut rule["podAffinityTerm"] } else { &mut rule };
        let selector = from_value::<LabelSelector>(term["labelSelector"].clone()).ok()?;
        Selector::try_from(selector).ok().filter(|it| it.matches(&own))?;
        term["labelSelector"] = json!({"matchLabels": labels});
        for field in ["matchLabelKeys", "mismatchLabelKeys", "namespaces", "namespaceSelector"] {
            term[field] = Value::Null;
        }
        Some(rule)
    };
    for field in ["affinity", "topologySpreadConstraints", "schedulerName"] {
        pod[field] = member["spec"][field].clone();
    }
    for list in LISTS {
        // A rule that keeps members apart may keep them from other Pods too, so it stays.
        if let Some(rules) = rules_at(pod, &format!("/affinity/podAntiAffinity/{list}")) {
            rules.extend(Vec::from_iter(rules.iter().filter_map(redirect)));
        }
    }
    let together = LISTS.map(|list| format!("/affinity/podAffinity/{list}"));
    for path in together.into_iter().chain(["/topologySpreadConstraints".into()]) {
        for rule in rules_at(pod, &path).into_iter().flatten() {
            *rule = redirect(rule).unwrap_or_else(|| rule.take());
        }
    }
}

fn rules_at<'a>(pod: &'a mut Value, path: &str) -> Option<&'a mut Vec<Value>> {
    pod.pointer_mut(path)?.as_array_mut()
}
