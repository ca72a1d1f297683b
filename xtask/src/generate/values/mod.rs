//! The chart's values in each of their forms: values.yaml, its schema, the templates' defaults and
//! the reference page.

mod table;

use anyhow::Result;
use fleetwright_operator_flags::LAUNCHER_IS_RETIRED;
use serde_json::{Value, json};

use super::{NOTICE, fields::type_of};

/// One value of the chart.
struct Setting {
    /// Keys joined by dots. Settings of one group follow each other.
    path: &'static str,
    default: Value,
    schema: Value,
    about: String,
    /// The operator's flag that it sets.
    flag: Option<&'static str>,
    /// The template of that flag, unless the Deployment spells it out.
    argument: Option<String>,
}

impl Setting {
    fn new(path: &'static str, default: Value, schema: Value, about: &str) -> Self {
        Self { path, default, schema, about: about.into(), flag: None, argument: None }
    }
}

pub(super) struct Values(Vec<Setting>);

impl Values {
    pub(super) fn new() -> Result<Self> {
        table::settings().map(Self)
    }

    /// values.yaml.
    pub(super) fn file(&self) -> String {
        let mut lines = vec![format!("# {NOTICE}")];
        let mut previous = Vec::new();
        for Setting { path, default, about, .. } in &self.0 {
            let keys: Vec<_> = path.split('.').collect();
            let shared = keys.iter().zip(&previous).take_while(|(a, b)| a == b).count();
            lines.extend((shared == 0).then(String::new));
            for (depth, key) in keys.iter().enumerate().skip(shared) {
                let indent = "  ".repeat(depth);
                lines.push(match depth + 1 == keys.len() {
                    true => format!("{indent}# {about}\n{indent}{key}: {default}"),
                    false => format!("{indent}{key}:"),
                });
            }
            previous = keys;
        }
        lines.join("\n") + "\n"
    }

    /// values.schema.json. It requires nothing, since an older release may lack any value.
    pub(super) fn schema(&self) -> Value {
        let group = || json!({"type": "object", "additionalProperties": false});
        let mut root = group();
        root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
        root["properties"] = json!({
            "global": {"type": "object", "description": "Helm adds this to a subchart. Not read."},
            "enabled": {"type": "boolean", "description": "For a parent chart's condition."},
            "launcherImage": {"description": format!("launcherImage {LAUNCHER_IS_RETIRED}")},
        });
        for Setting { path, default, schema, about, .. } in &self.0 {
            let leaf = path.split('.').fold(&mut root, |parent, key| {
                if parent.is_null() {
                    *parent = group();
                }
                &mut parent["properties"][key]
            });
            *leaf = schema.clone();
            leaf["description"] = json!(about);
            leaf["default"] = default.clone();
        }
        root
    }

    /// YAML of each default, by its path.
    pub(super) fn defaults(&self) -> String {
        self.lines(|it| Some(format!("{}: {}", it.path, it.default)))
    }

    /// The items of the operator's `args`.
    pub(super) fn arguments(&self) -> String {
        self.lines(|it| Some(format!("            - {}", it.argument.as_ref()?)))
    }

    /// The value that sets a flag.
    pub(super) fn setting(&self, flag: &str) -> Option<&'static str> {
        self.0.iter().find(|it| it.flag == Some(flag)).map(|it| it.path)
    }

    pub(super) fn page(&self) -> String {
        let rows = self.lines(|Setting { path, default, schema, about, .. }| {
            Some(format!("| `{path}` | {} | `{default}` | {about} |", type_of(schema)))
        });
        format!(
            "<!-- {NOTICE} -->\n\n# Chart values\n\n\
             The values of `charts/fleetwright`. Helm refuses any other, except the \
             [retired](flags.md#retired) ones. `charts/fleetwright-crds` has none.\n\n\
             | Value | Type | Default | Description |\n|---|---|---|---|\n{rows}\n"
        )
    }

    fn lines(&self, line: impl Fn(&Setting) -> Option<String>) -> String {
        self.0.iter().filter_map(line).collect::<Vec<_>>().join("\n")
    }
}
