//! The image that is shipped: both binaries, the libraries that they load, and nothing else.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tar::Builder;

use super::{add_blob, add_file, add_index, add_programs, read};

/// Fleetwright's own image. The same binaries and libraries give the same digest.
#[derive(Clone, Debug)]
pub struct OperatorImage {
    pub repository: String,
    pub tag: String,
    /// The folder that holds [`Self::BINARIES`].
    pub folder: PathBuf,
    /// Registries expect it. It takes long for binaries that were not built for release.
    pub compress: bool,
}

impl OperatorImage {
    /// The name that the chart expects. No registry answers to it.
    pub const REPOSITORY: &str = "localhost/fleetwright";
    /// The user and the group that it runs as.
    pub const USER: u32 = 65532;
    /// The first is the entry point.
    pub const BINARIES: [&str; 2] = ["fleetwright-operator", "fleetwright"];

    /// Writes an OCI archive, and returns the digest of the image.
    pub fn write(&self, path: &Path) -> Result<String> {
        let mut layer = Builder::new(Vec::new());
        add_programs(&mut layer, &Self::BINARIES.map(|name| self.folder.join(name)))?;
        let layer = layer.into_inner()?;
        let file =
            File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
        let mut archive = Builder::new(file);
        let (layer, content_id) = self.add_layer(&mut archive, &layer)?;
        let config = self.config(&content_id)?.to_string();
        let config = add_blob(&mut archive, "config.v1+json", config.as_bytes())?;

        // `docker load` reads this file, and not the index.
        let name = format!("{}:{}", self.repository, self.tag);
        let docker =
            json!([{"RepoTags": [name], "Config": blob(&config), "Layers": [blob(&layer)]}]);
        add_file(&mut archive, Path::new("manifest.json"), docker.to_string().as_bytes())?;
        add_index(archive, &name, &config, &layer)
    }

    /// Returns the layer's descriptor, and the digest of its content before compression.
    fn add_layer(&self, archive: &mut Builder<File>, layer: &[u8]) -> Result<(Value, Value)> {
        if !self.compress {
            let stored = add_blob(archive, "layer.v1.tar", layer)?;
            return Ok((stored.clone(), stored["digest"].clone()));
        }
        let mut packed = GzEncoder::new(Vec::new(), Compression::default());
        packed.write_all(layer)?;
        let content_id = json!(format!("sha256:{}", hex::encode(Sha256::digest(layer))));
        Ok((add_blob(archive, "layer.v1.tar+gzip", &packed.finish()?)?, content_id))
    }

    fn config(&self, content_id: &Value) -> Result<Value> {
        Ok(json!({
            "architecture": architecture(&self.folder.join(Self::BINARIES[0]))?,
            "os": "linux",
            "config": {
                "User": format!("{0}:{0}", Self::USER),
                "Env": ["PATH=/bin"],
                "Entrypoint": [Self::BINARIES[0]],
                "Labels": {"org.opencontainers.image.version": self.tag},
            },
            "rootfs": {"type": "layers", "diff_ids": [content_id]},
        }))
    }
}

fn blob(descriptor: &Value) -> String {
    format!("blobs/{}", descriptor["digest"].as_str().unwrap_or_default().replace(':', "/"))
}

fn architecture(binary: &Path) -> Result<&'static str> {
    let (content, name) = (read(binary)?, binary.display());
    ensure!(content.starts_with(b"\x7fELF"), "{name} is no Linux program; use the Dockerfile");
    match content.get(18..20) {
        Some([0x3e, 0]) => Ok("amd64"),
        Some([0xb7, 0]) => Ok("arm64"),
        _ => bail!("{name} is for neither amd64 nor arm64; use the Dockerfile"),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Read;

    use super::*;

    fn unpack(archive: &[u8]) -> BTreeMap<String, Vec<u8>> {
        let file = |entry: std::io::Result<tar::Entry<_>>| {
            let (mut entry, mut content) = (entry.unwrap(), Vec::new());
            entry.read_to_end(&mut content).unwrap();
            (entry.path().unwrap().display().to_string(), content)
        };
        tar::Archive::new(archive).entries().unwrap().map(file).collect()
    }

    #[test]
    fn the_digest_leads_to_both_binaries_and_a_user_that_is_not_root() {
        let folder = tempfile::tempdir().unwrap();
        for name in OperatorImage::BINARIES {
            std::fs::copy("/bin/true", folder.path().join(name)).unwrap();
        }
        let (repository, tag) = (OperatorImage::REPOSITORY.into(), "1".into());
        let image = OperatorImage { repository, tag, folder: folder.path().into(), compress: true };
        let path = folder.path().join("image.tar");

        let digest = image.write(&path).unwrap();

        let files = unpack(&read(&path).unwrap());
        let parse = |it: &Value| serde_json::from_slice::<Value>(&files[&blob(it)]).unwrap();
        let manifest = parse(&json!({"digest": digest}));
        let config = parse(&manifest["config"]);
        let mut layer = Vec::new();
        let packed = &files[&blob(&manifest["layers"][0])];
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut layer).unwrap();
        let content_id = format!("sha256:{}", hex::encode(Sha256::digest(&layer)));
        assert_eq!(config["rootfs"]["diff_ids"], json!([content_id]));
        assert_eq!(config["config"]["User"], "65532:65532");
        let programs = unpack(&layer).into_keys().filter(|path| !path.contains(".so"));
        assert!(programs.eq(["bin/fleetwright", "bin/fleetwright-operator"]));
        assert_eq!(image.write(&path).unwrap(), digest);
    }
}
