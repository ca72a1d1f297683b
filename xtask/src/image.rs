//! `cargo xtask image`: the operator's image as an OCI archive, without Docker.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use fleetwright_cluster::OperatorImage;

use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The image's name, without a tag.
    #[arg(long, default_value = OperatorImage::REPOSITORY, value_parser = repository)]
    repository: String,
    /// The image's tag. The chart expects its own version.
    #[arg(long, default_value = env!("CARGO_PKG_VERSION"), value_parser = tag)]
    tag: String,
    /// Where to write the archive [default: fleetwright-image.tar in the target folder]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(crate) fn run(Options { repository, tag, output }: Options) -> Result<()> {
    let folder = shell::build_static(&shell::gnu_target(), &[])?;
    let path = output.unwrap_or(shell::target_folder()?.join("fleetwright-image.tar"));
    let image = OperatorImage { repository, tag, folder, compress: true };
    let digest = image.write(&path)?;
    let megabytes = path.metadata()?.len() as f64 / 1e6;
    println!("archive  {} ({megabytes:.1} MB)", path.display());
    println!("image    {}:{}\ndigest   {digest}", image.repository, image.tag);
    Ok(())
}

pub(crate) fn repository(name: &str) -> Result<String> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-/:".contains(c);
    let last = name.rsplit('/').next().unwrap_or_default();
    ensure!(
        name.chars().all(plain) && !last.is_empty() && !last.contains(':'),
        "write it in lower case, as HOST/PATH, and give the tag with --tag"
    );
    Ok(name.into())
}

fn tag(tag: &str) -> Result<String> {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    ensure!(
        tag.len() <= 128
            && tag.starts_with(word)
            && tag.chars().all(|c| word(c) || ".-".contains(c)),
        "a tag has up to 128 letters, digits, underscores and, after the first, dots and hyphens"
    );
    Ok(tag.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_no_registry_takes_is_refused_before_the_build() {
        assert!(repository("registry.example.com:5000/team/fleetwright").is_ok());
        assert!(tag("0.2.0-rc.1").is_ok());
        for name in ["", "team/", "team/fleetwright:1", "Team/x", "x@sha256"] {
            assert!(repository(name).is_err(), "{name}");
        }
        for name in ["", "-1", "1+2", "a/b"] {
            assert!(tag(name).is_err(), "{name}");
        }
    }
}
