//! `fleetwright-fetch FILE SHA256 FOLDER` downloads one conda-forge package and unpacks it.
//!
//! Nothing is unpacked from a package whose hash is not the given one.

use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use sha2::{Digest, Sha256};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [file, sha256, folder] = arguments.as_slice() else {
        bail!("usage: fleetwright-fetch FILE SHA256 FOLDER");
    };
    unpack(file, &download(file)?, sha256, Path::new(folder))
}

/// curl already knows this machine's proxies and certificate authorities.
fn download(file: &str) -> Result<Vec<u8>> {
    let channel =
        std::env::var("FLEETWRIGHT_CONDA_CHANNEL").unwrap_or_else(|_| "conda-forge".into());
    let channel =
        Channel::from_str(channel, &ChannelConfig::default_with_root_dir(PathBuf::from("/")))?;
    let url = channel.platform_url(Subdir::Linux64).join(file)?;
    let mut complaint = String::new();
    // curl's own retries cannot take back what they have written to a pipe.
    for _attempt in 0..3 {
        let output = Command::new("curl")
            .args(["--fail", "--silent", "--show-error", "--location", "--connect-timeout", "30"])
            .args(["--speed-limit", "1000", "--speed-time", "120", url.as_str()])
            .output()
            .context("cannot run curl; install it and try again")?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    }
    bail!(
        "cannot download {file}: {complaint}. Check the network, or set FLEETWRIGHT_CONDA_CHANNEL to a mirror"
    )
}

fn unpack(file: &str, package: &[u8], sha256: &str, folder: &Path) -> Result<()> {
    let actual = hex::encode(Sha256::digest(package));
    ensure!(actual == sha256, "the SHA-256 of {file} is {actual}, not {sha256}; it was not used");
    match file.strip_suffix(".conda") {
        Some(stem) => {
            let mut zip = zip::ZipArchive::new(Cursor::new(package))?;
            let files = zip.by_name(&format!("pkg-{stem}.tar.zst"))?;
            tar::Archive::new(ruzstd::decoding::StreamingDecoder::new(files)?).unpack(folder)?;
        }
        None => tar::Archive::new(bzip2::read::MultiBzDecoder::new(package)).unpack(folder)?,
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_with_another_hash_is_refused_before_it_is_opened() {
        let hash = hex::encode(Sha256::digest(b"package"));
        let complaint =
            |bytes| unpack("a.conda", bytes, &hash, Path::new("unused")).unwrap_err().to_string();
        assert!(complaint(b"pockage").ends_with("it was not used"));
        assert!(complaint(b"package").contains("Zip"));
    }
}
