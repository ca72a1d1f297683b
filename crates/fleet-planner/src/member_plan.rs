//! Puts healing, hooks and the lifecycle in order, for a fleet that runs as a StatefulSet.

use std::collections::BTreeMap;

use fleetwright_api_types::{Hook, Role};
use fleetwright_fleet_lifecycle::Progress;
use fleetwright_fleet_state::{
    Clock, Member, MemberMemory, Memory, Next, Ordinal, Snapshot, Step, Wait,
};
use fleetwright_healing::{Note, Remedy};

/// What to do about a fleet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberPlan {
    /// The one step to take, or what rolling and scaling wait for.
    pub next: Next,
    /// Why the rollout or a hook has failed, if one has.
    pub failure: Option<Wait>,
    /// What healing or a drain waits for, by member.
    pub notes: BTreeMap<Ordinal, Note>,
    /// Whether somebody else may evict a member, where the budget alone cannot tell.
    pub eviction: Option<Result<(), Wait>>,
    /// What to store for the next plan. It includes a step that changes only the memory.
    pub memory: Memory,
}

impl MemberPlan {
    /// The plan of a Deployment, which has no healing and nothing to remember.
    pub(crate) fn without_healing(Progress { next, failure, .. }: Progress) -> Self {
        Self { next, failure, notes: BTreeMap::new(), eviction: None, memory: Memory::default() }
    }

    /// Keeps a step that cannot be taken now out of the memory. Stored with the status, it would
    /// count as taken, without a place under the replacement limit and without its Event.
    pub(crate) fn withhold_step(&mut self, before: &Memory) {
        if matches!(&self.next, Next::Step(step) if step.is_memory()) {
            let Memory { members, gate_closed_since, .. } = std::mem::take(&mut self.memory);
            self.memory = Memory { members, gate_closed_since, ..before.clone() };
        }
    }

    /// What rolling, scaling and each member's healing wait for.
    pub fn waits(&self) -> impl Iterator<Item = &Wait> {
        let own = if let Next::Wait(wait) = &self.next { Some(wait) } else { None };
        own.into_iter().chain(self.notes.values().map(|note| &note.wait))
    }

    /// Whether the next step is healing's, or healing waits only for an answer.
    pub(crate) fn heals(&self) -> bool {
        self.notes.values().any(|note| note.wait.probe().is_some())
            || matches!(&self.next, Next::Step(step) if step.heals())
    }
}

/// Healing goes before hooks, those before rolling and scaling, and a force delete before all.
pub fn plan_members(fleet: &Snapshot, clock: &Clock) -> MemberPlan {
    let progress = fleetwright_fleet_lifecycle::plan(fleet, clock);
    let mut steps = Vec::new();
    let mut notes = BTreeMap::new();
    let mut memory = fleet.memory.clone();
    let remedies = fleetwright_healing::judge_all(fleet, clock);
    for (member, remedy) in fleet.members.iter().chain(&fleet.leaving).zip(remedies) {
        let past = memory.members.entry(member.ordinal).or_default();
        match remedy {
            Remedy::Fine => past.replace_at = None,
            Remedy::Act(step) => steps.push(step),
            Remedy::Wait(note) => {
                past.replace_at = note.replace_at;
                notes.insert(member.ordinal, note);
            }
        }
    }
    let steps = fleetwright_hooks::first_record(fleet).into_iter().chain(steps);
    let healing = steps.min_by_key(|step| !matches!(step, Step::ForceDelete(_)));
    let drain = fleetwright_hooks::drain(fleet, progress.gate_closed_since.is_some(), clock);
    if let Some((ordinal, wait)) = drain.as_ref().and_then(|it| it.held.zip(it.wait.clone())) {
        notes.entry(ordinal).or_insert(Note { wait, blocked: false, replace_at: None });
    }
    let next = match healing.or_else(|| fleetwright_healing::tidy(fleet)) {
        Some(step) => Next::Step(step),
        None => with_hooks(progress.next, &notes, fleet, clock),
    };
    if let Next::Step(step) = &next {
        step.record(&mut memory);
    }
    let drain_since = drain.as_ref().and_then(|it| it.gate_closed_since);
    memory.gate_closed_since = progress.gate_closed_since.or(drain_since);
    remember(&mut memory, fleet, clock);
    let failure = match &next {
        Next::Wait(failed @ Wait::HookFailed(..)) => Some(failed.clone()),
        _ => progress.failure,
    };
    let eviction = drain.map(|it| it.wait.map_or(Ok(()), Err));
    MemberPlan { next, failure, notes, eviction, memory }
}

fn with_hooks(
    lifecycle: Next,
    notes: &BTreeMap<Ordinal, Note>,
    fleet: &Snapshot,
    clock: &Clock,
) -> Next {
    let own = if let Next::Wait(wait) = &lifecycle { Some(wait) } else { None };
    let waits: Vec<_> = own.into_iter().chain(notes.values().map(|note| &note.wait)).collect();
    match (fleetwright_hooks::plan(fleet, &waits, clock), lifecycle) {
        (step @ Next::Step(_), _) | (_, step @ (Next::Step(_) | Next::Wait(Wait::Asking(_)))) => {
            step
        }
        (hooks, lifecycle) => hooks.or_else(|| lifecycle).or_else(|| {
            fleetwright_hooks::await_roles(fleet).map_or_else(Next::Wait, |()| Next::Rest)
        }),
    }
}

/// Notes what later plans cannot read from Pods and claims.
fn remember(memory: &mut Memory, fleet: &Snapshot, clock: &Clock) {
    memory.members.retain(|ordinal, _| *ordinal < fleet.replicas());
    if let Some(run) = memory.hook.as_mut().filter(|run| run.hook == Hook::Promote) {
        let report = fleet.member(run.ordinal).and_then(|member| member.report);
        run.was_joining |= report.is_some_and(|report| report.role == Role::Joining);
    }
    for member in &fleet.members {
        let on_old_disks = memory.replacement(member.ordinal).is_some();
        let past = memory.members.entry(member.ordinal).or_default();
        past.delay = fleetwright_healing::delay_of(member, fleet, clock);
        remember_member(past, member, on_old_disks, clock);
        if let Some(rollout) = memory.rollout.as_mut().filter(|_| member.is_ready()) {
            rollout.already_down.retain(|ordinal| *ordinal != member.ordinal);
        }
    }
}

fn remember_member(past: &mut MemberMemory, member: &Member, on_old_disks: bool, clock: &Clock) {
    past.missing_since = member.pod.is_none().then(|| past.missing_since.unwrap_or(clock.stamp()));
    if member.is_ready() && !on_old_disks {
        past.last_ready_on = Some(member.claim_uids());
    }
}
