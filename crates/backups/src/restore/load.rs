//! Takes the claims of a restore from nothing to loaded.

use fleetwright_api_types::{Repository, RestoreState};
use fleetwright_fleet_state::Ordinal;
use fleetwright_ownership::{Manifest, ObjectKey};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use super::{Disk, Disks, Mark, Progress, jobs};
use crate::{Facts, Job, Write, reason::Reason, render::digest};

/// A member's claims, each with the name of its disk.
type Member<'a> = (Ordinal, Vec<(&'a str, &'a Disk)>);

impl<'a> Progress<'a> {
    /// Returns what it is doing.
    pub(super) fn load(&mut self, disks: &'a Disks, source: (Repository, &str)) -> String {
        let (backups, id) = (self.facts.backups, source.1);
        let members = self.members(disks);
        if !self.writes.is_empty() {
            // A Pod names its claim by name, and would take the new one for the old.
            if self.facts.runs.is_restoring() {
                self.writes = jobs::clear_away(self.facts);
            }
            return format!("Making the claims for snapshot {id:.8}.");
        }
        if disks.all.iter().any(|it| needs_check(self.facts, it)) {
            self.place(&members);
            return format!("Placing the disks for snapshot {id:.8}.");
        }
        let loaded = Mark::Loaded(backups.uid.into(), digest(&json!([id, backups.membership()])));
        let lacks =
            |(_, own): &&Member| own.iter().any(|(_, it)| it.mark.as_ref() != Some(&loaded));
        let (left, done): (Vec<_>, Vec<_>) = members.iter().partition(lacks);
        // A disk that is loaded again must not pass for loaded in between.
        let is_outdated =
            |it: &&Disk| matches!(&it.mark, Some(mark @ Mark::Loaded(..)) if *mark != loaded);
        let outdated = Vec::from_iter(disks.all.iter().filter(is_outdated));
        outdated.iter().for_each(|disk| self.mark(disk, &Mark::Empty(backups.uid.into())));
        let job = |member: &&Member| backups.load_job(source, member.0, &uids(member));
        let [wanted, ended] = [&left, &done].map(|it| Vec::from_iter(it.iter().map(job)));
        if outdated.is_empty() {
            for (member, job) in left.iter().zip(self.run(&wanted, &ended)) {
                if job.is_some_and(|it| it.has_succeeded) {
                    member.1.iter().for_each(|(_, disk)| self.mark(disk, &loaded));
                }
            }
        }
        if left.is_empty() {
            self.advance(RestoreState::Restored);
        }
        let (all, done) = (members.len(), done.len());
        format!("Loading snapshot {id:.8}: {done} of {all} members are loaded.")
    }

    /// Asks for the claims that are missing.
    fn members(&mut self, disks: &'a Disks) -> Vec<Member<'a>> {
        let backups = self.facts.backups;
        let mut members = Vec::new();
        for ordinal in 0..backups.fleet.spec.replicas {
            let mut own = Vec::new();
            for disk in backups.fleet.spec.disks.iter().map(|it| &*it.name) {
                let name = backups.claim_name(disk, ordinal);
                match disks.all.iter().find(|it| it.claim == name) {
                    Some(claim) => own.push((disk, claim)),
                    None => {
                        let claim = backups.claim(disk, &Mark::New.text());
                        let key = ObjectKey::of::<PersistentVolumeClaim>(backups.namespace, &name);
                        self.writes.push(Write::Create(key, claim));
                    }
                }
            }
            members.push((ordinal, own));
        }
        members
    }

    /// Every member holds its place until the last disk has one.
    fn place(&mut self, members: &[Member]) {
        let Self { facts, .. } = *self;
        let job = |member: &Member| facts.backups.place_job(member.0, &uids(member));
        let wanted = Vec::from_iter(members.iter().map(job));
        for ((_, own), job) in members.iter().zip(self.run(&wanted, &[])) {
            let stopped = job.filter(|it| it.has_succeeded);
            self.writes.extend(stopped.and_then(|it| jobs::retry(facts, it, self.status.since.0)));
            let pod = job.and_then(|it| facts.runs.pod_of(it)).filter(|it| it.has_checked);
            for (name, disk) in own.iter().filter(|(_, it)| needs_check(facts, it)) {
                match pod.map(|it| it.report.empty_disks.iter().any(|it| it == name)) {
                    Some(true) => self.mark(disk, &Mark::Empty(facts.backups.uid.into())),
                    Some(false) => {
                        let reason = Reason::DiskNotEmpty;
                        self.note((reason, format!("{}: {}", disk.claim, reason.advice())));
                    }
                    None => {}
                }
            }
        }
    }

    /// Keeps the `wanted` Jobs going, notes the first trouble, and returns those that exist.
    fn run(&mut self, wanted: &[Manifest], done: &[Manifest]) -> Vec<Option<&'a Job>> {
        let facts = self.facts;
        self.writes.extend(jobs::converge(facts, wanted, done));
        let found = Vec::from_iter(wanted.iter().map(|it| jobs::find(facts, it)));
        let mut first = None;
        for job in found.iter().flatten() {
            let trouble = jobs::trouble(facts, job);
            self.writes.extend(
                trouble.as_ref().and_then(|_| jobs::retry(facts, job, self.status.since.0)),
            );
            first = first.or(trouble);
        }
        // A failure stands while the same Job is tried again. An obstacle that has gone does not.
        let said = self.status.message.as_deref().unwrap_or_default();
        let reason = self.status.reason.as_deref().and_then(Reason::named);
        let stands = reason.is_some_and(Reason::ends_a_pod)
            && wanted.iter().any(|it| said.contains(&it.target().name));
        match first {
            Some(trouble) => self.note(trouble),
            None if stands => {}
            None => self.advance(RestoreState::Loading),
        }
        found
    }

    fn mark(&mut self, disk: &Disk, mark: &Mark) {
        self.writes.push(disk.marked(self.facts, Some(mark)));
    }
}

fn needs_check(facts: Facts, disk: &Disk) -> bool {
    disk.mark.as_ref().is_some_and(|it| it.needs_check(facts.backups.uid))
}

fn uids<'a>((_, own): &Member<'a>) -> Vec<&'a str> {
    own.iter().map(|(_, disk)| &*disk.uid).collect()
}
