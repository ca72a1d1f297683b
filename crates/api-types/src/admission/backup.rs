//! What the API server refuses in a Fleet's `backup` and `restore`.

use super::{
    fleet::{OBJECT_NAME, PERSISTENT, delay, size, time_zone},
    schema::Node,
};

const SCHEDULE: &str = r" *(@[a-z]+( [0-9a-z.]+)?|[-0-9A-Za-z*?/,]+( +[-0-9A-Za-z*?/,]+){4}) *";
const NO_DISKS: &str = "a Bucket fleet has no disks; remove it";

pub(super) fn rules(spec: &mut Node) {
    let has_hook =
        |name| format!("has(self.hooks) && has(self.hooks.{name}) && self.hooks.{name} != ''");
    let [dump, load, verify] = ["dump", "load", "verify"].map(has_hook);
    let is_set = |name| format!("has(self.restore.{name}) && self.restore.{name} != ''");
    let [repository, secret] = ["repository", "credentialsSecret"].map(is_set);
    spec.forbid_unless("backup", PERSISTENT, NO_DISKS)
        .forbid_unless("restore", PERSISTENT, NO_DISKS)
        .forbid_unless(
            "backup",
            &format!("({dump} && {load} && {verify})"),
            "add hooks.dump, hooks.load and hooks.verify; a backup counts only once it is verified",
        )
        .forbid_unless("restore", &format!("({load})"), "add hooks.load, which fills a disk")
        .rule_on(
            "restore",
            &format!("!has(self.restore) || has(self.backup) || ({repository} && {secret})"),
            "set repository and credentialsSecret",
        );
    backup(&mut spec.at("backup"));
    let restore = &mut spec.at("restore");
    store(restore);
    restore.at("snapshot").matches(
        64,
        "(latest|[0-9a-f]{8,64})?",
        "write latest, or a snapshot's ID",
    );
}

fn backup(backup: &mut Node) {
    store(backup);
    backup.rule_on("repository", "self.repository != ''", "write it as restic spells it").rule_on(
        "credentialsSecret",
        "self.credentialsSecret != ''",
        "write the name of a Secret",
    );
    let fix = "write five fields such as \"0 2 * * *\", in quotes; a time zone goes in timeZone";
    backup.at("schedule").matches(128, SCHEDULE, fix);
    time_zone(&mut backup.at("timeZone"));
    delay(&mut backup.at("maxAge"));
    delay(&mut backup.at("timeout"));
    for period in ["last", "daily", "weekly", "monthly"] {
        backup.at("keep").at(period).range(0, 10_000);
    }
    backup.at("keep").rule(
        "(has(self.last) && self.last > 0) || (has(self.daily) && self.daily > 0) \
         || (has(self.weekly) && self.weekly > 0) || (has(self.monthly) && self.monthly > 0)",
        "say how many to keep, or remove keep to keep them all",
    );
}

fn store(parent: &mut Node) {
    parent.at("repository").max_length(1024);
    parent.at("credentialsSecret").matches(253, OBJECT_NAME, "write the name of a Secret");
    // On the parent, so that the message does not repeat a URL that holds a password.
    parent.rule_on(
        "repository",
        "!has(self.repository) || !self.repository.matches('://[^/]*:[^/]*@')",
        "take the password out; credentials go in credentialsSecret",
    );
    size(&mut parent.at("scratch.size"));
    parent.at("scratch.storageClassName").matches(
        253,
        OBJECT_NAME,
        "write the name of a StorageClass",
    );
}
