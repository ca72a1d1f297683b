//! Choosing ports.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};

/// A loopback port that nothing listens on. It lies below the range that the kernel hands out,
/// so no outgoing connection takes it before the program it is meant for has started.
pub fn free_port() -> Result<u16> {
    std::iter::repeat_with(|| fastrand::u16(12_000..30_000))
        .take(100)
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .context("cannot listen on any loopback port")
}
