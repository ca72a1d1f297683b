//! A fleet's place in object storage, and when two places overlap.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Invalid;
use crate::text::non_empty;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bucket {
    /// `s3://BUCKET` or `s3://BUCKET/PREFIX`. Containers get it as FLEET_BUCKET_URL.
    pub url: String,
    /// URL of the object store, if it is not Amazon S3. Containers get it as
    /// FLEET_BUCKET_ENDPOINT.
    pub endpoint: Option<String>,
    /// Region of the bucket. Containers get it as FLEET_BUCKET_REGION.
    pub region: Option<String>,
    /// A Secret in the Fleet's namespace whose keys reach the containers as variables. The
    /// operator never reads it.
    pub credentials_secret: Option<String>,
}

impl Bucket {
    /// Empty when unset.
    pub fn endpoint(&self) -> &str {
        self.endpoint.as_deref().unwrap_or_default()
    }

    /// Empty when unset.
    pub fn region(&self) -> &str {
        self.region.as_deref().unwrap_or_default()
    }

    pub fn credentials_secret(&self) -> Option<&str> {
        non_empty(&self.credentials_secret)
    }

    /// The place that Pods in `namespace` reach by these names.
    pub fn location(&self, namespace: &str) -> Result<BucketLocation, Invalid> {
        let (bucket, prefix) = self.parts()?;
        Ok(BucketLocation::new(self.endpoint(), bucket, prefix, namespace))
    }

    /// An error does not repeat the URL, which may hold a key.
    pub fn validate(&self) -> Result<(), Invalid> {
        self.parts().map(drop)
    }

    /// The bucket's name and the prefix.
    fn parts(&self) -> Result<(&str, &str), Invalid> {
        let malformed =
            || Invalid::new("spec.bucket.url", "write s3://BUCKET or s3://BUCKET/PREFIX");
        let path = self.url.strip_prefix("s3://").ok_or_else(malformed)?;
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        let fits_bucket = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let breaks_prefix = |c: char| c.is_ascii_whitespace() || "?#".contains(c);
        if bucket.is_empty() || !bucket.chars().all(fits_bucket) || prefix.contains(breaks_prefix) {
            return Err(malformed());
        }
        if prefix.split('/').any(|segment| matches!(segment, "." | "..")) {
            return Err(Invalid::new("spec.bucket.url", "write the prefix without . or .."));
        }
        if self.endpoint().contains('@') {
            let fix = "move the credentials from the URL to spec.bucket.credentialsSecret";
            return Err(Invalid::new("spec.bucket.endpoint", fix));
        }
        Ok((bucket, prefix))
    }
}

/// A place in object storage, in one spelling.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BucketLocation {
    /// Host and port in lower case, without scheme or default port. Empty for Amazon S3.
    pub endpoint: String,
    pub bucket: String,
    /// Segments joined by single slashes. Empty for the whole bucket.
    pub prefix: String,
}

impl BucketLocation {
    /// To Pods in `namespace`, a host without a dot is a Service of that namespace.
    pub fn new(endpoint: &str, bucket: &str, prefix: &str, namespace: &str) -> Self {
        Self {
            endpoint: store_of(endpoint, namespace),
            bucket: bucket.to_ascii_lowercase(),
            prefix: segments(prefix).collect::<Vec<_>>().join("/"),
        }
    }

    /// Whether one place holds the other. Whole segments count: `a` holds `a/b` but not `ab`.
    pub fn overlaps(&self, other: &Self) -> bool {
        (&self.endpoint, &self.bucket) == (&other.endpoint, &other.bucket)
            && segments(&self.prefix).zip(segments(&other.prefix)).all(|(a, b)| a == b)
    }
}

impl fmt::Display for BucketLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}", self.bucket)?;
        if !self.prefix.is_empty() {
            write!(f, "/{}", self.prefix)?;
        }
        if !self.endpoint.is_empty() {
            write!(f, " at {}", self.endpoint)?;
        }
        Ok(())
    }
}

fn segments(prefix: &str) -> impl Iterator<Item = &str> {
    prefix.split('/').filter(|segment| !segment.is_empty())
}

