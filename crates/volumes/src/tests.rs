use fleetwright_api_types::keys::*;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::*;

fn minute(minute: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minute)
}

fn merge(base: &mut Value, patch: &Value) {
    match patch.as_object() {
        Some(fields) => fields.iter().for_each(|(key, value)| merge(&mut base[key], value)),
        None => *base = patch.clone(),
    }
}

/// A volume of `DISK-queue-N` that was made, and perhaps released, in these minutes.
fn volume(name: &str, claim: &str, made: i64, released: Option<i64>) -> Volume {
    let (disk, member) = claim.split_once('-').unwrap();
    let record = json!({"namespace": "shop", "fleet": "queue", "fleetUid": "1", "member": member,
        "disk": disk, "keepFor": "168h"});
    let notes = json!({VOLUME_RECORD: record.to_string(), RECLAIM_POLICY: "Delete"});
    let volume = json!({
        "metadata": {"name": name, "creationTimestamp": minute(made), "annotations": notes},
        "spec": {"persistentVolumeReclaimPolicy": "Retain", "capacity": {"storage": "1Gi"},
            "claimRef": {"namespace": "shop", "name": claim, "uid": name}},
        "status": {"phase": if released.is_some() { "Released" } else { "Bound" },
            "lastPhaseTransitionTime": minute(released.unwrap_or(made))},
    });
    Volume::of(volume).unwrap()
}

fn edited(volume: &Volume, patch: &Value) -> Volume {
    let mut json = volume.object.0.clone();
    merge(&mut json, patch);
    let notes = json["metadata"]["annotations"].as_object_mut().unwrap();
    notes.retain(|_, value| !value.is_null());
    Volume::of(json).unwrap()
}

/// Three Ready members, whose volumes were made in these minutes. `old` left member 1 in minute 60.
fn fleet(made: [i64; 3]) -> Snapshot {
    let meta =
        |name: &str, uid: &str| json!({"name": name, "uid": uid, "labels": {FLEET_LABEL: "queue"}});
    let spec = json!({"replicas": 3, "disks": [{"name": "data"}, {"name": "log"}]});
    let both = Some(Object(json!({"metadata": meta("queue", "1"), "spec": spec})));
    let namespace = Some(Object(json!({})));
    let mut it = Snapshot { namespace, fleet: both.clone(), workload: both, ..Default::default() };
    for (n, made) in made.into_iter().enumerate() {
        let (name, claim) = (format!("now{n}"), format!("data-queue-{n}"));
        it.volumes.push(volume(&name, &claim, made, None));
        it.claims.push(Object(json!({"metadata": meta(&claim, &name),
            "spec": {"volumeName": name}, "status": {"phase": "Bound"}})));
        it.pods.push(Object(json!({"metadata": meta(&format!("queue-{n}"), ""),
            "spec": {"volumes": [{"persistentVolumeClaim": {"claimName": claim}}]},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]}})));
    }
    it.with("old", "data-queue-1", 60)
}

impl Snapshot {
    fn with(mut self, name: &str, claim: &str, released: i64) -> Self {
        self.volumes.push(volume(name, claim, 0, Some(released)));
        self
    }

    fn with_peers_kept(self) -> Self {
        self.with("old0", "data-queue-0", 61).with("old2", "data-queue-2", 59)
    }

    fn with_fleet(mut self, patch: Value) -> Self {
        merge(&mut self.fleet.as_mut().unwrap().0, &patch);
        self
    }

    fn recreated(self) -> Self {
        self.with_fleet(json!({"metadata": {"uid": "2"}}))
    }

    fn with_old(mut self, patch: Value) -> Self {
        self.volumes[3] = edited(&self.volumes[3], &patch);
        self
    }

    fn down(mut self, ordinal: usize) -> Self {
        self.pods[ordinal].0["status"] = json!({});
        self
    }

    fn deleted(self) -> Self {
        Self { volumes: self.volumes[3..].into(), ..Self::default() }
    }

    fn decide(&self, scope: Scope) -> Result<Recovery, Refusal> {
        choose(self.volume("old").unwrap(), "queue", scope, false, self, minute(100))
    }
}

#[track_caller]
fn check(cluster: Snapshot, scope: Scope, expected: &str) {
    let outcome = cluster.decide(scope).map(|it| {
        let stop = if it.restart_with.is_some() { "stop all: " } else { "" };
        format!("[{stop}{}]", Vec::from_iter(it.volumes()).join(" "))
    });
    let said = outcome.unwrap_or_else(|refusal| refusal);
    assert!(said.contains(expected), "{said}");
}

