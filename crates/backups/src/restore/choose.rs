//! Which snapshot a restore takes.

use fleetwright_api_types::text::some_of;

use crate::{
    reason::Reason,
    report::{Report, Snapshot},
};

/// Why none is taken, and the message.
pub(super) type Refusal = (Reason, String);

/// `report` lists the snapshots that the ID matches, if one `is_named`. Otherwise it has the best of
/// each Fleet, and only those of the restoring Fleet's own name if there are any. With `only_from`,
/// `latest` means no Fleet of another name.
pub(super) fn choose<'a>(
    report: &'a Report,
    is_named: bool,
    only_from: Option<&str>,
) -> Result<&'a Snapshot, Refusal> {
    let refuse = |reason: Reason| Err((reason, reason.advice().into()));
    let all = Vec::from_iter(&report.listed);
    let is_whole = report.total == Some(all.len());
    let has_one_name = all.iter().all(|it| it.host == all[0].host);
    let candidates = match is_named || !has_one_name {
        true => all,
        false => {
            let verified = Vec::from_iter(all.into_iter().filter(|it| it.is_verified));
            let is_last = |it: &&Snapshot| !verified.iter().any(|later| succeeds(later, it));
            verified.iter().copied().filter(is_last).collect()
        }
    };
    match *candidates {
        [only] if !is_named && only_from.is_some_and(|it| only.host.as_deref() != Some(it)) => {
            let message = format!(
                "The repository has only another fleet's snapshots, the newest being {}. Name it in \
                 restore.snapshot to take it, or remove restore to start empty.",
                describe(only)
            );
            Err((Reason::AmbiguousSnapshot, message))
        }
        [only] if is_whole => Ok(only),
        [] if is_whole && is_named => refuse(Reason::SnapshotNotFound),
        [] if is_whole && report.listed.is_empty() => refuse(Reason::NoSnapshot),
        [] if is_whole => refuse(Reason::NoVerifiedSnapshot),
        _ => {
            let (reason, each) =
                (Reason::AmbiguousSnapshot, some_of(candidates.iter().map(|it| describe(it))));
            Err((reason, format!("{} The repository has {each}.", reason.advice())))
        }
    }
}

/// Whether the Fleet of `later` took the place of that of `earlier`: it was restored from it, and
/// the earlier one has taken no backup since. Otherwise both may be in use.
fn succeeds(later: &Snapshot, earlier: &Snapshot) -> bool {
    let from = later.from.as_ref();
    from.is_some_and(|(uid, at)| Some(uid) == earlier.fleet_uid.as_ref() && earlier.time <= *at)
}

fn describe(snapshot: &Snapshot) -> String {
    let Snapshot { id, time, host, is_verified, .. } = snapshot;
    let (host, note) =
        (host.as_deref().unwrap_or("no Fleet"), if *is_verified { "" } else { ", unverified" });
    format!("{id:.8} ({host}, {}{note})", time.strftime("%F %T UTC"))
}
