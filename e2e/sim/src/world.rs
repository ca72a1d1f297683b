//! What is true of the simulated machines, which the API server does not know.

use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

/// What is wrong with a Pod's containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// They exit as soon as they start.
    CrashLoop,
    /// Their image cannot be pulled.
    ImageError,
    /// They refer to configuration that does not exist.
    ConfigError,
    /// They run, and fail their readiness probe.
    Unready,
    /// They run, and stay within their startup probe.
    Starting,
    /// They stay in `ContainerCreating`.
    Creating,
    /// The first is ready, and every other fails its readiness probe.
    SidecarUnready,
}

impl Fault {
    /// An image that gives this fault to every Pod that runs it.
    pub fn image(self) -> &'static str {
        match self {
            Self::CrashLoop => "service:crash-loop",
            Self::ImageError => "service:missing",
            Self::ConfigError => "service:misconfigured",
            Self::Unready => "service:never-ready",
            Self::Starting => "service:slow-start",
            Self::Creating => "service:slow-pull",
            Self::SidecarUnready => "service:bad-sidecar",
        }
    }

    pub(crate) fn of_image(image: &str) -> Option<Self> {
        [
            Self::CrashLoop,
            Self::ImageError,
            Self::ConfigError,
            Self::Unready,
            Self::Starting,
            Self::Creating,
            Self::SidecarUnready,
        ]
        .into_iter()
        .find(|fault| fault.image() == image)
    }
}

/// A namespace and a name.
pub(crate) type Key = (String, String);

pub(crate) fn key(namespace: &str, name: &str) -> Key {
    (namespace.to_owned(), name.to_owned())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Power {
    On,
    Off,
    /// The Node is gone, and its Pods are to be cleared away.
    Removed,
}

#[derive(Default)]
pub(crate) struct World {
    pub(crate) nodes: HashMap<String, Power>,
    /// By Pod name, so that a fault outlives a re-creation.
    pub(crate) faults: HashMap<Key, Fault>,
    pub(crate) stop_times: HashMap<Key, Duration>,
    pub(crate) bad_volumes: HashSet<String>,
    /// How many of a namespace's Pods must run for any of them to be Ready.
    pub(crate) quorums: HashMap<String, usize>,
    /// What each hook's Pod prints, for as long as it runs.
    pub(crate) logs: HashMap<Key, tokio::sync::broadcast::WeakSender<String>>,
    /// Where the volumes of a namespace's backups and restores are.
    pub(crate) folders: HashMap<String, PathBuf>,
    addresses: HashMap<Key, Ipv4Addr>,
}

impl World {
    /// The second byte comes from the process id, so that two test runs rarely share an address.
    pub(crate) fn address_of(&mut self, pod: Key) -> Ipv4Addr {
        let first = u32::from(Ipv4Addr::new(127, 1, 0, 1)) + ((std::process::id() % 250) << 16);
        let next = Ipv4Addr::from(first + self.addresses.len() as u32);
        *self.addresses.entry(pod).or_insert(next)
    }
}