#[test]
fn a_member_returns_alone_if_a_peer_has_been_there_all_along() {
    check(fleet([0, 60, 0]), Scope::Safe, "[old]");
    check(fleet([80, 60, 0]).with("old0", "data-queue-0", 80), Scope::Safe, "[old]");
    check(fleet([0, 60, 0]).recreated(), Scope::Safe, "[old]");
}

#[test]
fn a_members_disks_that_went_together_return_together() {
    let logs = |cluster: Snapshot| cluster.with("early", "log-queue-1", 30);
    check(logs(fleet([0, 60, 0])), Scope::Safe, "[old]");
    check(logs(fleet([0, 60, 0]).with("log", "log-queue-1", 61)), Scope::Safe, "[old log]");
}

#[test]
fn a_fleet_that_was_recreated_on_empty_disks_returns_whole() {
    let empty = || fleet([70, 70, 70]).recreated();
    check(empty().with_peers_kept(), Scope::Safe, "[stop all: old old0 old2]");
    check(empty().with_peers_kept(), Scope::MemberOnly, "[old]");
    let partly = || empty().with("old0", "data-queue-0", 60);
    check(partly(), Scope::Safe, "No volume of that time is kept for queue-2");
    check(partly(), Scope::WholeFleet, "[stop all: old old0]");
}

#[test]
fn if_every_disk_of_a_living_fleet_is_new_a_person_chooses() {
    check(fleet([70, 70, 70]).with_peers_kept(), Scope::Safe, "they hold newer data");
    check(fleet([61, 60, 59]).with_peers_kept(), Scope::Safe, "Pass --whole-fleet");
}

#[test]
fn a_fleet_that_is_gone_gets_all_its_claims_back() {
    let gone = || fleet([0; 3]).with_peers_kept().with("older", "data-queue-0", 20).deleted();
    check(gone(), Scope::Safe, "[old old0 old2]");
    check(gone(), Scope::MemberOnly, "[old]");
}

#[test]
fn a_ready_member_is_not_the_second_one_down() {
    check(fleet([0, 60, 0]).down(0), Scope::Safe, "while queue-0 is down");
    check(fleet([0, 60, 0]).down(0).down(1), Scope::Safe, "[old]");
}

#[test]
fn what_is_not_free_or_not_the_fleets_is_refused() {
    let healed = || fleet([0, 60, 0]);
    let reader = |uid| json!({"spec": {"claimRef": {"name": "mine", "uid": uid}}, "status": {"phase": "Bound"}});
    let going = json!({"metadata": {"deletionTimestamp": minute(70)}});
    let mut taken = healed();
    taken.claims[1].0["metadata"]["labels"][FLEET_LABEL] = json!("other");
    let mut doomed = healed();
    doomed.volumes[1] = edited(&doomed.volumes[1], &going);
    for (cluster, expected) in [
        (doomed, "volume now1 is being deleted"),
        (healed().with_old(reader(json!("x"))), "is bound to the claim shop/mine"),
        (healed().with_old(reader(json!(null))), "is reserved for the claim shop/mine"),
        (healed().with_old(going.clone()), "volume old is being deleted"),
        (
            healed().with_old(json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}})),
            "destroying",
        ),
        (healed().with_fleet(going), "is still being deleted"),
        (healed().with_fleet(json!({"spec": {"disks": []}})), "has no disk named data"),
        (taken, "is not a disk of queue"),
    ] {
        check(cluster, Scope::Safe, expected);
    }
}

#[test]
fn a_volume_without_a_sound_record_is_known_by_its_claim() {
    let old = volume("old", "data-queue-1", 0, Some(60));
    let noted = |notes| edited(&old, &json!({"metadata": {"annotations": notes}}));
    let from = |origin: &str| noted(json!({VOLUME_RECORD: null, RETAINED_FROM: origin}));
    let fleets =
        [Object(json!({"metadata": {"name": "a-b"}, "spec": {"disks": [{"name": "data"}]}}))];

    assert_eq!(fleet_of(&from("shop/data-queue-1"), &[], &[]).unwrap(), "queue");
    assert_eq!(fleet_of(&from("shop/data-a-b-1"), &fleets, &[]).unwrap(), "a-b");
    assert!(fleet_of(&from("shop/data-a-b-1"), &[], &[]).unwrap_err().contains("--fleet"));
    assert_eq!(from("shop/data-queue-1").kept_until(), None);
    assert_eq!(from("../x/$(y)").origin(), None);
    let record = old.object.annotation(VOLUME_RECORD).unwrap();
    for (sound, unsound) in [("shop", "../x"), ("queue-1", "other-1"), ("data", "a b"), ("{", "")] {
        let damaged = noted(json!({VOLUME_RECORD: record.replace(sound, unsound)}));
        assert_eq!(damaged.record, None, "{unsound}");
        assert_eq!(damaged.origin(), old.origin());
    }
}

