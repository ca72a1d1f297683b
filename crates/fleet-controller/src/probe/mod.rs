//! Asks what no watch reports. An answer holds for a few seconds, and never outlives a turn.

mod address;
mod admission;
mod diagnosis;
mod gate;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

pub(crate) use diagnosis::Diagnosis;
use fleetwright_fleet_state::{AddressAnswer, Admission, GateAnswer, Probe};
use fleetwright_ownership::Error;
use tokio::time::Instant;

use crate::{Context, decide::Agenda, observe::Observed};

/// How long a member has to answer.
const PATIENCE: Duration = Duration::from_secs(3);
const CONCURRENT_ASKS: usize = 16;
/// How long an answer holds.
const FRESH: Duration = Duration::from_secs(10);

/// The answers so far. Those of members are by Pod UID.
#[derive(Debug, Default)]
pub(crate) struct Answers {
    pub(crate) gate: HashMap<String, GateAnswer>,
    pub(crate) addresses: HashMap<String, AddressAnswer>,
    pub(crate) diagnoses: HashMap<String, Diagnosis>,
    /// With the generation of the Fleet that it is about.
    pub(crate) admission: Option<(i64, Admission)>,
    asked_at: BTreeMap<Probe, Instant>,
}

impl Answers {
    pub(crate) async fn ask(
        &mut self,
        probe: Probe,
        context: &Context,
        observed: &Observed,
        agenda: &Agenda,
    ) -> Result<(), Error> {
        let Ok(spec) = &observed.fleet.spec else { return Ok(()) };
        match probe {
            Probe::Gate => {
                let Some(gate) = &spec.gate else { return Ok(()) };
                self.gate = gate::ask_all(gate, observed.members().cloned().collect()).await;
            }
            Probe::Address => self.addresses = address::ask_all(spec, observed).await,
            Probe::Diagnosis => {
                let members = agenda.snapshot.iter().flat_map(|fleet| &fleet.members);
                let asks = |ordinal| {
                    let note = agenda.plan.as_ref().and_then(|plan| plan.notes.get(&ordinal));
                    note.is_some_and(|note| note.wait.probe() == Some(probe))
                };
                for member in members.filter(|member| asks(member.ordinal)) {
                    let Some(pod) = &member.pod else { continue };
                    let found = diagnosis::make(context, &observed.fleet, member, pod).await?;
                    self.diagnoses.insert(pod.object.uid.clone(), found);
                }
            }
            Probe::Admission => {
                let answer = admission::ask(&context.writer, observed).await?;
                self.admission = Some((observed.fleet.generation, answer));
            }
        }
        self.asked_at.insert(probe, Instant::now());
        Ok(())
    }

    pub(crate) fn forget_stale(&mut self) {
        let stale = self.asked_at.extract_if(.., |_, at| at.elapsed() > FRESH);
        for (probe, _) in stale {
            match probe {
                Probe::Gate => self.gate.clear(),
                Probe::Address => self.addresses.clear(),
                Probe::Diagnosis => self.diagnoses.clear(),
                Probe::Admission => self.admission = None,
            }
        }
    }
}
