//! What is read of a CRD: the names of its fields. Its whole schema would take megabytes.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

/// A CRD's `spec`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Version {
    pub name: String,
    pub served: bool,
    schema: Schema,
    subresources: Option<Subresources>,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct Schema {
    #[serde(default, rename = "openAPIV3Schema")]
    root: Fields,
}

#[derive(Clone, Debug, Deserialize)]
struct Subresources {
    status: Option<IgnoredAny>,
}

/// What a value may hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    pub properties: BTreeMap<String, Fields>,
    pub items: Option<Box<Fields>>,
    additional_properties: Option<Values>,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub keeps_all: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Values {
    Described(Box<Fields>),
    /// `true`, which keeps no field of a value.
    Bare(IgnoredAny),
}

impl Version {
    pub fn fields(&self) -> &Fields {
        &self.schema.root
    }

    pub fn has_status(&self) -> bool {
        self.subresources.as_ref().is_some_and(|it| it.status.is_some())
    }
}

impl Fields {
    /// Those of a map's values.
    pub fn values(&self) -> Option<&Self> {
        static NONE: Fields = Fields {
            properties: BTreeMap::new(),
            items: None,
            additional_properties: None,
            keeps_all: false,
        };
        self.additional_properties.as_ref().map(|values| match values {
            Values::Described(fields) => fields,
            Values::Bare(_) => &NONE,
        })
    }
}
