//! What a check can find.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use crate::Crd;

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

macro_rules! rules {
    ($($rule:ident $name:literal,)*) => {
        /// The kind of a finding. `docs/check.md` describes each.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$rule,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Rule::$rule => $name,)*
                }
            }
        }
    };
}

rules! {
    ValuePruned "value-pruned",
    ValueOverwritten "value-overwritten",
    ObjectDeleted "object-deleted",
    ObjectInvalid "object-invalid",
    DefaultRelied "default-relied-on",
    OwnerVersionGone "owner-version-gone",
    Unknown "unknown",
    RequirementUnmet "requirement-unmet",
    CrdAdded "crd-added",
    CrdRemoved "crd-removed",
    CrdRefused "crd-refused",
    CrdRenamed "crd-renamed",
    ScopeChanged "scope-changed",
    ConversionChanged "conversion-changed",
    VersionAdded "version-added",
    VersionRemoved "version-removed",
    VersionUnserved "version-unserved",
    StoredVersionRemoved "stored-version-removed",
    StorageVersionChanged "storage-version-changed",
    VersionsDiffer "versions-differ",
    SubresourceChanged "subresource-changed",
    SelectableFieldRemoved "selectable-field-removed",
    FieldRemoved "field-removed",
    FieldNotStored "field-not-stored",
    FieldNotServed "field-not-served",
    FieldAdded "field-added",
    TypeChanged "type-changed",
    ListTypeChanged "list-type-changed",
    MapTypeChanged "map-type-changed",
    UnknownFieldsPruned "unknown-fields-pruned",
    EmbeddedResourceChanged "embedded-resource-changed",
    RequiredAdded "required-added",
    EnumNarrowed "enum-narrowed",
    BoundNarrowed "bound-narrowed",
    PatternChanged "pattern-changed",
    FormatChanged "format-changed",
    NullableRemoved "nullable-removed",
    CombinationChanged "combination-changed",
    CelRuleAdded "cel-rule-added",
    DefaultAdded "default-added",
    DefaultChanged "default-changed",
    DefaultRemoved "default-removed",
    Loosened "loosened",
    DescriptionChanged "description-changed",
}

impl Rule {
    /// Whether this is about actual objects, or hides what happens to them.
    pub fn harms_objects(self) -> bool {
        self <= Rule::RequirementUnmet
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let name = String::deserialize(input)?;
        let rule = Rule::ALL.iter().find(|rule| rule.name() == name);
        rule.copied().ok_or_else(|| D::Error::custom(format!("there is no rule `{name}`")))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Severity::Notice => "notice",
            Severity::Breaking => "breaking",
            Severity::Loss => "loss",
        })
    }
}

impl Finding {
    /// A finding about a CRD as a whole.
    pub fn new(crd: &str, rule: Rule, severity: Severity, message: impl Into<String>) -> Self {
        let (crd, message) = (crd.into(), message.into());
        let (version, path, object, detail) = (None, None, None, None);
        Self { crd, version, rule, severity, path, object, detail, message, value: None }
    }

    /// Something that could not be checked, and so does not count as safe.
    pub fn unknown(crd: &Crd, message: impl Into<String>) -> Self {
        Self::new(crd.name(), Rule::Unknown, Severity::Breaking, message)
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
