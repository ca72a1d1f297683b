//! Choosing ports.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::process::lock;

/// A loopback port that nothing listens on. It lies below the range that the kernel hands out,
/// so no outgoing connection takes it before the program it is meant for has started.
pub fn free_port() -> Result<u16> {
    // Several clusters start at once, and each binds its ports only seconds later.
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    std::iter::repeat_with(|| fastrand::u16(12_000..30_000))
        .take(100)
        .filter(|port| lock(&GIVEN).insert(*port))
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .context("cannot listen on any loopback port")
}
