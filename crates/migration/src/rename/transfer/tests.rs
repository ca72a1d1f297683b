use super::*;
use crate::rename::{
    pair::Pair,
    record::{Link, Origin},
};

fn object(uid: &str) -> Value {
    json!({"metadata": {"uid": uid}})
}

/// Each word is a UID, with `!` for a controller and `#` for one that blocks deletion. The word
/// `label` is the label of a child that the source `old` or its target controls.
fn child(uid: &str, text: &str) -> Meta {
    let owner = |word: &str| OwnerReference {
        uid: word.trim_end_matches(['!', '#']).into(),
        controller: word.contains('!').then_some(true),
        block_owner_deletion: word.contains('#').then_some(true),
        ..Default::default()
    };
    let owner_references = text.split_whitespace().filter(|it| *it != "label").map(owner).collect();
    let mut child = Meta { uid: uid.into(), owner_references, ..Meta::default() };
    child.labels.extend(text.contains("label").then(|| (keys::CONTROLLED_BY.into(), "old".into())));
    child
}

#[test]
fn a_move_keeps_flags_order_and_other_owners() {
    let transfer = Transfer::new(Side::Target, &object("old"), Some(&object("new")));
    for (uid, before, shared, moved) in [
        ("child", "a old!# b#", "a new!# old# b# label", "a new!# b#"),
        ("child", "a! old", "a! new old", "a! new"),
        ("child", "new# old!", "new!# old label", "new!#"),
        ("child", "old old#", "new# old", "new#"),
        ("child", "a new", "a new", "a new"),
        ("child", "a", "a", "a"),
        ("new", "a old!", "a", "a"),
    ] {
        for (stage, after) in [(Stage::Shared, shared), (Stage::Moved, moved)] {
            for start in [before, shared] {
                let owners = transfer.owners(&child(uid, start), stage);
                assert_eq!(owners, Owners::of(&child(uid, after)), "{start} at {stage:?}");
            }
        }
    }
}

#[test]
fn a_child_gets_its_controller_back_after_the_collector_removed_the_other_reference() {
    let back = Transfer::new(Side::Source, &object("old"), None);
    for (before, after) in [("old# label", "old!#"), ("old", "old"), ("a! old label", "a! old")] {
        assert_eq!(back.owners(&child("c", before), Stage::Moved), Owners::of(&child("c", after)));
    }
}

/// An owner is `alive` or `deleted`, with `+` if it has our finalizer. A target can also be
/// `unlinked`, `gone` or `never` made.
fn pair(source: &str, target: &str) -> Pair {
    let owner = |uid: &str, side: Side, state: &str| {
        let mut owner = object(uid);
        owner["metadata"]["finalizers"] =
            Value::from_iter(state.ends_with('+').then(|| side.finalizer()));
        owner["metadata"]["deletionTimestamp"] = json!(state.contains("deleted").then_some("now"));
        owner
    };
    let (mut old, mut new) =
        (owner("old", Side::Source, source), owner("new", Side::Target, target));
    let origin = Origin { uid: "old".into(), ..Origin::default() };
    new["metadata"]["annotations"][keys::MIGRATED_FROM] = origin.text().into();
    if !["unlinked+", "never"].contains(&target) {
        let link = Link { kind: "New.g".into(), uid: "new".into() };
        old["metadata"]["annotations"][keys::MIGRATION_TARGET] = link.text().into();
    }
    Pair::new(old, (!["gone", "never"].contains(&target)).then_some(new))
}

#[test]
fn children_go_to_the_owner_that_was_not_deleted() {
    for (source, target, migrating, reverting) in [
        ("alive", "alive", "Target", "Source"),
        ("alive+", "unlinked+", "wait", "Source"),
        ("alive+", "never", "let go", "Source"),
        ("alive+", "deleted+", "Source", "Source"),
        ("alive+", "gone", "Source", "Source"),
        ("alive", "gone", "let go", "let go"),
        ("deleted+", "alive+", "Target", "Target"),
        ("deleted+", "unlinked+", "wait", "Target"),
        ("deleted+", "never", "wait", "wait"),
        ("deleted+", "deleted+", "let go", "let go"),
        ("deleted", "alive+", "let go", "let go"),
    ] {
        let pair = pair(source, target);
        let verdicts = [Side::Target, Side::Source].map(|goal| match pair.transfer(goal) {
            Some(transfer) => format!("{:?}", transfer.side),
            None if pair.is_abandoned(false) => "let go".into(),
            None => "wait".into(),
        });
        assert_eq!(verdicts, [migrating, reverting], "{source} {target}");
    }
}
