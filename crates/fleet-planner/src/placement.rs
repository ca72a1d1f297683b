//! The nodes that could take a Pod if its disks were new.
//!
//! The scheduler reports only the first filter that refuses a node, and tries volumes before spread
//! and Pod affinity. So its word that a volume is in the way does not show that a new one would
//! help. Room is left to it, since it tries that first.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    core::v1::{
        NodeSelector, NodeSelectorRequirement, Pod, PodAffinityTerm, PodSpec, Taint, Toleration,
        TopologySpreadConstraint,
    },
    storage::v1::StorageClass,
};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use crate::view::NodeView;

/// A rule that the Pod must meet, and that depends on where other Pods run.
#[derive(Debug)]
pub struct Rule {
    kind: Kind,
    topology_key: String,
    /// Which Pods count.
    pub selector: Selector,
    pub namespaces: Vec<String>,
}

#[derive(Debug)]
enum Kind {
    Affinity,
    AntiAffinity,
    Spread(TopologySpreadConstraint),
}

impl Rule {
    /// A namespace selector is taken to select the Pod's own namespace, since no others are known.
    pub fn all_of(pod: &Pod) -> Vec<Self> {
        let (own, spec) =
            (pod.namespace().unwrap_or_default(), pod.spec.clone().unwrap_or_default());
        let term = |kind, term: PodAffinityTerm| {
            let mut namespaces = term.namespaces.unwrap_or_default();
            if namespaces.is_empty() || term.namespace_selector.is_some() {
                namespaces.push(own.clone());
            }
            let selector = term.label_selector?.try_into().ok()?;
            Some(Self { kind, topology_key: term.topology_key, selector, namespaces })
        };
        let spread = |rule: TopologySpreadConstraint| {
            let selector = rule.label_selector.clone()?.try_into().ok()?;
            let (topology_key, namespaces) = (rule.topology_key.clone(), vec![own.clone()]);
            Some(Self { kind: Kind::Spread(rule), topology_key, selector, namespaces })
        };
        let affinity = spec.affinity.unwrap_or_default();
        let near = affinity
            .pod_affinity
            .and_then(|it| it.required_during_scheduling_ignored_during_execution);
        let apart = affinity
            .pod_anti_affinity
            .and_then(|it| it.required_during_scheduling_ignored_during_execution);
        let spreads = spec.topology_spread_constraints.into_iter().flatten();
        (near.into_iter().flatten().filter_map(|it| term(Kind::Affinity, it)))
            .chain(apart.into_iter().flatten().filter_map(|it| term(Kind::AntiAffinity, it)))
            .chain(spreads.filter(|it| it.when_unsatisfiable == "DoNotSchedule").filter_map(spread))
            .collect()
    }

    /// The values of the topology key that the rule allows. `taken` has the node of each Pod that counts.
    fn allowed<'a>(
        &self,
        pod: &Pod,
        spec: &PodSpec,
        nodes: &'a [Arc<NodeView>],
        taken: &[String],
    ) -> Vec<Option<&'a String>> {
        let counts = |node: &NodeView| match &self.kind {
            Kind::Spread(rule) => {
                (rule.node_affinity_policy.as_deref() == Some("Ignore") || is_wanted(spec, node))
                    && (rule.node_taints_policy.as_deref() != Some("Honor")
                        || is_tolerated(spec, node))
            }
            Kind::Affinity | Kind::AntiAffinity => true,
        };
        let mut domains = BTreeMap::new();
        for node in nodes.iter().filter(|node| counts(node)) {
            if let Some(domain) = node.labels.get(&self.topology_key) {
                *domains.entry(domain).or_insert(0) +=
                    taken.iter().filter(|it| **it == node.name).count();
            }
        }
        let selects_itself = self.selector.matches(pod.labels());
        let fewest = domains.values().copied().min().unwrap_or(0);
        let allows = |count: usize| match &self.kind {
            // The first of a group that wants to be together may go anywhere.
            Kind::Affinity => count > 0 || (taken.is_empty() && selects_itself),
            Kind::AntiAffinity => count == 0,
            Kind::Spread(rule) => {
                let too_few =
                    rule.min_domains.is_some_and(|least| (domains.len() as i64) < least.into());
                let skew = count + usize::from(selects_itself) - if too_few { 0 } else { fewest };
                skew as i64 <= rule.max_skew.into()
            }
        };
        let allowed =
            domains.iter().filter(|(_, count)| allows(**count)).map(|(domain, _)| Some(*domain));
        allowed.chain(matches!(self.kind, Kind::AntiAffinity).then_some(None)).collect()
    }
}

