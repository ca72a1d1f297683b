//! A plan in a few words, for tests to compare and for stories to tell.

use fleetwright_fleet_planner::MemberPlan;
use fleetwright_fleet_state::{Next, Step, UpdateStrategy, Wait};
use jiff::Timestamp;

use crate::{NOW, ordinal_of};

/// The step, or else all that is waited for. A wait that a member's note explains is left out.
pub fn describe(plan: &MemberPlan) -> String {
    let own = match &plan.next {
        Next::Step(step) => return describe_step(step),
        Next::Wait(Wait::Down(_)) if !plan.notes.is_empty() => None,
        Next::Wait(wait) if plan.notes.values().any(|note| note.wait == *wait) => None,
        Next::Wait(wait) => Some(describe_wait(wait)),
        Next::Rest => None,
    };
    let notes = plan.notes.values().map(|note| {
        format!("{}{}", if note.blocked { "blocked, " } else { "" }, describe_wait(&note.wait))
    });
    let mut all: Vec<_> = plan.failure.iter().map(describe_wait).chain(own).chain(notes).collect();
    all.dedup();
    if all.is_empty() { "rest".into() } else { all.join("; ") }
}

/// One step. A number is an ordinal.
pub fn describe_step(step: &Step) -> String {
    let stop =
        |pod, evict| format!("{} {}", if evict { "evict" } else { "delete" }, ordinal_of(pod));
    match step {
        Step::ApplyWorkload => "apply".into(),
        Step::SetUpdateStrategy(it) => pace(*it),
        Step::Suspend(paused) => if *paused { "suspend" } else { "unsuspend" }.into(),
        Step::Scale(replicas) => format!("scale to {replicas}"),
        Step::Restart { pod, evict, then: None } => stop(pod, *evict),
        Step::Restart { pod, evict, then: Some(it) } => {
            format!("{}, {}", stop(pod, *evict), pace(*it))
        }
        Step::RestartToResize(pod) => format!("{} to resize", stop(pod, true)),
        Step::Reschedule(pod) => format!("reschedule {}", ordinal_of(pod)),
        Step::ForceDelete(pod) => format!("force-delete {}", ordinal_of(pod)),
        Step::MarkClaim { claim, .. } => format!("mark {}", claim.object.name),
        Step::UnmarkClaim(claim) => format!("unmark {}", claim.name),
        Step::RefuseRequest(_, why) => format!("refuse, {}", describe_wait(why)),
        Step::RemovePod { pod, evict } => format!("{} for its disk", stop(pod, *evict)),
        Step::DeleteClaim(claim) => format!("delete {}", claim.name),
        Step::BeginRollout(rollout) => format!("begin rollout, down {:?}", rollout.already_down),
        Step::EndRollout => "end rollout".into(),
        Step::BeginReplacement(it) => format!("replace {} ({})", it.ordinal, it.cause.word()),
        Step::CommitReplacement(it) => format!("commit {}", it.ordinal),
        Step::EndReplacement(it) if it.committed => format!("finish {}", it.ordinal),
        Step::EndReplacement(it) => format!("call off {}", it.ordinal),
    }
}

/// One wait, with times counted from [`NOW`].
pub fn describe_wait(wait: &Wait) -> String {
    match wait {
        Wait::Down(down) => format!("wait for {down:?}"),
        Wait::Unhealed(member, obstacle) => format!("{member} is kept: {obstacle:?}"),
        Wait::ReplaceAt(member, at) => format!("replace {member} {}", when(*at)),
        Wait::ForceDeleteAt(member, at) => format!("force-delete {member} {}", when(*at)),
        Wait::RescheduleAt(member, at) => format!("reschedule {member} {}", when(*at)),
        Wait::WouldReplace(member, at) => format!("would replace {member} {}", when(*at)),
        Wait::WouldForceDelete(member, at) => format!("would force-delete {member} {}", when(*at)),
        Wait::MinReady(member, at) => format!("{member} is steady {}", when(*at)),
        Wait::Window(at) => format!("window {}", when(*at)),
        Wait::DiskAtRisk(member, _) => format!("{member} runs on a disk at risk"),
        Wait::RolloutFailed(member, crashes) => {
            let member = member.map_or("one".into(), |it| it.to_string());
            format!("failed, {member} {}", if *crashes { "crashes" } else { "is late" })
        }
        other => format!("{other:?}"),
    }
}

fn pace(pace: UpdateStrategy) -> String {
    match pace {
        UpdateStrategy::HOLD => "hold".into(),
        UpdateStrategy::Partition(at) => format!("partition {at}"),
        UpdateStrategy::OnDelete => "OnDelete".into(),
    }
}

fn when(time: Timestamp) -> String {
    if time <= NOW { "now".into() } else { format!("in {:#}", time.duration_since(NOW)) }
}
