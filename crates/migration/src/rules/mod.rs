//! A Migration's field rules, checked once and then applied to objects. No I/O.

mod apply;
pub(crate) mod path;

pub(crate) use apply::Move;
pub use apply::{Applied, Credential};
use fleetwright_api_types::{DeploymentRef, Duration, FieldRule};
use fleetwright_schema_check::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::path::{Path, Segment};

/// A rule that is malformed, or that cannot be applied to an object. It never holds a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(String);

/// The field rules for one Kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldRules {
    group: String,
    kind: String,
    rules: Vec<Rule>,
    pub(crate) hold: HeldControllers,
}

/// The controllers that must not run while the rules are applied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeldControllers {
    pub(crate) deployments: Vec<DeploymentRef>,
    pub(crate) timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Move { from: Path, to: Path, as_list: bool },
    Set { path: Path, value: Value, if_absent: bool },
    ToSecret { from: Path, to: Path },
    Drop { path: Path },
}

/// The part of a Migration that the rules need.
#[derive(Deserialize)]
struct Manifest {
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    from: Kind,
    #[serde(default)]
    fields: Vec<FieldRule>,
    hold_controllers: Option<Vec<DeploymentRef>>,
    hold_timeout: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kind {
    api_version: String,
    kind: String,
}

impl FieldRules {
    /// Reads the rules of a Migration manifest.
    pub fn from_manifest(manifest: &Value) -> Result<Self, RuleError> {
        if manifest["kind"] != "Migration" {
            return Err(RuleError("this is not a Migration; write `kind: Migration`".into()));
        }
        let Manifest { spec } = serde_path_to_error::deserialize(manifest)
            .map_err(|error| RuleError(format!("{}: {}", error.path(), error.inner())))?;
        let deployments = spec.hold_controllers.unwrap_or_default();
        let hold = HeldControllers { deployments, timeout: spec.hold_timeout };
        Ok(Self { hold, ..Self::new(&spec.from.api_version, &spec.from.kind, &spec.fields)? })
    }

    /// Checks the rules for objects of this `apiVersion` and Kind.
    pub fn new(api_version: &str, kind: &str, rules: &[FieldRule]) -> Result<Self, RuleError> {
        let rule = |(index, rule)| {
            Rule::parse(rule).map_err(|why| RuleError(format!("spec.fields[{index}]: {why}")))
        };
        Ok(Self {
            group: api_version.split_once('/').map_or("", |(group, _)| group).into(),
            kind: kind.into(),
            rules: rules.iter().enumerate().map(rule).collect::<Result<_, _>>()?,
            hold: HeldControllers::default(),
        })
    }

    /// Whether the rules are for this Kind, in any version.
    pub fn applies_to(&self, group: &str, kind: &str) -> bool {
        (&*self.group, &*self.kind) == (group, kind)
    }

    /// Whether a rule moves or drops what is at this schema path, such as `spec.rules[].timeout`.
    pub fn accounts_for(&self, schema_path: &str) -> bool {
        let Ok(path) = Path::parse(schema_path) else { return false };
        self.sources().any(|source| source.contains(&path))
    }

    /// Removes the empty objects that the rules left behind and `schema` has no room for.
    pub fn sweep(&self, object: &mut Value, schema: &Version) {
        fn is_empty(value: &Value) -> bool {
            match value {
                Value::Object(fields) => fields.values().all(is_empty),
                Value::Array(items) => items.iter().all(is_empty),
                _ => false,
            }
        }
        for pruned in schema.pruned(object) {
            let path = Path::from(&pruned);
            if path.get(object).is_some_and(is_empty) && self.sources().any(|it| it.overlaps(&path))
            {
                path.remove(object);
            }
        }
    }

    /// The paths that values are taken from.
    fn sources(&self) -> impl Iterator<Item = &Path> {
        self.rules.iter().filter_map(Rule::source)
    }

    /// The paths that values are taken from or written to.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.sources().chain(self.rules.iter().filter_map(Rule::destination))
    }

    /// A move from outside `status` into it, which no single write can make.
    pub(crate) fn move_into_status(&self) -> Option<&Path> {
        let crossing = |rule: &&Rule| rule.source().is_some_and(|from| !from.is_in_status());
        self.rules
            .iter()
            .filter(crossing)
            .filter_map(Rule::destination)
            .find(|to| to.is_in_status())
    }
}

impl std::fmt::Display for FieldRules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.kind, self.group)
    }
}

impl Rule {
    fn parse(rule: &FieldRule) -> Result<Self, String> {
        let pair = |from: &str, to: &str| {
            let (from, to) = (field(from)?, field(to)?);
            if from.stem() != to.stem() {
                return Err(format!(
                    "{from} and {to} must be the same up to their last [] or {{}}"
                ));
            }
            Ok((from, to))
        };
        Ok(match rule {
            FieldRule::Move { from, to, as_list } => {
                let (from, to) = pair(from, to)?;
                Self::Move { from, to, as_list: *as_list }
            }
            FieldRule::ToSecret { from, to } => {
                let (from, to) = pair(from, to)?;
                Self::ToSecret { from, to }
            }
            FieldRule::Set { path, value, if_absent } => {
                Self::Set { path: field(path)?, value: value.clone(), if_absent: *if_absent }
            }
            FieldRule::Drop { path } => Self::Drop { path: field(path)? },
        })
    }

    fn source(&self) -> Option<&Path> {
        match self {
            Self::Move { from, .. } | Self::ToSecret { from, .. } => Some(from),
            Self::Drop { path } => Some(path),
            Self::Set { .. } => None,
        }
    }

    fn destination(&self) -> Option<&Path> {
        match self {
            Self::Move { to, .. } | Self::ToSecret { to, .. } => Some(to),
            Self::Set { path, .. } => Some(path),
            Self::Drop { .. } => None,
        }
    }
}

/// A path to a field that a rule may change.
fn field(text: &str) -> Result<Path, String> {
    let refuse = |why: &str| format!("the path {text:?} {why}");
    let path = Path::parse(text).map_err(refuse)?;
    match (path.key(0), path.key(1), path.0.last()) {
        (_, _, Some(Segment::Items | Segment::Values)) => Err(refuse("must end in a field's name")),
        (Some("metadata"), Some("labels" | "annotations" | "finalizers"), _) => Ok(path),
        (Some("metadata" | "apiVersion" | "kind"), ..) => Err(refuse(
            "is the object's identity; of metadata, rules can change labels, annotations and finalizers",
        )),
        _ => Ok(path),
    }
}

#[cfg(test)]
mod tests;
