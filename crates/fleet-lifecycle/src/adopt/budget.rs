//! Disruption budgets. The API server refuses to evict a Pod that two of them cover.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use serde_json::{Value, json};

use super::{
    Found, TakeOver, Write,
    found::{labels, name, selects},
};

impl TakeOver<'_> {
    pub(super) fn budget_refusals(&self) -> Vec<String> {
        let namesake = self.found.budgets.iter().filter(|budget| name(budget) == self.name());
        // One with the workload's own selector, or with ours, is meant for the members alone.
        let own = [self.found.spec()["selector"].clone(), json!(self.renderer.member_selector())];
        let wider = |it: &&Value| !own.contains(&it["spec"]["selector"]);
        let shared = namesake.chain(self.found.surplus_budgets()).filter(wider);
        let owned = self.found.surplus_budgets();
        let owned = owned.filter_map(|budget| self.live_controller("PodDisruptionBudget", budget));
        owned.chain(shared.filter_map(|budget| self.shared_budget(budget))).collect()
    }

    fn shared_budget(&self, budget: &Value) -> Option<String> {
        let selector = &budget["spec"]["selector"];
        let others = match self.found.stranger(selector) {
            Some(pod) => format!("Pod {pod}, which is no member"),
            None if *selector == json!({}) => "every Pod in the namespace".into(),
            None => return None,
        };
        let next = match name(budget) == self.name() {
            true => "The Fleet needs its name, so give those Pods a budget of another",
            false => "A member under two budgets cannot be evicted, so narrow it to the other Pods",
        };
        Some(format!("PodDisruptionBudget {} covers {others}. {next}.", name(budget)))
    }

    pub(super) fn budget_deletions(&self) -> impl Iterator<Item = Write> {
        self.found.surplus_budgets().map(|live| Write::Delete {
            target: self.target::<PodDisruptionBudget>(live),
            live: live.clone(),
        })
    }
}

impl Found {
    /// The budgets over members that do not have the workload's name.
    pub(super) fn surplus_budgets(&self) -> impl Iterator<Item = &Value> {
        self.budgets.iter().filter(|budget| {
            let mut members = self.members().map(labels).chain([self.template_labels()]);
            name(budget) != self.name()
                && members.any(|it| selects(&budget["spec"]["selector"], it))
        })
    }
}
