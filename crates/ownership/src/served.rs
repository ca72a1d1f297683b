//! Asks whether a kind still exists, which every account may do.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde::de::DeserializeOwned;

use crate::{Error, Writer};

impl Writer {
    /// Whether any version of `group` serves `kind`. If none does, no such object exists.
    pub async fn serves(&self, group: &str, kind: &str) -> Result<bool, Error> {
        for path in self.version_paths(group).await? {
            let served: APIResourceList = self.discover(&path).await?;
            if served.resources.iter().any(|resource| resource.kind == kind) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn version_paths(&self, group: &str) -> Result<Vec<String>, Error> {
        if group.is_empty() {
            return Ok(vec!["/api/v1".into()]);
        }
        let all: APIGroupList = self.discover("/apis").await?;
        let versions =
            all.groups.into_iter().filter(|it| it.name == group).flat_map(|it| it.versions);
        Ok(versions.map(|version| format!("/apis/{}", version.group_version)).collect())
    }

    async fn discover<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        let request = http::Request::get(path).body(Vec::new());
        self.send("get", &path, request.map_err(kube::core::request::Error::BuildRequest)).await
    }
}
