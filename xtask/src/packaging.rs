//! A check that each published crate builds and runs without the rest of the checkout.
//!
//! `cargo package` would show that too, at the price of building everything again.

use std::fs;
use std::path::{Component, Path};

use anyhow::{Result, ensure};
use fleetwright_cluster::repository_root;
use regex::Regex;

use crate::sources::{entries, files};

/// A file that the compiler is told to read, with its path if that is spelled out.
const INCLUDE: &str = r#"(?:\binclude(?:_str|_bytes)?!\s*\(|#\[path\s*=)\s*(?:"([^"]*)")?"#;

pub(crate) fn check() -> Result<()> {
    let mut findings = String::new();
    for package in entries(&repository_root().join("crates"))? {
        for source in files(&package.join("src"), "rs")? {
            let text = fs::read_to_string(&source)?;
            for reach in reaches_out(source.strip_prefix(&package)?, &text)? {
                findings += &format!("\n  {}: {reach}", source.display());
            }
        }
    }
    ensure!(
        findings.is_empty(),
        "a published crate may read a file outside itself; move the file into the crate, or the \
         test into its `tests` folder{findings}"
    );
    Ok(())
}

/// `source` is relative to its crate. Its tests may read what they like.
fn reaches_out<'a>(source: &Path, text: &'a str) -> Result<Vec<&'a str>> {
    if source.iter().any(|part| part == "tests" || part == "tests.rs") {
        return Ok(Vec::new());
    }
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or(text);
    let folder = source.parent().unwrap_or(source);
    let include = Regex::new(INCLUDE)?;
    let includes = include
        .captures_iter(product)
        .filter(|found| found.get(1).is_none_or(|path| !stays_inside(&folder.join(path.as_str()))));
    let includes = includes.map(|found| found.get_match().as_str());
    Ok(includes.chain(product.matches("CARGO_MANIFEST_DIR")).collect())
}

fn stays_inside(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    });
    depth.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_may_lie_outside_the_crate_is_reported() {
        for (text, reported) in [
            (r#"include_str!("../README.md")"#, false),
            (r#"include_str!("../../../crds/a.yaml")"#, true),
            ("include_bytes!(\n    \"/etc/a\")", true),
            (r#"include!(concat!(ROOT, "/a.rs"))"#, true),
            (r#"#[path = "../../other/src/a.rs"]"#, true),
            (r#"Path::new(env!("CARGO_MANIFEST_DIR"))"#, true),
            ("#[cfg(test)]\nmod tests { include_str!(\"../../a\") }", false),
        ] {
            let found = reaches_out(Path::new("src/lib.rs"), text).unwrap();
            assert_eq!(!found.is_empty(), reported, "{text}");
        }
    }
}