/// Makes each write, with no controller but one that notices a reservation, until there is none.
fn steps(cluster: &mut Snapshot, recovery: &mut Recovery) -> String {
    let mut said = Vec::new();
    loop {
        let Write { purpose, kind, object, action } = match next(recovery, false, cluster) {
            Ok(Step::Write(write)) => write,
            Ok(Step::Done) => return said.join(", "),
            Ok(Step::Wait(why)) | Err(why) => return format!("{}; {why}", said.join(", ")),
        };
        said.push(format!("{purpose} {}", object.name()));
        let mut change = match action {
            Action::Patch(patch) => patch,
            _ => json!({"metadata": {"deletionTimestamp": minute(100)}}),
        };
        if purpose == "reserve volume" {
            change["status"] = json!({"phase": "Available"});
        }
        let objects = match kind {
            Kind::Fleet => cluster.fleet.as_mut_slice(),
            Kind::StatefulSet => cluster.workload.as_mut_slice(),
            Kind::Pod => &mut cluster.pods,
            Kind::Claim => &mut cluster.claims,
            Kind::Volume | Kind::Namespace => &mut [],
        };
        let is_meant = |it: &Object| it.name() == object.name();
        objects.iter_mut().filter(|it| is_meant(it)).for_each(|it| merge(&mut it.0, &change));
        let volumes = cluster.volumes.iter_mut().filter(|it| is_meant(&it.object));
        volumes.for_each(|it| *it = edited(it, &change));
        assert!(said.len() < 20, "{said:?}");
    }
}

#[test]
fn a_claim_goes_only_once_its_volume_is_retained_and_its_successor_reserved() {
    let mut cluster = fleet([0, 60, 0]);
    let mut recovery = cluster.decide(Scope::Safe).unwrap();

    let said = steps(&mut cluster, &mut recovery);

    let expected = "note the recovery on old, pause queue, reserve volume old, note the recovery on \
                    old, retain now1, allow the deletion of data-queue-1, delete claim data-queue-1, \
                    evict queue-1; claim data-queue-1 has not gone";
    assert!(said.starts_with(expected), "{said}");
    assert_eq!(cluster.volume("now1").unwrap().own_policy(), "Retain");
}

#[test]
fn a_peer_that_fails_after_the_decision_holds_the_deletion() {
    let mut recovery = fleet([0, 60, 0]).decide(Scope::Safe).unwrap();
    let said = steps(&mut fleet([0, 60, 0]).down(2), &mut recovery);
    assert!(said.contains("retain now1; queue-1 is Ready and would have to stop"), "{said}");
}

#[test]
fn no_disk_changes_until_every_member_has_stopped() {
    let mut cluster = fleet([70; 3]).recreated().with_peers_kept();
    let mut recovery = cluster.decide(Scope::Safe).unwrap();
    let said = steps(&mut cluster, &mut recovery);
    assert!(said.contains("pause queue, stop every member of queue; not every member"), "{said}");
}

#[test]
fn a_fleet_has_one_recovery_at_a_time() {
    let mut cluster = fleet([0, 60, 0]).with("old0", "data-queue-0", 20);
    let other = cluster.volume("old0").unwrap();
    let mut second = choose(other, "queue", Scope::Safe, false, &cluster, minute(100)).unwrap();
    let mut first = cluster.decide(Scope::Safe).unwrap();
    steps(&mut cluster, &mut first);

    assert!(steps(&mut cluster, &mut second).starts_with("; another recovery in this fleet"));
}

#[test]
fn only_what_was_asked_for_is_released() {
    let cluster = fleet([0; 3]);
    let (used, old, claim) = (&cluster.volumes[0], &cluster.volumes[3], &cluster.claims[0]);
    let reserved = edited(old, &json!({"spec": {"claimRef": {"uid": null}}}));
    let read = edited(used, &json!({"spec": {"claimRef": {"name": "mine"}}}));
    let mut going = claim.clone();
    going.0["metadata"]["deletionTimestamp"] = json!(minute(1));
    let allowed = |volume: &Volume, claim| {
        [false, true].map(|in_use| volume.check_release(in_use, false, Some(claim)).is_ok())
    };

    assert_eq!(allowed(old, claim), [true, false]);
    assert_eq!(allowed(used, claim), [false, true]);
    for (volume, claim) in [(used, &going), (&reserved, claim), (&read, claim)] {
        assert_eq!(allowed(volume, claim), [false, false]);
    }
    assert!(old.check_release(false, true, None).is_err());
}
