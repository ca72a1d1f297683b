//! Other installs of the operator. Of two that serve one namespace, the one that a Fleet's status
//! names runs it, for as long as that one renews its Lease.

use std::{collections::HashMap, time::Duration};

use fleetwright_api_types::{lease::serves, rbac::LEASE};
use fleetwright_client::GuardedClient;
use fleetwright_ownership::{Error, Failure, ObjectKey};
use k8s_openapi::api::coordination::v1::Lease;
use kube::ResourceExt;
use tokio::{sync::Mutex, time::Instant};

/// How often a fleet that is left to another install looks again.
pub(crate) const POLL: Duration = Duration::from_secs(5);
/// An install whose Lease stays the same for this long has gone. A change of leader takes less.
const GONE_AFTER: Duration = Duration::from_secs(30);

/// What has been seen of each install, by its namespace. Only our own clock is used.
#[derive(Default)]
pub(crate) struct Installs(Mutex<HashMap<String, Sighting>>);

struct Sighting {
    /// Empty if it is absent, or may not be read, as after an uninstall.
    lease: Lease,
    changed_at: Instant,
    read_at: Instant,
}

impl Installs {
    /// Whether the install in `home` still runs the Fleets of `namespace`.
    pub(crate) async fn serves(
        &self,
        client: &GuardedClient,
        home: &str,
        namespace: &str,
    ) -> Result<bool, Error> {
        let mut all = self.0.lock().await;
        // What was not followed says nothing about the time in between.
        all.retain(|_, it| it.read_at.elapsed() < GONE_AFTER / 2);
        if all.get(home).is_none_or(|it| it.read_at.elapsed() >= POLL) {
            let lease = match client.get::<Lease>(&ObjectKey::of::<Lease>(home, LEASE)).await {
                Err(Error { failure: Failure::Denied(_), .. }) => None,
                lease => lease?,
            };
            let sighting = Sighting::of(lease.unwrap_or_default(), all.get(home), Instant::now());
            all.insert(home.into(), sighting);
        }
        Ok(all.get(home).is_some_and(|it| it.serves(namespace)))
    }
}

impl Sighting {
    fn of(lease: Lease, earlier: Option<&Self>, now: Instant) -> Self {
        let same = earlier.filter(|it| it.lease.resource_version() == lease.resource_version());
        Self { changed_at: same.map_or(now, |it| it.changed_at), read_at: now, lease }
    }

    fn serves(&self, namespace: &str) -> bool {
        serves(&self.lease, namespace) && self.read_at - self.changed_at < GONE_AFTER
    }
}

#[cfg(test)]
mod tests {
    use fleetwright_api_types::lease::NAMESPACES;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_install_serves_until_its_lease_stands_still_or_drops_the_namespace() {
        let start = Instant::now();
        let mut seen = None;
        for (second, version, namespaces, serves) in [
            (0, Some("1"), "", true),
            (29, Some("1"), "", true),
            (30, Some("1"), "", false),
            (35, Some("2"), "bank,shop", true),
            (40, Some("3"), "bank,shops", false),
            (45, None, "", true),
            (75, None, "", false),
        ] {
            let lease = version.map(|version| {
                let metadata =
                    json!({"resourceVersion": version, "annotations": {NAMESPACES: namespaces}});
                serde_json::from_value(json!({"metadata": metadata})).unwrap()
            });
            let now = start + Duration::from_secs(second);
            let sighting = Sighting::of(lease.unwrap_or_default(), seen.as_ref(), now);
            assert_eq!(sighting.serves("shop"), serves, "after {second}s");
            seen = Some(sighting);
        }
    }
}