/// Leans towards calling two endpoints one store: a false conflict is loud, a missed one loses data.
fn store_of(endpoint: &str, namespace: &str) -> String {
    let endpoint = endpoint.to_ascii_lowercase();
    let address = endpoint.split_once("://").map_or(&*endpoint, |(_, rest)| rest);
    let authority = address.split('/').next().unwrap_or_default();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, port),
        _ => (authority, ""),
    };
    let host = host.trim_end_matches('.').trim_end_matches(".cluster.local");
    // In `SERVICE.NAMESPACE.svc.DOMAIN`, the cluster's domain can be any.
    let labels = host.split('.').enumerate();
    let labels = labels.take_while(|(index, label)| *index < 2 || *label != "svc");
    let mut host = labels.map(|(_, label)| label).collect::<Vec<_>>().join(".");
    if !matches!(&*host, "" | "localhost") && !host.contains(['.', '[']) {
        host = format!("{host}.{namespace}");
    }
    match port {
        _ if host.starts_with("s3") && host.ends_with(".amazonaws.com") => String::new(),
        "" | "80" | "443" => host,
        _ => format!("{host}:{port}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(url: &str, endpoint: &str) -> Result<BucketLocation, Invalid> {
        bucket(url, endpoint).location("shop")
    }

    fn bucket(url: &str, endpoint: &str) -> Bucket {
        Bucket { url: url.into(), endpoint: Some(endpoint.into()), ..Bucket::default() }
    }

    #[test]
    fn a_place_has_one_spelling() {
        for (url, endpoint, place) in [
            ("s3://b", "", "s3://b"),
            ("s3://b/", "", "s3://b"),
            ("s3://B//Up//down/", "", "s3://b/Up/down"),
            ("s3://b", "https://s3.eu-west-3.amazonaws.com", "s3://b"),
            ("s3://b", "HTTPS://Store.example:443/", "s3://b at store.example"),
            ("s3://b", "http://s3.data.svc.cluster.local.:8333", "s3://b at s3.data:8333"),
            ("s3://b", "http://[::1]", "s3://b at [::1]"),
            ("s3://b", "http://[::1]:9000", "s3://b at [::1]:9000"),
        ] {
            let location = locate(url, endpoint).unwrap();
            assert_eq!(location.to_string(), place);
            let BucketLocation { endpoint, bucket, prefix } = &location;
            assert_eq!(BucketLocation::new(endpoint, bucket, prefix, "blog"), location);
        }
    }

    #[test]
    fn a_service_is_one_store_by_each_of_its_names() {
        for (endpoint, namespace, store) in [
            ("minio:9000", "shop", "minio.shop:9000"),
            ("http://MinIO:9000/", "blog", "minio.blog:9000"),
            ("http://minio", "shop", "minio.shop"),
            ("minio.shop:9000", "blog", "minio.shop:9000"),
            ("minio.shop.svc:9000", "blog", "minio.shop:9000"),
            ("minio.shop.svc.cluster.local:9000", "blog", "minio.shop:9000"),
            ("minio.shop.svc.corp.example:9000", "blog", "minio.shop:9000"),
            ("minio.svc.svc:9000", "blog", "minio.svc:9000"),
            ("localhost:9000", "shop", "localhost:9000"),
            ("http://[::1]:9000", "shop", "[::1]:9000"),
            ("", "shop", ""),
        ] {
            let place = bucket("s3://b", endpoint).location(namespace).unwrap();
            assert_eq!(place.endpoint, store);
            assert_eq!(BucketLocation::new(store, "b", "", "other"), place);
        }
    }

    #[test]
    fn bad_urls_are_refused_without_being_repeated() {
        for url in
            ["", "b/p", "s3://", "s3:///p", "s3://id:hunter2@b", "s3://b/a/../c", "s3://b/?x"]
        {
            let error = locate(url, "").unwrap_err().to_string();
            assert!(error.starts_with("spec.bucket.url: ") && !error.contains("hunter2"), "{url}");
        }
        assert!(locate("s3://b", "https://id:hunter2@store.example").is_err());
    }

    #[test]
    fn places_overlap_when_one_holds_the_other() {
        for (a, b, overlap) in [
            ("s3://b/p", "s3://b/p/", true),
            ("s3://b", "s3://b/p", true),
            ("s3://b/p", "s3://b/p/q", true),
            ("s3://b/p", "s3://b/pq", false),
            ("s3://b/p/q", "s3://b/p/r", false),
            ("s3://b/p", "s3://c/p", false),
        ] {
            let (a, b) = (locate(a, "").unwrap(), locate(b, "").unwrap());
            assert_eq!((a.overlaps(&b), b.overlaps(&a)), (overlap, overlap), "{a} and {b}");
        }
        let elsewhere = locate("s3://b", "http://store.example").unwrap();
        assert!(!elsewhere.overlaps(&locate("s3://b", "").unwrap()));
    }
}
