//! Gives the planner of `spec.capacity` its facts.

use fleetwright_api_types::{Capacity, CapacityMode, Layout};
use fleetwright_capacity::{self as capacity, Hold, Load, Recommendation};
use fleetwright_fleet_state::{Probe, Wait};

use crate::{Facts, view::PodView};

/// What a scale-in waits for.
pub(crate) fn room(facts: &Facts) -> Result<(), Wait> {
    let Some(spec) = spec(facts) else { return Ok(()) };
    let loads = loads(facts, spec).ok_or(Wait::Asking(Probe::Load))?;
    own(facts, spec, &loads).room().map_err(Wait::NoRoom)
}

/// Nothing without `spec.capacity`. An error if the members have yet to be asked.
pub(crate) fn recommend(facts: &Facts, is_at_rest: bool) -> Result<Option<Recommendation>, Probe> {
    let Some(spec) = spec(facts) else { return Ok(None) };
    let loads = match loads(facts, spec) {
        Some(loads) => loads,
        None if spec.mode() == CapacityMode::Guard => slots(facts, |_| Load::Unknown),
        None => return Err(Probe::Load),
    };
    let hold = match &facts.surroundings.autoscaler {
        Some(Some(name)) => Some(Hold::Autoscaler(name.clone())),
        Some(None) if is_at_rest => None,
        _ => Some(Hold::Busy),
    };
    Ok(Some(own(facts, spec, &loads).recommend(hold)))
}

fn spec<'a>(facts: &Facts<'a>) -> Option<&'a Capacity> {
    facts.observed.fleet.spec.as_ref().ok()?.capacity.as_deref()
}

fn own<'a>(facts: &'a Facts, spec: &'a Capacity, loads: &'a [Load]) -> capacity::Facts<'a> {
    let fleet = &facts.observed.fleet;
    let (last_leaves, stored) =
        (fleet.layout() == Layout::Ordered, fleet.status.capacity.as_deref());
    capacity::Facts { spec, loads, last_leaves, stored, clock: facts.clock }
}

fn loads(facts: &Facts, spec: &Capacity) -> Option<Vec<Load>> {
    let Facts { observed, surroundings, answers, clock, .. } = facts;
    if spec.load.is_some() {
        let answers = answers.loads.as_ref()?;
        return Some(slots(facts, |it| {
            Load::reported(answers.get(&it.pod.object.uid).copied().flatten())
        }));
    }
    let of_hook = |it: &PodView| {
        let reading = surroundings.readings.of(it.ordinal(&observed.fleet.key.name)?)?;
        reading.load(it.pod.since, clock.now())
    };
    Some(slots(facts, |it| Load::reported(of_hook(it))))
}

/// One for each of the workload's replicas, by ordinal where there is one.
fn slots(facts: &Facts, load_of: impl Fn(&PodView) -> Load) -> Vec<Load> {
    let observed = facts.observed;
    let mut slots = vec![Load::Down; usize::try_from(observed.replicas()).unwrap_or(0)];
    for (index, member) in observed.members().filter(|it| it.is_ready()).enumerate() {
        let ordinal = member.ordinal(&observed.fleet.key.name).and_then(|it| it.try_into().ok());
        if let Some(slot) = slots.get_mut(ordinal.unwrap_or(index)) {
            *slot = load_of(member);
        }
    }
    slots
}
