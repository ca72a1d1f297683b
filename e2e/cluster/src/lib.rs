//! A local Kubernetes cluster for tests and demos: pinned tools, a control plane that needs no
//! root, and real nodes in namespaces of their own.
//!
//! - No program is used before its hash has been checked.
//! - No child outlives the process that started it, however that process ends.
//! - Nothing listens beyond loopback or a private network, and that network has no route out.
//! - Ports, folders and cgroups are unique to a run, so that clusters can run side by side.

mod checkout;
mod control_plane;
mod image;
mod network;
mod process;
mod real_nodes;
mod tools;
mod wait;
mod workdir;

pub use checkout::{cargo, cargo_for_fetcher, repository_root};
pub use control_plane::{ControlPlane, ControlPlaneOptions, Request, TOKEN_USER, free_port};
pub use image::{Image, OperatorImage, RESTIC_IMAGE};
pub use network::Network;
pub use process::{Process, Signal};
pub use real_nodes::{HUB, PAUSE_IMAGE, RealCluster, find_program};
pub use tools::{Program, Tools, cache_dir};
pub use wait::wait_for;
