//! What each rule does to an object.

use std::fmt;

use serde_json::{Value, json};

use super::{
    FieldRules, Rule, RuleError,
    path::{Path, Segment},
};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What applying the rules did beside changing the object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Applied {
    /// The Secrets that the object now refers to. They must be in place before it is written.
    pub credentials: Vec<Credential>,
    /// The paths at which a `move` replaced a different value.
    pub overwritten: Vec<String>,
    /// Where values went, in order.
    pub(crate) moves: Vec<Move>,
}

/// The old and the new place of one value, or of the reference that stands for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Move {
    pub(crate) from: Path,
    pub(crate) to: Path,
}

/// A key of a Secret in the object's namespace.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    /// The field that refers to it.
    pub path: String,
    /// The Secret's name.
    pub secret: String,
    /// The key.
    pub key: String,
    /// What the key must hold, if the object had the credential inline.
    pub value: Option<String>,
    /// The Secret is ours to make. Otherwise the object already referred to it.
    pub create: bool,
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key {} of Secret {}", self.key, self.secret)
    }
}

impl FieldRules {
    /// Applies the rules in order. After an error the object is in no state to be stored.
    pub fn apply(&self, object: &mut Value) -> Result<Applied, RuleError> {
        let mut applied = Applied::default();
        for rule in &self.rules {
            let Some(pattern) = rule.source().or(rule.destination()) else { continue };
            for at in pattern.expand(object) {
                rule.apply_at(&at, object, &mut applied)?;
            }
        }
        Ok(applied)
    }

    /// Makes the moves in kubectl's `last-applied` annotation too. That is how client-side apply
    /// knows which fields are its own, and removes one that leaves the manifest.
    pub(crate) fn move_in_last_applied(&self, object: &mut Value) {
        let rules = self.rules.iter().filter(|it| matches!(it, Rule::Move { .. }));
        let moves = Self { rules: rules.cloned().collect(), ..Self::default() };
        edit_last_applied(object, |manifest| {
            moves.apply(manifest).is_ok_and(|it| !it.moves.is_empty())
        });
    }
}

impl Rule {
    fn apply_at(
        &self,
        at: &Path,
        object: &mut Value,
        applied: &mut Applied,
    ) -> Result<(), RuleError> {
        match self {
            Self::Drop { .. } => drop(at.remove(object)),
            Self::Set { if_absent: true, .. } if at.get(object).is_some_and(|it| !it.is_null()) => {
            }
            Self::Set { value, .. } => put(at, object, value.clone())?,
            Self::Move { to, as_list, .. } => {
                relocate(at, &to.beside(at), *as_list, object, applied)?
            }
            Self::ToSecret { to, .. } => {
                let to = to.beside(at);
                let credential = to_secret(at, &to, object)?;
                if credential.as_ref().is_some_and(|it| it.create) {
                    applied.moves.push(Move { from: at.clone(), to });
                }
                applied.credentials.extend(credential);
            }
        }
        Ok(())
    }
}

fn put(path: &Path, object: &mut Value, value: Value) -> Result<(), RuleError> {
    path.set(object, value).map_err(|_| {
        RuleError(format!("{path} cannot be set, because a field above it is not an object"))
    })
}

fn relocate(
    from: &Path,
    to: &Path,
    as_list: bool,
    object: &mut Value,
    applied: &mut Applied,
) -> Result<(), RuleError> {
    let already_nested = from != to && from.contains(to) && to.get(object).is_some();
    let Some(value) = (!already_nested).then(|| from.remove(object)).flatten() else {
        return Ok(());
    };
    let wrap = as_list && !value.is_array() && !value.is_null();
    let value = if wrap { json!([value]) } else { value };
    if to
        .get(object)
        .is_some_and(|there| *there != value && !there.is_null() && *there != json!({}))
    {
        applied.overwritten.push(to.to_string());
    }
    let place = if wrap { to.with(Segment::Index(0)) } else { to.clone() };
    applied.moves.push(Move { from: from.clone(), to: place });
    put(to, object, value)
}

fn to_secret(from: &Path, to: &Path, object: &mut Value) -> Result<Option<Credential>, RuleError> {
    let refuse = |why: &str| Err(RuleError(format!("{from} cannot go into a Secret: {why}")));
    let inline = match from.get(object) {
        Some(Value::String(text)) => Some(text.clone()),
        None | Some(Value::Null) => None,
        Some(_) if from.contains(to) => None,
        Some(_) => return refuse("it is not a string"),
    };
    if inline.is_some() || !from.contains(to) {
        from.remove(object);
        // The annotation holds the credential too.
        edit_last_applied(object, |manifest| from.remove(manifest).is_some());
    }
    let value = inline.filter(|text| !text.is_empty());
    let own = own_reference(from, object);
    let reference = match (to.get(object).filter(|it| !it.is_null()), &value) {
        (Some(reference), _) => reference.clone(),
        (None, Some(_)) => own.clone(),
        (None, None) => return Ok(None),
    };
    let (Some(secret), Some(key)) = (reference["name"].as_str(), reference["key"].as_str()) else {
        return if value.is_some() {
            refuse(&format!("{to} is set, and has no name and key"))
        } else {
            Ok(None)
        };
    };
    if object["metadata"]["namespace"].is_null() && value.is_some() {
        return refuse("the object has no namespace");
    }
    let create = value.is_some() && reference == own;
    let credential =
        Credential { path: to.to_string(), secret: secret.into(), key: key.into(), value, create };
    put(to, object, reference)?;
    Ok(Some(credential))
}

/// `NAME-KIND-FIELDS`, under the key of the field's own name.
fn own_reference(from: &Path, object: &Value) -> Value {
    let words = from.0.iter().skip(usize::from(from.0.len() > 1)).map(|segment| match segment {
        Segment::Key(key) => key.clone(),
        Segment::Index(index) => index.to_string(),
        Segment::Items | Segment::Values => String::new(),
    });
    let kind = object["kind"].as_str().unwrap_or_default().to_owned();
    let suffix = std::iter::once(kind).chain(words).collect::<Vec<_>>().join("-");
    let suffix = suffix.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let key = from.last_key().unwrap_or_default();
    let key = key.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_");
    json!({"name": format!("{name}-{}", suffix.trim_end_matches('-')), "key": key})
}

/// `kubectl apply` keeps a copy of the manifest in an annotation. `edit` says if it changed that.
fn edit_last_applied(object: &mut Value, edit: impl FnOnce(&mut Value) -> bool) {
    let annotations = object.pointer_mut("/metadata/annotations");
    let Some(Value::String(text)) = annotations.and_then(|all| all.get_mut(LAST_APPLIED)) else {
        return;
    };
    if let Ok(mut manifest) = serde_json::from_str(text)
        && edit(&mut manifest)
    {
        *text = format!("{manifest}\n");
    }
}
