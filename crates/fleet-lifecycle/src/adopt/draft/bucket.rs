//! The place in object storage, which a workload without disks must name.

use fleetwright_api_types::Bucket;
use serde_json::json;

use super::Drafter;
use crate::adopt::{
    Found,
    found::{items, text},
};

const ENDPOINTS: [&str; 3] = ["S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"];
const REGIONS: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];

impl Drafter<'_> {
    pub(super) fn add_bucket(&mut self) {
        let found = self.found;
        let is_needed = found.claim_templates().is_empty() || found.is_cellds();
        let url = self.options.bucket.clone().or_else(|| is_needed.then(|| self.guess_url())?);
        let Some(url) = url else { return };
        let first_of = |names: &[&str]| {
            let mut plain = variables(found).filter(|(_, value)| !value.contains(['@', ' ']));
            plain.find(|(name, _)| names.contains(name)).map(|(_, value)| value.into())
        };
        let (endpoint, region) = (first_of(&ENDPOINTS), first_of(&REGIONS));
        self.spec()["bucket"] = json!(Bucket { url, endpoint, region, credentials_secret: None });
    }

    fn guess_url(&mut self) -> Option<String> {
        let found = self.found;
        let is_url = |url: &str| Bucket { url: url.into(), ..Bucket::default() }.validate().is_ok();
        if let Some((name, url)) = variables(found).find(|(_, value)| is_url(value)) {
            self.note(format!(
                "spec.bucket.url comes from the variable {name}. No other Fleet can then use that \
                 place; pass --bucket if it is the wrong one."
            ));
            return Some(url.into());
        }
        found.claim_templates().is_empty().then(|| {
            self.note(
                "The workload has no claim templates, so this is a Bucket fleet, and \
                 spec.bucket.url is a placeholder. Pass --bucket to reserve its real place.",
            );
            format!("s3://placeholder/{}/{}", self.namespace(), found.name())
        })
    }
}

/// The names and values of the variables that are plain text.
fn variables(found: &Found) -> impl Iterator<Item = (&str, &str)> {
    let containers = items(&found.spec()["template"]["spec"]["containers"]).iter();
    let all = containers.flat_map(|container| items(&container["env"]));
    let all = all.map(|variable| (text(&variable["name"]), text(&variable["value"])));
    all.filter(|(_, value)| !value.is_empty() && !value.contains('$'))
}
