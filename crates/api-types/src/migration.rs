//! The Migration resource.

use std::fmt;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, LabelSelector};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DefaultOnError, VecSkipError, serde_as, skip_serializing_none};

use crate::{Duration, FieldRule};

/// Which objects move to which Kind, and how.
#[skip_serializing_none]
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "fleetwright.dev",
    version = "v1alpha1",
    kind = "Migration",
    doc = "A Migration gives each object of one Kind a same-named object of another, and hands \
           its children over. It never deletes a source, and deleting it undoes nothing.",
    status = "MigrationStatus",
    derive = "PartialEq",
    printcolumn(name = "From", type_ = "string", json_path = ".spec.from.kind"),
    printcolumn(name = "To", type_ = "string", json_path = ".spec.to.kind"),
    printcolumn(name = "Sources", type_ = "integer", json_path = ".status.sources"),
    printcolumn(name = "Migrated", type_ = "integer", json_path = ".status.migrated"),
    printcolumn(name = "Problems", type_ = "integer", json_path = ".status.problemCount"),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MigrationSpec {
    /// The Kind of the sources. Immutable.
    pub from: KindRef,
    /// The Kind of the targets. Immutable.
    pub to: KindRef,
    /// Migrate, only report what that would do (DryRun), or give the children back and remove the
    /// targets (Revert). Migrate if unset.
    pub mode: Option<MigrationMode>,
    /// The namespaces whose sources move. All, if unset.
    pub namespaces: Option<Vec<String>>,
    /// The labels of the sources that move. All, if unset.
    pub selector: Option<LabelSelector>,
    /// How a source's fields become its target's, in order.
    pub fields: Option<Vec<FieldRule>>,
    /// Deployments that are kept at zero replicas until every target exists and every child has
    /// moved.
    pub hold_controllers: Option<Vec<DeploymentRef>>,
    /// How long they may be kept there. 15m if unset.
    pub hold_timeout: Option<Duration>,
    /// API groups that are not searched for children.
    pub ignore_groups: Option<Vec<String>>,
    /// The account that the operator acts as, in its own namespace. `fleetwright migrate` acts as
    /// its caller instead.
    pub service_account_name: Option<String>,
}

impl MigrationSpec {
    pub fn mode(&self) -> MigrationMode {
        self.mode.unwrap_or_default()
    }

    pub fn namespaces(&self) -> &[String] {
        self.namespaces.as_deref().unwrap_or_default()
    }

    pub fn fields(&self) -> &[FieldRule] {
        self.fields.as_deref().unwrap_or_default()
    }

    pub const DEFAULT_HOLD_TIMEOUT: Duration = Duration::from_secs(15 * 60);

    pub fn hold_controllers(&self) -> &[DeploymentRef] {
        self.hold_controllers.as_deref().unwrap_or_default()
    }

    pub fn hold_timeout(&self) -> Duration {
        self.hold_timeout.unwrap_or(Self::DEFAULT_HOLD_TIMEOUT)
    }

    pub fn ignore_groups(&self) -> &[String] {
        self.ignore_groups.as_deref().unwrap_or_default()
    }

    pub fn shares_a_namespace_with(&self, other: &Self) -> bool {
        let (own, theirs) = (self.namespaces(), other.namespaces());
        own.is_empty() || theirs.is_empty() || own.iter().any(|it| theirs.contains(it))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KindRef {
    /// Its group and version, such as books.example.com/v1.
    pub api_version: String,
    /// Its name, such as Cluster.
    pub kind: String,
}

impl KindRef {
    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(&self) -> &str {
        self.api_version.rsplit('/').next().unwrap_or_default()
    }

    /// Whether both name the same objects, in whichever version.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        (self.group(), &self.kind) == (other.group(), &other.kind)
    }
}

/// `Kind.group`.
impl fmt::Display for KindRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.kind, self.group())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MigrationMode {
    #[default]
    Migrate,
    DryRun,
    Revert,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeploymentRef {
    /// Namespace of the Deployment.
    pub namespace: String,
    /// Name of the Deployment.
    pub name: String,
}

/// What the last pass found.
#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MigrationStatus {
    /// The generation of the spec that this status describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde_as(deserialize_as = "DefaultOnError<VecSkipError<_>>")]
    pub conditions: Vec<Condition>,
    #[serde(flatten)]
    pub counts: MigrationCounts,
    /// How many problems there are, warnings included.
    #[serde(default)]
    pub problem_count: u32,
    /// The first 50 of them, warnings last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<MigrationProblem>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MigrationCounts {
    /// How many sources are selected.
    #[serde(default)]
    pub sources: u32,
    /// How many of them have a target.
    #[serde(default)]
    pub targets: u32,
    /// How many of them are marked as migrated.
    #[serde(default)]
    pub migrated: u32,
    /// How many children name one of those targets as an owner.
    #[serde(default)]
    pub children_moved: u32,
    /// How many children name a source as an owner.
    #[serde(default)]
    pub children_left: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct MigrationProblem {
    /// Whether it is only worth knowing, and holds nothing up.
    #[serde(default)]
    pub warning: bool,
    /// The problem in one word.
    pub reason: String,
    /// The source as NAMESPACE/NAME, or the API group or kind that could not be searched.
    pub object: String,
    /// The cause and the next step.
    pub message: String,
}
