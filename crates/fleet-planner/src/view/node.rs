//! What is kept of a Node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Taint};

#[derive(Debug, PartialEq)]
pub struct NodeView {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    /// With the one that stands for a cordon.
    pub taints: Vec<Taint>,
    pub ready: bool,
}

/// kubectl, Karpenter and the cluster autoscaler each put one of these on a node before they drain it.
const CORDONS: [&str; 3] = [
    "node.kubernetes.io/unschedulable",
    "karpenter.sh/disrupted",
    "ToBeDeletedByClusterAutoscaler",
];

impl NodeView {
    pub fn is_cordoned(&self) -> bool {
        self.taints.iter().any(|taint| CORDONS.contains(&&*taint.key))
    }

    pub fn of(node: Node) -> Self {
        let spec = node.spec.unwrap_or_default();
        let cordon = (spec.unschedulable == Some(true)).then(|| Taint {
            key: CORDONS[0].into(),
            effect: "NoSchedule".into(),
            ..Taint::default()
        });
        let mut conditions = node.status.into_iter().flat_map(|it| it.conditions).flatten();
        Self {
            name: node.metadata.name.unwrap_or_default(),
            labels: node.metadata.labels.unwrap_or_default(),
            taints: spec.taints.into_iter().flatten().chain(cordon).collect(),
            ready: !conditions.any(|it| it.type_ == "Ready" && it.status != "True"),
        }
    }
}
