//! The parts of a CRD's `spec.conversion` that are not in its manifest, because something in the
//! cluster injects them. No I/O.

use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value;

use crate::managed_fields::ManagedFields;

const CLIENT_CONFIG: &str = "/conversion/webhook/clientConfig";
const VERSIONS: [&str; 2] = ["spec", "versions"];
const WEBHOOK: [&str; 3] = ["spec", "conversion", "webhook"];
const CA_BUNDLE: [&str; 5] = ["spec", "conversion", "webhook", "clientConfig", "caBundle"];

/// The CRD spec `wanted`, with what was injected into the spec `live`. A field counts as injected
/// if, by `owners`, it does not belong to whoever applies the CRD's versions.
pub(super) fn keep_injected(live: &Value, wanted: &Value, owners: &ManagedFields) -> Value {
    let mut spec = wanted.clone();
    let Some(client) = live.pointer(CLIENT_CONFIG) else { return spec };
    let is_injected = |path: &[&str]| owners.are_owned_apart(path, &VERSIONS);
    if wanted["conversion"].is_null() && is_injected(&WEBHOOK) {
        spec["conversion"] = live["conversion"].clone();
    } else if let Some(Value::Object(own)) = spec.pointer_mut(CLIENT_CONFIG)
        && let Some(bundle) = client.get("caBundle")
        && (is_injected(&CA_BUNDLE) || !own.get("caBundle").is_some_and(holds_a_certificate))
    {
        own.insert("caBundle".into(), bundle.clone());
    }
    spec
}

/// Whether two CRD specs are the same, but for what an injector may change at any time.
pub(super) fn is_same_spec(one: &Value, other: &Value) -> bool {
    let without_client = |spec: &Value| {
        let mut spec = spec.clone();
        spec.pointer_mut(CLIENT_CONFIG).map(Value::take);
        spec
    };
    without_client(one) == without_client(other)
}

/// Manifests often have a placeholder instead, such as one encoded line break.
fn holds_a_certificate(bundle: &Value) -> bool {
    let has_header = |pem: ByteString| String::from_utf8_lossy(&pem.0).contains("-----BEGIN ");
    ByteString::deserialize(bundle).is_ok_and(has_header)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hooked(bundle: Option<&str>) -> Value {
        let mut client = json!({"url": "https://hook"});
        if let Some(bundle) = bundle {
            client["caBundle"] = json!(ByteString(bundle.into()));
        }
        json!({"conversion": {"strategy": "Webhook", "webhook": {"clientConfig": client}}})
    }

    /// Helm owns the versions, and `manager` the webhook with its bundle.
    fn owners(manager: &str) -> ManagedFields {
        let webhook =
            json!({"f:conversion": {"f:webhook": {"f:clientConfig": {"f:caBundle": {}}}}});
        let owner = |manager, spec| {
            let entry = json!({"manager": manager, "fieldsV1": {"f:spec": spec}});
            ManagedFields::of(&json!({"metadata": {"managedFields": [entry]}}))
        };
        owner("helm", json!({"f:versions": {}})).union(&owner(manager, webhook))
    }

    #[test]
    fn what_a_manifest_does_not_decide_stays() {
        let (live, fresh) = (hooked(Some("-----BEGIN live")), hooked(Some("-----BEGIN fresh")));
        let none = json!({"conversion": {"strategy": "None"}});
        for (manifest, manager, expected) in [
            (&hooked(None), "helm", &live),
            (&hooked(Some("\n")), "helm", &live),
            (&fresh, "helm", &fresh),
            (&fresh, "injector", &live),
            (&json!({}), "helm", &json!({})),
            (&json!({}), "injector", &live),
            (&none, "injector", &none),
        ] {
            let spec = keep_injected(&live, manifest, &owners(manager));
            assert_eq!(spec, *expected, "{manifest} with {manager}");
        }
        assert!(is_same_spec(&live, &fresh) && !is_same_spec(&live, &none));
    }
}
