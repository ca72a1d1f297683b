//! A kind of Application as the cluster serves it: what is kept of its CRD.

use fleetwright_api_types::{
    APPLICATION_GROUP, ReleaseTemplate,
    keys::{DEFINITION_LABEL, TERMS},
};
use fleetwright_ownership::{MANAGER, ObjectKey};
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde::{Deserialize, Serialize};

use crate::{head::Head, verdict::condition};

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
    pub(crate) head: Head,
    pub(crate) resource: ApiResource,
    /// The definition that it was made from. None if it is not ours.
    pub(crate) definition: Option<String>,
    pub(crate) terms: Option<ReleaseSettings>,
    /// Someone else has written its schema.
    pub(crate) drifted: bool,
    pub(crate) established: bool,
    /// Why the API server does not accept its names.
    pub(crate) refusal: Option<String>,
}

impl Served {
    pub(crate) fn of(crd: &DynamicObject) -> Self {
        let name = |key: &str| crd.data["spec"]["names"][key].as_str().unwrap_or_default();
        let kind = GroupVersionKind::gvk(APPLICATION_GROUP, VERSION, name("kind"));
        let in_our_group = crd.data["spec"]["group"] == APPLICATION_GROUP;
        let ours = crd.managed_fields().iter().filter(|it| it.manager.as_deref() == Some(MANAGER));
        let mut ours = ours.filter_map(|it| it.fields_v1.as_ref());
        let names = condition(&crd.data["status"], "NamesAccepted");
        Self {
            head: Head::of(&crd.metadata),
            resource: ApiResource::from_gvk_with_plural(&kind, name("plural")),
            definition: crd.labels().get(DEFINITION_LABEL).filter(|_| in_our_group).cloned(),
            terms: crd.annotations().get(TERMS).and_then(|text| serde_json::from_str(text).ok()),
            drifted: !ours.any(|fields| fields.0["f:spec"]["f:versions"].is_object()),
            established: condition(&crd.data["status"], "Established")["status"] == "True",
            refusal: (names["status"] == "False")
                .then(|| names["message"].as_str().unwrap_or_default().into()),
        }
    }

    /// One of its Applications. Without a namespace and a name, all of them.
    pub(crate) fn target(&self, namespace: Option<&str>, name: &str) -> ObjectKey {
        let (resource, namespace) = (self.resource.clone(), namespace.map(Into::into));
        ObjectKey { resource, namespace, name: name.into() }
    }

    pub(crate) fn prefix(&self) -> Option<&str> {
        Some(&self.terms.as_ref()?.release.prefix)
    }
}
