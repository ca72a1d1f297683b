//! A document, and where it came from.

use std::{fmt, ops::ControlFlow, sync::Arc};

use serde_json::Value;

/// Takes each document, and may end the reading.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Document) -> ControlFlow<()>;

/// One mapping from the input: a whole document, or an item of a List.
#[derive(Debug, Clone)]
pub struct Document {
    pub value: Value,
    pub origin: Origin,
}

impl Document {
    /// Empty if absent.
    pub fn api_version(&self) -> &str {
        self.value["apiVersion"].as_str().unwrap_or_default()
    }

    /// Empty if absent.
    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// Empty if absent.
    pub fn name(&self) -> &str {
        self.value["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.value["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
    }
}

/// A place in the input. Displays as `file:line`.
#[derive(Debug, Clone)]
pub struct Origin {
    pub file: Arc<str>,
    /// From 1. It is 0 for the file as a whole.
    pub line: u64,
    /// Known for a chart, and for the output of `helm template`.
    pub chart_part: Option<ChartPart>,
    /// Read from a chart's folder or archive, whose templates were not rendered.
    pub unrendered_chart: bool,
}

/// The two folders from which Helm installs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChartPart {
    /// Installed once, and not part of the release.
    Crds,
    Templates,
}

impl ChartPart {
    /// `steps` lead from the chart's folder to a file.
    pub(crate) fn of<'a>(mut steps: impl Iterator<Item = &'a str>) -> Option<Self> {
        loop {
            match steps.next()? {
                "crds" => return Some(Self::Crds),
                "templates" => return Some(Self::Templates),
                "charts" => steps.next()?,
                _ => return None,
            };
        }
    }
}

impl Origin {
    pub(crate) fn new(file: impl fmt::Display) -> Self {
        Self { file: file.to_string().into(), line: 0, chart_part: None, unrendered_chart: false }
    }

    pub(crate) fn at(&self, line: u64) -> Self {
        Self { line, ..self.clone() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}
