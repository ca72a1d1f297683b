//! The Secrets that `toSecret` rules refer to.

use fleetwright_client::GuardedClient;
use fleetwright_ownership::{ObjectKey, Precondition};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::{Value, json};

use crate::{Credential, Error, object::Object};

/// Annotation on a Secret that we made: the Kind and name of the object that its value came from.
const ORIGIN: &str = "fleetwright.dev/credential-of";

/// Makes sure that the Secret has the credential. One that we did not make for this object is
/// only read.
pub(crate) async fn provide(
    client: &GuardedClient,
    object: &Value,
    credential: &Credential,
) -> Result<(), Error> {
    let Credential { path, secret, key, value, create } = credential;
    let target = ObjectKey::of::<Secret>(object.namespace().unwrap_or_default(), secret);
    let group = object["apiVersion"].as_str().and_then(|it| it.split('/').next());
    let origin = format!("{}.{}/{}", object.kind(), group.unwrap_or_default(), object.name());
    let refuse = |why: &str| {
        Err(Error::refused(format!("{}: {path} refers to {target}, {why}", object.full_name())))
    };
    let content = json!({"stringData": {key: value}});
    let read_back = |stored: Value| match stored["data"][key]
        == json!(value.clone().map(|it| ByteString(it.into())))
    {
        true => Ok(()),
        false => refuse("but admission changes what is written to that. Exempt this Secret"),
    };
    let Some(live) = client.get::<Secret>(&target).await? else {
        if !create {
            return refuse("which does not exist. Create it, or correct the reference");
        }
        let mut body = content;
        body["metadata"] = json!({"annotations": {ORIGIN: origin}});
        return read_back(client.create(&target, body).await?);
    };
    let ours = live.metadata.annotations.as_ref().and_then(|all| all.get(ORIGIN)) == Some(&origin);
    let held = live.data.as_ref().and_then(|data| data.get(key)).map(|bytes| &bytes.0[..]);
    match (held, value) {
        (Some(held), Some(value)) if held == value.as_bytes() => Ok(()),
        (Some(_), None) => Ok(()),
        _ if *create && ours => {
            let uid = live.metadata.uid.unwrap_or_default();
            read_back(client.patch(&target, Precondition::same_object(&uid), content).await?)
        }
        _ if *create => refuse("which is someone else's. Rename or remove that Secret"),
        (None, _) => refuse(&format!("which has no key {key}. Add it, or correct the reference")),
        (Some(_), Some(_)) => {
            refuse("which holds another value than the inline field. Remove the one that is wrong")
        }
    }
}