/// `rules` has the node of each Pod that counts for a rule. `classes` are those of the new disks.
pub fn open_nodes<'a>(
    pod: &Pod,
    nodes: &'a [Arc<NodeView>],
    rules: &[(Rule, Vec<String>)],
    classes: &[&StorageClass],
) -> Vec<&'a NodeView> {
    let Some(spec) = &pod.spec else { return Vec::new() };
    let allowed = rules
        .iter()
        .map(|(rule, taken)| (&rule.topology_key, rule.allowed(pod, spec, nodes, taken)));
    let allowed: Vec<_> = allowed.collect();
    let is_open = |node: &&NodeView| {
        node.ready
            && is_wanted(spec, node)
            && is_tolerated(spec, node)
            && classes.iter().all(|class| provisions_on(class, node))
            && allowed.iter().all(|(key, domains)| domains.contains(&node.labels.get(*key)))
    };
    nodes.iter().map(Arc::as_ref).filter(is_open).collect()
}

fn is_wanted(spec: &PodSpec, node: &NodeView) -> bool {
    let affinity = spec.affinity.as_ref().and_then(|it| it.node_affinity.as_ref());
    let required =
        affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
    spec.node_selector.iter().flatten().all(|(key, value)| node.labels.get(key) == Some(value))
        && required.is_none_or(|selector| selects(selector, node))
}

pub fn selects(selector: &NodeSelector, node: &NodeView) -> bool {
    selector.node_selector_terms.iter().any(|term| {
        let labels =
            term.match_expressions.iter().flatten().map(|it| (it, node.labels.get(&it.key)));
        let fields = term.match_fields.iter().flatten().map(|it| (it, Some(&node.name)));
        let mut all = labels.chain(fields).peekable();
        all.peek().is_some() && all.all(|(requirement, value)| meets(requirement, value))
    })
}

fn meets(requirement: &NodeSelectorRequirement, value: Option<&String>) -> bool {
    let values = requirement.values.as_deref().unwrap_or_default();
    let number = |text: Option<&String>| text?.parse::<i64>().ok();
    let numbers = || number(value).zip(number(values.first()));
    match &*requirement.operator {
        "In" => value.is_some_and(|it| values.contains(it)),
        "NotIn" => value.is_none_or(|it| !values.contains(it)),
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
        "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
        _ => false,
    }
}

fn is_tolerated(spec: &PodSpec, node: &NodeView) -> bool {
    let mut taints = node.taints.iter().filter(|taint| taint.effect != "PreferNoSchedule");
    taints.all(|taint| spec.tolerations.iter().flatten().any(|it| tolerates(it, taint)))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let fits = |own: &Option<String>, theirs: &str| ["", theirs].contains(&&*text(own));
    fits(&toleration.effect, &taint.effect)
        && fits(&toleration.key, &taint.key)
        && (text(&toleration.operator) == "Exists" || text(&toleration.value) == text(&taint.value))
}

