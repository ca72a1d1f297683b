//! Hands a child from one owner to another.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::json;

use crate::{Error, Failure, Meta, Target, Writer, apply::ATTEMPTS, scan::Item};

impl Writer {
    /// Makes the reference to the owner with the UID `from` name `to`, in one guarded write that
    /// keeps its flags and all other owners. Returns whether there was such a reference.
    pub async fn reparent(
        &self,
        child: &Target,
        seen: &Meta,
        from: &str,
        to: &OwnerReference,
    ) -> Result<bool, Error> {
        let (mut live, mut attempt) = (seen.clone(), 1);
        loop {
            let Some(owners) = swapped(&live, from, to) else { return Ok(false) };
            let patch = json!({"metadata": {"ownerReferences": owners}});
            match self.patch(child, live.guard(), patch).await {
                Err(Error { failure: Failure::Stale, .. }) if attempt < ATTEMPTS => attempt += 1,
                Err(Error { failure: Failure::Missing, .. }) => return Ok(false),
                done => return done.map(|_| true),
            }
            let Some(Item { metadata }) = self.get(child).await? else { return Ok(false) };
            live = metadata;
        }
    }
}

fn swapped(child: &Meta, from: &str, to: &OwnerReference) -> Option<Vec<OwnerReference>> {
    let owners = &child.owner_references;
    let old = owners.iter().position(|owner| owner.uid == from)?;
    let is_either = |owner: &&OwnerReference| owner.uid == from || owner.uid == to.uid;
    let new = OwnerReference {
        controller: owners.iter().filter(is_either).filter_map(|it| it.controller).max(),
        block_owner_deletion: (owners.iter().filter(is_either))
            .filter_map(|it| it.block_owner_deletion)
            .max(),
        ..to.clone()
    };
    let kept = owners.iter().enumerate().filter_map(|(place, owner)| match place == old {
        // An object that owned itself would never be collected.
        true => (child.uid != to.uid).then(|| new.clone()),
        false => (!is_either(&owner)).then(|| owner.clone()),
    });
    Some(kept.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is a UID, with `!` for a controller and `#` for one that blocks deletion.
    fn owners(text: &str) -> Vec<OwnerReference> {
        let owner = |word: &str| OwnerReference {
            uid: word.trim_end_matches(['!', '#']).into(),
            controller: word.contains('!').then_some(true),
            block_owner_deletion: word.contains('#').then_some(true),
            ..Default::default()
        };
        text.split_whitespace().map(owner).collect()
    }

    #[test]
    fn a_swap_keeps_flags_order_and_other_owners() {
        for (child, before, after) in [
            ("child", "a old!# b#", Some("a new!# b#")),
            ("child", "a! old", Some("a! new")),
            ("child", "new# old!", Some("new!#")),
            ("child", "old old#", Some("new#")),
            ("child", "a new", None),
            ("new", "a old!", Some("a")),
        ] {
            let child =
                Meta { uid: child.into(), owner_references: owners(before), ..Meta::default() };
            assert_eq!(swapped(&child, "old", &owners("new")[0]), after.map(owners), "{before}");
        }
    }
}
