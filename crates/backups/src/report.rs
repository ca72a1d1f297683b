//! What the steps of a Pod have written into their termination messages.
//!
//! A hook can write there too, and a repository can hold anything. So only known words are taken,
//! each with values of a fixed form, and only from the step that is to say them.

use fleetwright_api_types::{is_snapshot_id, text::is_plain_name};
use jiff::Timestamp;

use crate::{reason::Reason, render::Step};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Report {
    pub(crate) failure: Option<Reason>,
    /// The ID and size of the snapshot, before it is verified.
    pub(crate) uploaded: Option<(String, Option<u64>)>,
    pub(crate) verified: Option<Snapshot>,
    /// How long `listed` would be, had the message not been cut short.
    pub(crate) total: Option<usize>,
    pub(crate) listed: Vec<Snapshot>,
    pub(crate) empty_disks: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub(crate) id: String,
    pub(crate) time: Timestamp,
    pub(crate) size: Option<u64>,
    pub(crate) image: Option<String>,
    pub(crate) is_verified: bool,
    /// The namespace and name of the Fleet that took it.
    pub(crate) host: Option<String>,
    pub(crate) fleet_uid: Option<String>,
    /// The UID of the Fleet from whose snapshot that one was restored, and when.
    pub(crate) from: Option<(String, Timestamp)>,
}

impl Report {
    pub(crate) fn read(&mut self, step: Step, message: &str) {
        let mut image = None;
        // A line with no end was cut short.
        for line in message.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            match (step, &*Vec::from_iter(line.split_whitespace())) {
                (_, ["failed", reason]) => self.failure = Reason::named(reason),
                (Step::Upload, ["uploaded", id, size]) if is_snapshot_id(id) => {
                    self.uploaded = Some((format!("{id:.8}"), size.parse().ok()));
                }
                (Step::Prune, ["verified", id, time, size]) => self.verified = own(id, time, size),
                (Step::Prune | Step::Find, ["total", count]) => self.total = count.parse().ok(),
                (Step::Prune, ["image", name]) => image = word(name),
                (Step::Prune, ["kept", id, time, size]) => {
                    let kept = own(id, time, size);
                    self.listed.extend(kept.map(|it| Snapshot { image: image.clone(), ..it }));
                }
                (Step::Find, ["found", id, time, state, uid, from, host]) => {
                    let from = from.split_once('@');
                    self.listed.extend(snapshot(id, time).map(|it| Snapshot {
                        is_verified: *state == "verified",
                        host: word(host),
                        fleet_uid: word(uid),
                        from: from.and_then(|(uid, at)| Some((word(uid)?, at.parse().ok()?))),
                        ..it
                    }));
                }
                (Step::Check, ["empty", disk]) if is_plain_name(disk) => {
                    self.empty_disks.push(disk.to_string());
                }
                _ => {}
            }
        }
    }
}

/// Status holds whole seconds.
fn snapshot(id: &str, time: &str) -> Option<Snapshot> {
    let time = Timestamp::from_second(time.parse::<Timestamp>().ok()?.as_second()).ok()?;
    is_snapshot_id(id).then(|| Snapshot { id: id.into(), time, ..Snapshot::default() })
}

fn own(id: &str, time: &str, size: &str) -> Option<Snapshot> {
    let size = size.parse().ok();
    Some(Snapshot { size, is_verified: true, ..snapshot(&format!("{id:.8}"), time)? })
}

fn word(text: &str) -> Option<String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._/:@".contains(c));
    (is_plain && text != "-" && text.len() <= 512).then(|| text.into())
}