fn provisions_on(class: &StorageClass, node: &NodeView) -> bool {
    let terms = class.allowed_topologies.as_deref().unwrap_or_default();
    terms.is_empty()
        || terms.iter().any(|term| {
            let mut all = term.match_label_expressions.iter().flatten();
            all.all(|it| node.labels.get(&it.key).is_some_and(|value| it.values.contains(value)))
        })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

    /// `a1` is cordoned, `b2` is tainted and `c2` is dead. The other members are on `b1` and `c1`.
    #[track_caller]
    fn check(spec: Value, class: Value, expected: &str) {
        let node = |name: &str| {
            let taint =
                (name == "b2").then(|| json!({"key": "gpu", "value": "1", "effect": "NoSchedule"}));
            let node = json!({
                "metadata": {"name": name, "labels": {"host": name, "zone": name[..1], "rack": name[1..]}},
                "spec": {"unschedulable": name == "a1", "taints": Vec::from_iter(taint)},
                "status": {"conditions": [{"type": "Ready", "status": if name == "c2" { "Unknown" } else { "True" }}]},
            });
            Arc::new(NodeView::of(from_value(node).unwrap()))
        };
        let nodes = ["a1", "b1", "b2", "b3", "c1", "c2"].map(node);
        let pod: Pod =
            from_value(json!({"metadata": {"labels": {"app": "q"}}, "spec": spec})).unwrap();
        let with_matches = |rule: Rule| {
            let members = ["b1", "c1"].into_iter().filter(|_| rule.selector.matches(pod.labels()));
            let taken = members.map(String::from).collect();
            (rule, taken)
        };
        let rules: Vec<_> = Rule::all_of(&pod).into_iter().map(with_matches).collect();
        let open = open_nodes(&pod, &nodes, &rules, &[&from_value(class).unwrap()]);
        assert_eq!(open.iter().map(|it| &*it.name).collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn a_node_must_be_ready_wanted_and_tolerated() {
        let any = || json!({});
        check(json!({}), any(), "b1 b3 c1");
        check(json!({"tolerations": [{"key": "gpu", "value": "1"}]}), any(), "b1 b2 b3 c1");
        check(json!({"tolerations": [{"key": "gpu", "value": "2"}]}), any(), "b1 b3 c1");
        check(json!({"tolerations": [{"operator": "Exists"}]}), any(), "a1 b1 b2 b3 c1");
        check(json!({"nodeSelector": {"zone": "c"}}), any(), "c1");
        for (operator, expected) in [("In", "b1 c1"), ("NotIn", "b3"), ("Gt", "b3"), ("Lt", "")] {
            let term = json!({"matchExpressions": [{"key": "rack", "operator": operator, "values": ["1"]}]});
            let affinity = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}});
            check(json!({"affinity": affinity}), any(), expected);
        }
        let in_c = json!([{"matchLabelExpressions": [{"key": "zone", "values": ["a", "c"]}]}]);
        check(json!({}), json!({"allowedTopologies": in_c}), "c1");
    }

    #[test]
    fn other_pods_rule_nodes_in_and_out() {
        for (kind, key, app, expected) in [
            ("podAntiAffinity", "host", "q", "b3"),
            ("podAntiAffinity", "zone", "q", ""),
            ("podAntiAffinity", "unset", "q", "b1 b3 c1"),
            ("podAffinity", "host", "q", "b1 c1"),
            ("podAffinity", "zone", "absent", ""),
        ] {
            let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}});
            check(json!({"affinity": {kind: {REQUIRED: [term]}}}), json!({}), expected);
        }
        for (skew, taints, when, expected) in [
            (1, "Ignore", "DoNotSchedule", ""),
            (2, "Ignore", "DoNotSchedule", "b1 b3 c1"),
            (1, "Honor", "DoNotSchedule", "b1 b3 c1"),
            (1, "Ignore", "ScheduleAnyway", "b1 b3 c1"),
        ] {
            let rule = json!({"topologyKey": "zone", "maxSkew": skew, "whenUnsatisfiable": when,
                "nodeTaintsPolicy": taints, "labelSelector": {"matchLabels": {"app": "q"}}});
            check(json!({"topologySpreadConstraints": [rule]}), json!({}), expected);
        }
    }
}
