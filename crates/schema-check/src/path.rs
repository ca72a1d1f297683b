//! Places in an object.

use std::fmt::{self, Write};

use serde_json::Value;

/// The place of one value, such as `spec.rules[0].timeout`.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Step>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(String),
    Index(usize),
}

impl Path {
    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn find<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(object, |value, step| match step {
            Step::Field(name) => value.get(name),
            Step::Index(index) => value.get(index),
        })
    }

    /// Removes the field that this path ends in.
    pub(crate) fn remove(&self, object: &mut Value) -> Option<Value> {
        let (Step::Field(name), parents) = self.0.split_last()? else { return None };
        let parent = parents.iter().try_fold(object, |value, step| match step {
            Step::Field(name) => value.get_mut(name),
            Step::Index(index) => value.get_mut(index),
        })?;
        parent.as_object_mut()?.remove(name)
    }

    pub(crate) fn is_within_any(&self, ancestors: &[Path]) -> bool {
        ancestors.iter().any(|ancestor| self.0.starts_with(&ancestor.0))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for step in &self.0 {
            match step {
                Step::Field(name) => text = join(&text, name),
                Step::Index(index) => write!(text, "[{index}]")?,
            }
        }
        f.write_str(&text)
    }
}

/// `parent.name`, or `parent["name"]` where that could be read in two ways.
pub(crate) fn join(parent: &str, name: &str) -> String {
    let is_special = |c: char| ".[]{}\"".contains(c) || c.is_whitespace() || c.is_control();
    if name.is_empty() || name.contains(is_special) {
        format!("{parent}[{}]", Value::from(name))
    } else if parent.is_empty() {
        name.into()
    } else {
        format!("{parent}.{name}")
    }
}

/// Whether one written path lies below another.
pub(crate) fn is_below(path: &str, ancestor: &str) -> bool {
    path.strip_prefix(ancestor).is_some_and(|rest| rest.starts_with(['.', '[', '{']))
}

/// `rules[]` for `rules[0]`.
pub(crate) fn without_indices(path: &str) -> String {
    let parts = path.split('[').enumerate().map(|(index, part)| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_digit());
        if index > 0 && rest.starts_with(']') { rest } else { part }
    });
    parts.collect::<Vec<_>>().join("[")
}

/// The place that a walk has reached. Unlike a [`Path`], it costs no allocation.
#[derive(Clone, Copy)]
pub(crate) enum PathRef<'a> {
    Root,
    Field(&'a PathRef<'a>, &'a str),
    Index(&'a PathRef<'a>, usize),
}

impl PathRef<'_> {
    pub(crate) fn field<'a>(&'a self, name: &'a str) -> PathRef<'a> {
        PathRef::Field(self, name)
    }

    pub(crate) fn index(&self, index: usize) -> PathRef<'_> {
        PathRef::Index(self, index)
    }

    pub(crate) fn path(&self) -> Path {
        let (mut path, step) = match self {
            PathRef::Root => return Path::default(),
            PathRef::Field(parent, name) => (parent.path(), Step::Field((*name).into())),
            PathRef::Index(parent, index) => (parent.path(), Step::Index(*index)),
        };
        path.0.push(step);
        path
    }
}
