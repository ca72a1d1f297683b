//! Merging kubeconfig files, and picking one context out of them.
//!
//! kube's loader fails on a missing file, takes `current-context: ""` for a name, and quotes the
//! lines around a syntax error, tokens included.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, ensure};
use kube::config::{AuthInfo, Cluster};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use crate::file::read_text;

/// Several files as one. The first that sets a value, or defines a name, wins.
pub(crate) struct Kubeconfig(Vec<Document>);

struct Document {
    path: PathBuf,
    content: Value,
}

/// What a context refers to. Its paths no longer depend on the file that they came from.
pub(crate) struct Selection {
    pub(crate) cluster: Cluster,
    pub(crate) user: AuthInfo,
    pub(crate) namespace: Option<String>,
}

#[derive(Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

impl Kubeconfig {
    /// Reads the files that exist.
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut documents = Vec::new();
        for path in paths {
            match read_text(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                read => {
                    let text = read.with_context(|| format!("cannot read {}", path.display()))?;
                    documents.extend(parse(path, &text)?);
                }
            }
        }
        Ok(Self(documents))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn current_context(&self) -> Option<&str> {
        let mut names = self.0.iter().filter_map(|it| it.content["current-context"].as_str());
        names.find(|name| !name.is_empty())
    }

    pub(crate) fn select(&self, name: &str) -> Result<Selection> {
        let (context, _): (Context, _) =
            self.find("context", name)?.with_context(|| format!("there is no context {name}"))?;
        let cluster = context.cluster.with_context(|| format!("context {name} has no cluster"))?;
        let (mut cluster, folder): (Cluster, _) = (self.find("cluster", &cluster)?)
            .with_context(|| format!("there is no cluster {cluster}"))?;
        resolve(&mut cluster.certificate_authority, folder);

        let user = self.find("user", &context.user.unwrap_or_default())?;
        let (mut user, folder): (AuthInfo, _) = user.unwrap_or((AuthInfo::default(), folder));
        for path in [&mut user.client_certificate, &mut user.client_key, &mut user.token_file] {
            resolve(path, folder);
        }
        if let Some(exec) = &mut user.exec {
            // A bare name is looked up in `PATH`.
            if exec.command.as_ref().is_some_and(|it| it.contains(std::path::is_separator)) {
                resolve(&mut exec.command, folder);
            }
            exec.cluster = exec.provide_cluster_info.then(|| (&cluster).try_into()).transpose()?;
        }
        Ok(Selection { cluster, user, namespace: context.namespace })
    }

    /// The first `context`, `cluster` or `user` of this name, and the folder of its file.
    fn find<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<(T, &Path)>> {
        let found = self.0.iter().find_map(|Document { path, content }| {
            let entries = content[format!("{kind}s")].as_array()?;
            Some((path, entries.iter().find(|entry| entry["name"] == name)?))
        });
        let Some((path, entry)) = found else { return Ok(None) };
        let mut fields = entry[kind].as_object().cloned().unwrap_or_default();
        // To kubectl, an empty string is a field that is not set.
        fields.retain(|_, value| *value != "");
        let entry = serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
            anyhow!("{}: {kind} {name} has an invalid {}", path.display(), error.path())
        })?;
        Ok(Some((entry, path.parent().unwrap_or(path))))
    }
}

fn parse(path: &Path, text: &str) -> Result<Vec<Document>> {
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    let parsed = serde_saphyr::from_multiple_with_options(text, options);
    let documents: Vec<Value> = parsed.map_err(|error| {
        let line = error.location().map(|at| format!(" at line {}", at.line()));
        anyhow!("{} is not valid YAML{}", path.display(), line.unwrap_or_default())
    })?;
    ensure!(documents.iter().all(Value::is_object), "{} is not a kubeconfig", path.display());
    Ok(documents.into_iter().map(|content| Document { path: path.into(), content }).collect())
}

fn resolve(path: &mut Option<String>, folder: &Path) {
    if let Some(path) = path {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "
current-context: a
contexts: [{name: a, context: {cluster: c, user: u, namespace: ''}}]
clusters: [{name: c, cluster: {server: 'https://one', certificate-authority: ca.crt}}]
users: [{name: u, user: {token: '', tokenFile: /token, exec: {command: login}}}]
";

    /// The server that these files lead to, or the error. A missing file comes first.
    fn server(files: &[&[u8]]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let paths: Vec<_> = (0..=files.len()).map(|n| folder.path().join(n.to_string())).collect();
        paths[1..].iter().zip(files).for_each(|(path, it)| std::fs::write(path, it).unwrap());
        let selected =
            Kubeconfig::read(&paths).and_then(|it| it.select(it.current_context().unwrap()));
        match selected {
            Ok(it) => it.cluster.server.unwrap(),
            Err(error) => format!("{error:#}").replace(folder.path().to_str().unwrap(), ""),
        }
    }

    #[test]
    fn the_first_file_that_says_something_wins() {
        let other = "clusters: [{name: c, cluster: {server: 'https://two'}}]";
        for (first, expected) in [
            ("", "https://one"),
            ("# nothing yet\n", "https://one"),
            ("current-context: ''\nclusters: null", "https://one"),
            ("contexts: [{name: unused, context: {namespace: [1]}}]", "https://one"),
            ("current-context: b\ncurrent-context: a", "https://one"),
            (WHOLE, "https://one"),
            (other, "https://two"),
            ("current-context: b", "there is no context b"),
            ("contexts: [{name: a, context: {cluster: d}}]", "there is no cluster d"),
            ("contexts: [{name: a, context: {cluster: ''}}]", "context a has no cluster"),
        ] {
            assert_eq!(server(&[first.as_bytes(), WHOLE.as_bytes()]), expected, "{first}");
        }
    }

    #[test]
    fn a_file_from_windows_is_read_alike() {
        let text = format!("\u{feff}{}", WHOLE.replace('\n', "\r\n"));
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(server(&[text.as_bytes()]), "https://one");
        assert_eq!(server(&[&utf16]), "https://one");
    }

    #[test]
    fn an_error_says_where_and_quotes_nothing() {
        for (first, expected) in [
            ("a: b\ntoken: s3cret: x", "/1 is not valid YAML at line 2"),
            ("s3cret", "/1 is not a kubeconfig"),
            ("users: [{name: u, user: {exec: s3cret}}]", "/1: user u has an invalid exec"),
        ] {
            assert_eq!(server(&[first.as_bytes(), WHOLE.as_bytes()]), expected);
        }
    }

    #[test]
    fn paths_start_at_their_file_and_empty_strings_are_unset() {
        let kubeconfig = Kubeconfig(parse(Path::new("/etc/kube/config"), WHOLE).unwrap());
        let Selection { cluster, user, namespace } = kubeconfig.select("a").unwrap();
        assert_eq!(cluster.certificate_authority.unwrap(), "/etc/kube/ca.crt");
        assert_eq!(user.token_file.unwrap(), "/token");
        assert_eq!(user.exec.unwrap().command.unwrap(), "login");
        assert!(namespace.is_none() && user.token.is_none());
    }
}
