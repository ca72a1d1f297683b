//! A kind of Application as the cluster serves it: what is kept of its CRD.

use fleetwright_api_types::{
    APPLICATION_GROUP, ReleaseTemplate,
    json::{condition, is_true, text},
    keys::{DEFINITION_LABEL, TERMS},
};
use fleetwright_ownership::{MANAGER, ObjectKey};
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde::{Deserialize, Serialize};

use crate::metadata::Metadata;

pub(crate) const VERSION: &str = "v1alpha1";

/// Helm's limit.
pub(crate) const LONGEST_RELEASE_NAME: usize = 53;

/// The part of a definition that its Applications are reconciled by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReleaseSettings {
    pub(crate) release: ReleaseTemplate,
    /// The paths of the values that the chart requires, outside of lists and maps.
    pub(crate) required: Vec<Vec<String>>,
    /// Of the CRD's spec. The API server respells that, so it cannot be compared.
    pub(crate) digest: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Served {
    pub(crate) meta: Metadata,
    pub(crate) resource: ApiResource,
    /// The definition that it was made from. None if it is not ours.
    pub(crate) definition: Option<String>,
    pub(crate) settings: Option<ReleaseSettings>,
    /// Someone else has written its schema.
    pub(crate) drifted: bool,
    pub(crate) established: bool,
    /// Why the API server does not accept its names.
    pub(crate) refusal: Option<String>,
}

impl Served {
    pub(crate) fn of(crd: &DynamicObject) -> Self {
        let name = |key: &str| text(&crd.data["spec"]["names"][key]);
        let kind = GroupVersionKind::gvk(APPLICATION_GROUP, VERSION, name("kind"));
        let in_our_group = crd.data["spec"]["group"] == APPLICATION_GROUP;
        let ours = crd.managed_fields().iter().filter(|it| it.manager.as_deref() == Some(MANAGER));
        let mut ours = ours.filter_map(|it| it.fields_v1.as_ref());
        let names = condition(&crd.data["status"], "NamesAccepted");
        Self {
            meta: Metadata::of(&crd.metadata),
            resource: ApiResource::from_gvk_with_plural(&kind, name("plural")),
            definition: crd.labels().get(DEFINITION_LABEL).filter(|_| in_our_group).cloned(),
            settings: crd.annotations().get(TERMS).and_then(|it| serde_json::from_str(it).ok()),
            drifted: !ours.any(|fields| fields.0["f:spec"]["f:versions"].is_object()),
            established: is_true(&crd.data["status"], "Established"),
            refusal: (names["status"] == "False").then(|| text(&names["message"]).into()),
        }
    }

    /// One of its Applications. Without a namespace and a name, all of them.
    pub(crate) fn target(&self, namespace: Option<&str>, name: &str) -> ObjectKey {
        let (resource, namespace) = (self.resource.clone(), namespace.map(Into::into));
        ObjectKey { resource, namespace, name: name.into() }
    }

    pub(crate) fn prefix(&self) -> Option<&str> {
        Some(&self.settings.as_ref()?.release.prefix)
    }
}
