//! Paths in field rules: `spec.rules[].timeout`, `spec.pools{}.size`, `metadata.labels["a.b/c"]`.

use std::fmt;

use serde_json::{Map, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Segment {
    Key(String),
    Index(usize),
    /// `[]`
    Items,
    /// `{}`
    Values,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path(pub(crate) Vec<Segment>);

impl Segment {
    fn is_wildcard(&self) -> bool {
        matches!(self, Self::Items | Self::Values)
    }

    fn matches(&self, other: &Self) -> bool {
        self == other
            || matches!((self, other), (Self::Items, Self::Index(_)) | (Self::Values, Self::Key(_)))
    }
}

impl Path {
    /// The error completes "the path ...".
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, after) = next_segment(rest, segments.is_empty())?;
            segments.push(segment);
            rest = after;
        }
        match segments.first() {
            Some(Segment::Key(_)) => Ok(Self(segments)),
            _ => Err("must start with a field, such as spec"),
        }
    }

    pub(crate) fn of(keys: &[&str]) -> Self {
        Self(keys.iter().map(|it| Segment::Key((*it).into())).collect())
    }

    pub(crate) fn with(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub(crate) fn key(&self, index: usize) -> Option<&str> {
        match self.0.get(index)? {
            Segment::Key(key) => Some(key),
            _ => None,
        }
    }

    pub(crate) fn is_in_status(&self) -> bool {
        self.key(0) == Some("status")
    }

    pub(crate) fn last_key(&self) -> Option<&str> {
        self.key(self.0.len().checked_sub(1)?)
    }

    /// Whether `other` is this path or lies below it.
    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.matches(b))
    }

    /// Whether either path can be, or lie below, the other.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.matches(b) || b.matches(a))
    }

    /// The part up to and including the last wildcard.
    pub(crate) fn stem(&self) -> &[Segment] {
        &self.0[..self.0.iter().rposition(Segment::is_wildcard).map_or(0, |last| last + 1)]
    }

    /// This path with its stem taken from `concrete`, which has the same stem filled in.
    pub(crate) fn beside(&self, concrete: &Self) -> Self {
        let stem = self.stem().len();
        Self(concrete.0.iter().take(stem).chain(&self.0[stem..]).cloned().collect())
    }

    /// One path for each list item and map value that the wildcards stand for in `object`.
    /// What follows the last wildcard need not exist.
    pub(crate) fn expand(&self, object: &Value) -> Vec<Self> {
        let step = |paths: Vec<Self>, segment: &Segment| {
            let below = |path: Self| match (segment, path.get(object)) {
                (Segment::Items, Some(Value::Array(items))) => {
                    (0..items.len()).map(|index| path.with(Segment::Index(index))).collect()
                }
                (Segment::Values, Some(Value::Object(map))) => {
                    map.keys().map(|key| path.with(Segment::Key(key.clone()))).collect()
                }
                (segment, _) if segment.is_wildcard() => Vec::new(),
                (segment, _) => vec![path.with(segment.clone())],
            };
            paths.into_iter().flat_map(below).collect()
        };
        self.0.iter().fold(vec![Self::default()], step)
    }

    pub(crate) fn get<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, segment| match segment {
            Segment::Key(key) => value.get(key),
            Segment::Index(index) => value.get(index),
            _ => None,
        })
    }

    /// Takes a field out of its parent.
    pub(crate) fn remove(&self, object: &mut Value) -> Option<Value> {
        let (_, parents) = self.0.split_last()?;
        let parent = parents.iter().try_fold(object, |value, segment| match segment {
            Segment::Key(key) => value.get_mut(key),
            Segment::Index(index) => value.get_mut(index),
            _ => None,
        })?;
        parent.as_object_mut()?.remove(self.last_key()?)
    }

    /// Sets a field, making its parents. Gives the value back if something else is in their place.
    pub(crate) fn set(&self, object: &mut Value, value: Value) -> Result<(), Value> {
        let slot = self.0.iter().try_fold(object, |parent, segment| {
            if parent.is_null() {
                *parent = Map::new().into();
            }
            match segment {
                Segment::Key(key) => {
                    Some(parent.as_object_mut()?.entry(key).or_insert(Value::Null))
                }
                Segment::Index(index) => parent.get_mut(index),
                _ => None,
            }
        });
        let Some(slot) = slot else { return Err(value) };
        *slot = value;
        Ok(())
    }
}

impl From<&fleetwright_schema_check::Path> for Path {
    fn from(path: &fleetwright_schema_check::Path) -> Self {
        use fleetwright_schema_check::Step;
        let segment = |step: &Step| match step {
            Step::Field(name) => Segment::Key(name.clone()),
            Step::Index(index) => Segment::Index(*index),
        };
        Self(path.steps().iter().map(segment).collect())
    }
}

/// The topmost fields that differ. A list differs as a whole.
pub(crate) fn differences(before: &Value, after: &Value) -> Vec<Path> {
    fn walk(before: Option<&Value>, after: Option<&Value>, at: Path, found: &mut Vec<Path>) {
        match (before, after) {
            (Some(Value::Object(a)), Some(Value::Object(b))) => {
                for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                    walk(a.get(key), b.get(key), at.with(Segment::Key(key.clone())), found);
                }
            }
            _ if before != after => found.push(at),
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(Some(before), Some(after), Path::default(), &mut found);
    found
}

fn next_segment(text: &str, first: bool) -> Result<(Segment, &str), &'static str> {
    if let Some(rest) = text.strip_prefix("[]") {
        return Ok((Segment::Items, rest));
    }
    if let Some(rest) = text.strip_prefix("{}") {
        return Ok((Segment::Values, rest));
    }
    if let Some(quoted) = text.strip_prefix("[\"") {
        let (key, rest) = quoted.split_once("\"]").ok_or("has a [\" with no \"]")?;
        return Ok((Segment::Key(key.into()), rest));
    }
    let shape = "must look like spec.rules[].timeout or metadata.labels[\"example.com/key\"]";
    let text = if first { text } else { text.strip_prefix('.').ok_or(shape)? };
    match text.find(|c| !is_plain(c)).unwrap_or(text.len()) {
        0 => Err(shape),
        end => Ok((Segment::Key(text[..end].into()), &text[end..])),
    }
}

fn is_plain(c: char) -> bool {
    !c.is_whitespace() && !".[]{}\"*".contains(c)
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(place, segment)| match segment {
            Segment::Key(key) if key.is_empty() || !key.chars().all(is_plain) => {
                write!(f, "[\"{key}\"]")
            }
            Segment::Key(key) if place == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Index(index) => write!(f, "[{index}]"),
            Segment::Items => f.write_str("[]"),
            Segment::Values => f.write_str("{}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_back_as_it_was_written() {
        for text in ["spec", "spec.a[].b", "spec.a[][].b{}.c", r#"metadata.labels["a.b/c"]"#] {
            assert_eq!(Path::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn other_spellings_are_refused() {
        for text in ["", ".spec", "spec.", "spec..a", "spec.a[0]", "spec.*", "[]", "a b", r#"a["b"#]
        {
            assert!(Path::parse(text).is_err(), "{text}");
        }
    }
}
