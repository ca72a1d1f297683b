//! Reading a kubeconfig, and the files and data that it names.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8, or the UTF-16 that Windows PowerShell's `>` writes.
pub(crate) fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    let mut text = String::new();
    let file = File::open(path)?;
    DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text)?;
    Ok(text)
}

/// The PEM text of a setting that a kubeconfig gives as `NAME-data`, or as the file `NAME`.
pub(crate) fn read_pem(
    name: &str,
    data: Option<&str>,
    path: Option<&str>,
) -> Result<Option<Vec<u8>>> {
    if let Some(data) = data {
        // `base64` wraps its lines. The decoder's own error would quote a part of a key.
        let pem = BASE64_STANDARD.decode(data.replace(['\r', '\n'], "")).ok();
        return pem.with_context(|| format!("{name}-data is not base64")).map(Some);
    }
    let read = |path| read_text(path).with_context(|| format!("cannot read the {name} {path}"));
    Ok(path.map(read).transpose()?.map(String::into_bytes))
}
