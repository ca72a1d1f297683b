//! Why a Pod stays in `ContainerCreating`. Its status is the same whether an image is being pulled
//! or a mount fails, and only its Events tell the two apart.

use fleetwright_fleet_state::PodState;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Event;

/// What drivers say of a volume that another node has yet to let go of.
const STILL_ATTACHED: [&str; 8] = [
    "multi-attach",
    "already attached",
    "currently attached",
    "volumeinuse",
    "is already being used",
    "is still being used",
    "volume attachment is being deleted",
    "operation with the given volume id",
];

/// A mount that succeeds has no Event. One that goes on failing has a new one sooner than this.
const FAILURE_HOLDS_FOR: SignedDuration = SignedDuration::from_mins(8);

/// The newest Event that explains anything decides. Of two in one second, the one that spares the
/// disk does. `disks` has every name that the member's disks, claims and volumes go by.
pub fn explain(events: &[Event], disks: &[&str], now: Timestamp) -> PodState {
    let explained =
        events.iter().filter_map(|event| Some((last_seen(event), meaning(event, disks)?)));
    let newest = explained.max_by_key(|(at, phase)| (*at, *phase != PodState::MountFailed));
    let is_recent = |at: Timestamp| at.duration_until(now) < FAILURE_HOLDS_FOR;
    match newest {
        Some((at, PodState::MountFailed)) if !at.is_some_and(is_recent) => PodState::Starting,
        newest => newest.map_or(PodState::Starting, |(_, phase)| phase),
    }
}

fn meaning(event: &Event, disks: &[&str]) -> Option<PodState> {
    let message = event.message.as_deref().unwrap_or_default().to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let reason = event.reason.as_deref()?;
    let failed = ["FailedMount", "FailedAttachVolume", "FailedMapVolume"].contains(&reason);
    let names_a_disk = disks.iter().any(|name| message.contains(&format!("\"{name}\"")));
    Some(match reason {
        // This only sums up, whatever the cause and however slow a sound volume is.
        _ if says(&["unable to attach or mount"]) && says(&["timed out waiting"]) => return None,
        _ if failed && says(&STILL_ATTACHED) => PodState::Detaching,
        _ if failed && says(&["registered csi drivers"]) => PodState::Unknown,
        _ if failed && names_a_disk => PodState::MountFailed,
        _ if failed && says(&["configmap", "secret"]) => PodState::WaitingOnConfig,
        _ if failed => PodState::Unknown,
        "Pulling" | "Pulled" => PodState::Pulling,
        "FailedCreatePodSandBox" | "NetworkNotReady" => PodState::Unknown,
        "SuccessfulAttachVolume" | "VolumePermissionChangeInProgress" | "Created" | "Started" => {
            PodState::Starting
        }
        _ => return None,
    })
}

fn last_seen(event: &Event) -> Option<Timestamp> {
    let repeated = event.series.as_ref().and_then(|series| series.last_observed_time.as_ref());
    let precise = repeated.or(event.event_time.as_ref()).map(|time| time.0);
    let coarse = event.last_timestamp.as_ref().or(event.metadata.creation_timestamp.as_ref());
    precise.max(coarse.map(|time| time.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_failure_of_its_own_volume_speaks_against_a_disk() {
        let corrupt = (
            "FailedMount",
            r#"MountVolume.MountDevice failed for volume "pv-1" : fsck found errors"#,
        );
        let attached = (
            "FailedAttachVolume",
            r#"Multi-Attach error for volume "pv-1" Volume is exclusively attached"#,
        );
        let summary = (
            "FailedMount",
            "Unable to attach or mount volumes: unmounted volumes=[data]: timed out waiting for the condition",
        );
        let secret = (
            "FailedMount",
            r#"MountVolume.SetUp failed for volume "tls" : secret "tls" not found"#,
        );
        let theirs =
            ("FailedMount", r#"MountVolume.SetUp failed for volume "pv-12" : access denied"#);
        let driver = (
            "FailedMount",
            r#"MountDevice failed for volume "pv-1" : driver name x not found in the list of registered CSI drivers"#,
        );
        for (in_order, expected) in [
            (vec![], PodState::Starting),
            (vec![("Scheduled", ""), corrupt, summary], PodState::MountFailed),
            (vec![corrupt, ("Pulling", "")], PodState::Pulling),
            (vec![attached, summary], PodState::Detaching),
            (vec![attached, ("SuccessfulAttachVolume", "")], PodState::Starting),
            (vec![attached, ("SuccessfulAttachVolume", ""), corrupt], PodState::MountFailed),
            (
                vec![("FailedMount", r#"volume "pv-1" : rbd image a/b is still being used"#)],
                PodState::Detaching,
            ),
            (vec![summary], PodState::Starting),
            (vec![secret], PodState::WaitingOnConfig),
            (vec![theirs], PodState::Unknown),
            (vec![driver], PodState::Unknown),
            (vec![corrupt, ("FailedCreatePodSandBox", "")], PodState::Unknown),
        ] {
            let event = |((reason, message), second): (&(&str, &str), i64)| {
                let at = Timestamp::from_second(second).unwrap();
                let event = json!({"metadata": {}, "reason": reason, "message": message, "lastTimestamp": at});
                serde_json::from_value(event).unwrap()
            };
            let events: Vec<_> = in_order.iter().zip(0..).map(event).collect();
            let at = |second| explain(&events, &["pv-1"], Timestamp::from_second(second).unwrap());
            assert_eq!(at(60), expected, "{in_order:?}");
            assert_ne!(at(600), PodState::MountFailed, "{in_order:?}");
        }
    }
}
