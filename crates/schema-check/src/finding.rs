//! What a check can find.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One thing that an upgrade changes in a schema, or does to an object.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub crd: String,
    /// The old version, or the new one that the finding is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub rule: Rule,
    pub severity: Severity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// `namespace/name`, or `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    /// What tells this finding from another of its rule at the same place, such as the new limit.
    /// Unlike the message, it has no advice, and does not change with the rest of the CRD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    pub message: String,
    /// The object's value at `path`, only if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Notice,
    Breaking,
    Loss,
}

/// The kind of a finding. `docs/check.md` describes each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    ValuePruned,
    ValueOverwritten,
    ObjectDeleted,
    ObjectInvalid,
    DefaultReliedOn,
    OwnerVersionGone,
    Unknown,
    RequirementUnmet,
    CrdAdded,
    CrdRemoved,
    CrdRefused,
    CrdRenamed,
    ScopeChanged,
    ConversionChanged,
    VersionAdded,
    VersionRemoved,
    VersionUnserved,
    StoredVersionRemoved,
    StorageVersionChanged,
    VersionsDiffer,
    SubresourceChanged,
    SelectableFieldRemoved,
    FieldRemoved,
    FieldNotStored,
    FieldNotServed,
    FieldAdded,
    TypeChanged,
    ListTypeChanged,
    MapTypeChanged,
    UnknownFieldsPruned,
    EmbeddedResourceChanged,
    RequiredAdded,
    EnumNarrowed,
    BoundNarrowed,
    PatternChanged,
    FormatChanged,
    NullableRemoved,
    CombinationChanged,
    CelRuleAdded,
    DefaultAdded,
    DefaultChanged,
    DefaultRemoved,
    Loosened,
    DescriptionChanged,
}

impl Rule {
    /// Whether this is about actual objects, or hides what happens to them.
    pub(crate) fn harms_objects(self) -> bool {
        self <= Rule::RequirementUnmet
    }

    pub fn notice(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Notice, message)
    }

    pub fn breaking(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Breaking, message)
    }

    pub fn loss(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Loss, message)
    }

    /// A finding that has yet to be given its CRD, with [`Finding::in_crd`].
    pub(crate) fn finding(self, severity: Severity, message: impl Into<String>) -> Finding {
        let (crd, message) = (String::new(), message.into());
        let (version, path, object, detail) = (None, None, None, None);
        Finding { crd, version, rule: self, severity, path, object, detail, message, value: None }
    }
}

/// Displays each variant under the name that it has in JSON.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_serialized!(Rule, Severity, crate::schema::Type);

impl Finding {
    pub fn in_crd(self, name: &str) -> Self {
        Self { crd: name.into(), ..self }
    }

    pub fn in_version(self, version: &str) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// The root has no path.
    pub fn at(self, path: impl fmt::Display) -> Self {
        Self { path: Some(path.to_string()).filter(|path| !path.is_empty()), ..self }
    }

    pub fn detailed(self, detail: impl fmt::Display) -> Self {
        Self { detail: Some(detail.to_string()).filter(|detail| !detail.is_empty()), ..self }
    }

    pub fn of(self, object: &Value) -> Self {
        let field = |name: &str| object["metadata"][name].as_str().filter(|it| !it.is_empty());
        let name = field("name").or(field("generateName")).unwrap_or("(unnamed)");
        let name = field("namespace").map_or(name.into(), |within| format!("{within}/{name}"));
        Self { object: Some(name), ..self }
    }
}
