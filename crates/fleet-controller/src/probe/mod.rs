//! Asks what no watch reports. An answer holds for a few seconds, and never outlives a reconcile.

mod address;
mod admission;
mod diagnosis;
mod gate;
mod http;
mod limits;
mod load;

use std::{collections::BTreeMap, time::Duration};

use fleetwright_fleet_planner::{Answers, FleetPlan, view::Observed};
use fleetwright_fleet_state::Probe;
use fleetwright_ownership::Error;
use tokio::time::Instant;

use crate::context::Context;

/// How long an answer holds.
const FRESH: Duration = Duration::from_secs(10);

/// Runs the probes of one reconcile, and keeps their answers while they are fresh.
#[derive(Debug, Default)]
pub(crate) struct Prober {
    pub(crate) answers: Answers,
    asked_at: BTreeMap<Probe, Instant>,
}

impl Prober {
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub(crate) async fn ask(
        &mut self,
        probe: Probe,
        context: &Context,
        observed: &Observed,
        plan: &FleetPlan,
    ) -> Result<(), Error> {
        let Ok(spec) = &observed.fleet.spec else { return Ok(()) };
        match probe {
            Probe::Gate => {
                let Some(gate) = &spec.gate else { return Ok(()) };
                self.answers.gate =
                    gate::ask_all(gate, observed.members().cloned().collect()).await;
            }
            Probe::Load => {
                let Some(endpoint) = spec.capacity.as_ref().and_then(|it| it.load.as_ref()) else {
                    return Ok(());
                };
                self.answers.loads = Some(load::ask_all(endpoint, observed).await);
            }
            Probe::Address => self.answers.addresses = address::ask_all(spec, observed).await,
            Probe::Diagnosis => {
                let members = plan.snapshot.iter().flat_map(|fleet| &fleet.members);
                let asks = |ordinal| {
                    let note = plan.members.as_ref().and_then(|plan| plan.notes.get(&ordinal));
                    note.is_some_and(|note| note.wait.probe() == Some(probe))
                };
                let next_to_add = members.clone().find(|it| it.lacks_new_disk && it.is_ready());
                for member in members.filter(|member| asks(member.ordinal)).chain(next_to_add) {
                    let Some(pod) = &member.pod else { continue };
                    let found = diagnosis::make(context, observed, member, pod).await?;
                    self.answers.diagnoses.insert(pod.object.uid.clone(), found);
                }
            }
            Probe::Admission => {
                let answer = admission::ask(&context.client, observed).await?;
                self.answers.admission = Some((observed.fleet.generation, answer));
            }
        }
        self.asked_at.insert(probe, Instant::now());
        Ok(())
    }

    pub(crate) fn forget_stale(&mut self, now: Instant) {
        let stale = self.asked_at.extract_if(.., |_, at| now - *at > FRESH);
        stale.for_each(|(probe, _)| self.answers.forget(probe));
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_fleet_state::AddressAnswer;

    use super::*;
    use crate::testing::{self, Server};

    #[tokio::test]
    async fn an_answer_is_forgotten_after_ten_seconds() {
        let (context, mut prober) = (Server::default().context(), Prober::default());
        let observed = testing::cache_fleet(&context, testing::fleet());
        let before = Instant::now();
        prober.ask(Probe::Address, &context, &observed, &FleetPlan::default()).await.unwrap();
        prober.answers.addresses.insert("uid".into(), AddressAnswer::Silent);

        for (now, kept) in [(before + FRESH, 1), (Instant::now() + 2 * FRESH, 0)] {
            prober.forget_stale(now);
            assert_eq!(prober.answers.addresses.len(), kept);
        }
    }
}
