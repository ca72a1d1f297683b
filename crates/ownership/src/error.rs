//! Why a request failed, sorted by what the caller can do about it.

use kube::core::Status;

const THROTTLING: &str = "the API server is throttling requests";

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot {verb} {object}: {failure}")]
pub struct Error {
    /// The verb, as RBAC spells it.
    pub verb: &'static str,
    /// The kind and name of the object, or the resource of a list.
    pub object: String,
    /// What went wrong.
    pub failure: Failure,
}

/// The kinds of failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Read again and decide again.
    #[error("it changed since it was read")]
    Stale,
    /// The object, or its kind, does not exist.
    #[error("it does not exist")]
    Missing,
    /// The object has our name and belongs to someone else.
    #[error("it exists and {0}")]
    NotOurs(String),
    /// The object is on its way out, and its name will be free.
    #[error("an earlier one is still being deleted")]
    Leaving,
    /// RBAC does not allow the request. The text is the API server's, and names verb and resource.
    #[error("{0}")]
    Denied(String),
    /// The API server finds the object invalid.
    #[error("{0}")]
    Invalid(String),
    /// Admission, such as a quota or a policy, refuses the request.
    #[error("{0}")]
    Refused(String),
    /// A disruption budget does not allow an eviction now.
    #[error("a disruption budget does not allow it now")]
    Budget,
    /// Try again. The write may or may not have happened.
    #[error("{0}")]
    Unavailable(String),
}

impl Failure {
    /// Whether the API server is [unavailable](Self::Unavailable) because it answers 429.
    pub fn is_throttling(&self) -> bool {
        matches!(self, Self::Unavailable(why) if why.starts_with(THROTTLING))
    }
}

impl Error {
    /// A failure to `verb` this object.
    pub fn new(verb: &'static str, object: impl ToString, failure: Failure) -> Self {
        Self { verb, object: object.to_string(), failure }
    }

    /// Sorts an error of kube.
    pub fn from_kube(verb: &'static str, object: impl ToString, error: &kube::Error) -> Self {
        let failure = match error {
            kube::Error::Api(status) => classify(status),
            kube::Error::Service(cause) => Failure::Unavailable(cause.to_string()),
            other => Failure::Unavailable(other.to_string()),
        };
        Self::new(verb, object, failure)
    }
}

fn classify(status: &Status) -> Failure {
    let message = without_patched_object(&status.message);
    let says = |text: &str| status.message.contains(text);
    match status.code {
        401 => Failure::Unavailable(
            "the API server does not accept your credentials; renew them".into(),
        ),
        404 => Failure::Missing,
        409 => Failure::Stale,
        403 if says(" cannot ") && says(" resource ") => Failure::Denied(message),
        403 => Failure::Refused(message),
        429 if says("disruption budget") => Failure::Budget,
        429 => Failure::Unavailable(format!("{THROTTLING}: {message}")),
        400 | 422 if says("denied") => Failure::Refused(message),
        // A UID in a patch is a precondition only in that it cannot change.
        422 if says("metadata.uid") => Failure::Stale,
        400 | 413 | 422 => Failure::Invalid(message),
        // Server-side apply reports a duplicate list key or an unknown field as its own failure.
        500 if says("failed to create typed patch object") => Failure::Invalid(message),
        500 if says("more than one PodDisruptionBudget") => Failure::Refused(message),
        _ => Failure::Unavailable(message),
    }
}

/// The API server quotes the whole object when it cannot decode the result of a patch.
fn without_patched_object(message: &str) -> String {
    let quoted = message.split_once("patch: Invalid value: \"{");
    match quoted.and_then(|(_, rest)| rest.rsplit_once("}\": ")) {
        Some((_, cause)) => {
            format!("the patch is invalid: {}", cause.trim_start_matches("strict decoding error: "))
        }
        None => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_patch_does_not_repeat_the_object() {
        let message = r#" "" is invalid: patch: Invalid value: "{\"token\":\"x\"}": strict decoding error: unknown field "a""#;
        assert_eq!(without_patched_object(message), r#"the patch is invalid: unknown field "a""#);
    }

    #[test]
    fn answers_are_sorted_by_what_can_be_done() {
        for (code, message, kind) in [
            (409, "the object has been modified", "Stale"),
            (422, "metadata.uid: Invalid value: field is immutable", "Stale"),
            (403, r#"User "op" cannot patch resource "services" in API group """#, "Denied"),
            (403, "exceeded quota: services", "Refused"),
            (403, "the storageclass that provisions the pvc must support resize", "Refused"),
            (400, r#"admission webhook "w" denied the request"#, "Refused"),
            (422, "spec.template.spec.containers[0].image: Required value", "Invalid"),
            (500, "failed to create typed patch object: duplicate entries for key", "Invalid"),
            (429, "Cannot evict pod as it would violate the pod's disruption budget.", "Budget"),
            (429, "Too many requests", "Unavailable(\"the API server is throttling"),
            (500, "etcdserver: leader changed", "Unavailable"),
        ] {
            let failure = classify(&Status::failure(message, "").with_code(code));
            assert!(format!("{failure:?}").starts_with(kind), "{message}: {failure:?}");
        }
    }
}
