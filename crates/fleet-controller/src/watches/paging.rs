//! How many objects a watch lists at a time.
//!
//! Each watch holds a page while it lists, and all list at once, so large pages cost memory. But for
//! each page etcd counts the whole rest of the list, so small pages make a long list slow.

use fleetwright_api_types::Fleet;
use fleetwright_ownership::ObjectKey;
use futures::future::join_all;

use crate::context::Context;

/// A count that fails only costs time. The watch of Fleets reports the cause.
pub(crate) async fn page_size(Context { client, config, .. }: &Context) -> u32 {
    let mut scopes =
        Vec::from_iter(config.namespaces.iter().map(|it| ObjectKey::of::<Fleet>(it, "")));
    scopes.extend(scopes.is_empty().then(|| ObjectKey::global::<Fleet>("")));
    let counts = join_all(scopes.iter().map(|it| client.count(it))).await;
    for_fleets(counts.into_iter().flatten().max().unwrap_or_default())
}

/// Up to 1,000 fleets get the smallest pages, which save memory while the lists are still short.
fn for_fleets(count: usize) -> u32 {
    (count.saturating_sub(500) / 10).clamp(50, 1000) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn pages_grow_with_the_fleets_between_two_limits() {
        let sizes = [0, 1_000, 4_000, 10_000, usize::MAX].map(super::for_fleets);
        assert_eq!(sizes, [50, 50, 350, 950, 1000]);
    }
}
