//! The time and memory that one run of a program takes.

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

pub(super) struct Cost {
    pub(super) succeeded: bool,
    pub(super) elapsed: Duration,
    /// The peak of resident memory.
    pub(super) mebibytes: f64,
}

/// Runs to the end, with standard output going to a file.
///
/// The kernel keeps the peak, but only while the process lives, so it is read every millisecond
/// at first. That takes processor time from the program, so a long run is read every ten.
pub(super) fn measure(command: &mut Command, output: &Path) -> Result<Cost> {
    command.stdout(File::create(output)?).stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    let mut kibibytes = 0.0;
    while child.try_wait()?.is_none() {
        kibibytes = peak(child.id()).unwrap_or(kibibytes);
        let (shortest, longest) = (Duration::from_millis(1), Duration::from_millis(10));
        std::thread::sleep((start.elapsed() / 500).clamp(shortest, longest));
    }
    let succeeded = child.wait()?.success();
    Ok(Cost { succeeded, elapsed: start.elapsed(), mebibytes: kibibytes / 1024.0 })
}

pub(super) fn cpu_time(pid: u32) -> Option<Duration> {
    let nanoseconds = |task: fs::DirEntry| {
        let statistics = fs::read_to_string(task.path().join("schedstat")).ok()?;
        statistics.split(' ').next()?.parse::<u64>().ok()
    };
    let tasks = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    tasks.map(nanoseconds).sum::<Option<u64>>().map(Duration::from_nanos)
}

/// In KiB.
pub(super) fn peak(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    line.split_whitespace().next()?.parse().ok()
}
