//! Random schemas, successors to them, and values.

use fastrand::Rng;
use fleetwright_e2e::prelude::*;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const RULES: &str = "x-kubernetes-validations";
const NAMES: [&str; 4] = ["a", "b", "c", "d-e"];

pub(super) struct Generator(pub(super) Rng);

impl Generator {
    fn one_in(&mut self, n: u32) -> bool {
        self.0.u32(..n) == 0
    }

    fn pick(&mut self, choices: Value) -> Value {
        let count = choices.as_array().map_or(1, Vec::len);
        choices[self.0.usize(..count)].clone()
    }

    fn fields(&mut self, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        let mut fields = json!({});
        for name in NAMES {
            if self.0.bool() {
                fields[name] = make(self);
            }
        }
        fields
    }

    pub(super) fn schema(&mut self, depth: u32) -> Value {
        let mut schema = match self.0.u32(..if depth == 0 { 7 } else { 18 }) {
            0 | 1 => json!({"type": "string"}),
            2 => json!({"type": "integer"}),
            3 => self.pick(json!([{"type": "number"}, {"type": "boolean"}])),
            4 => json!({INT_OR_STRING: true}),
            5 => self.pick(json!([{PRESERVE: true}, {"type": "object", PRESERVE: true}])),
            6 => self.pick(json!([
                {"type": "object", EMBEDDED: true, PRESERVE: true},
                {"type": "object", "additionalProperties": true},
            ])),
            7 | 8 => json!({"type": "object", "additionalProperties": self.schema(depth - 1)}),
            9 | 10 => json!({"type": "array", "items": self.schema(depth - 1)}),
            11 => json!({"type": "array", "items": {"type": "object", "required": ["k"],
                "properties": {"k": {"type": "integer"}, "a": self.schema(depth - 1)}}}),
            n => {
                let mut properties = self.fields(|it| it.schema(depth - 1));
                properties["a"] = self.schema(depth - 1);
                let mut object = json!({"type": "object", "properties": properties});
                if n > 15 {
                    object[if n == 16 { PRESERVE } else { EMBEDDED }] = json!(true);
                }
                object
            }
        };
        if self.one_in(4) && schema["items"]["required"].is_null() {
            schema["nullable"] = json!(true);
        }
        schema
    }

    /// The same schema with some fields gone, replaced or constrained.
    pub(super) fn successor(&mut self, old: &Value) -> Value {
        if self.one_in(10) {
            return self.schema(1);
        }
        let mut new = old.clone();
        if let Some(properties) = new.get_mut("properties").and_then(Value::as_object_mut) {
            properties.retain(|name, _| name == "k" || name == "a" || !self.one_in(3));
            for (_, property) in properties.iter_mut().filter(|(name, _)| *name != "k") {
                *property = self.successor(property);
            }
        }
        for child in ["items", "additionalProperties"] {
            if old[child].is_object() {
                new[child] = self.successor(&old[child]);
            }
        }
        self.toggle(&mut new);
        if self.0.bool() {
            let constraint = self.constraint(&new);
            json_patch::merge(&mut new, &constraint);
        }
        new
    }

    fn toggle(&mut self, schema: &mut Value) {
        let flag = match self.0.u32(..8) {
            0 | 1 => "nullable",
            2 if schema["properties"].is_object() => EMBEDDED,
            3 if schema["properties"].is_object() || schema["type"] == "array" => PRESERVE,
            4 if schema["type"] == "object" && schema[EMBEDDED].is_null() => PRESERVE,
            _ => return,
        };
        let patch = json!({flag: schema[flag].is_null().then_some(true)});
        json_patch::merge(schema, &patch);
    }

    fn constraint(&mut self, schema: &Value) -> Value {
        let rule = |rule: &str| json!({RULES: [{"rule": rule}]});
        let items = &schema["items"];
        let is_plain = |schema: &Value| schema["nullable"].is_null();
        let format = self.pick(json!(["byte", "date", "date-time", "ipv6", "uuid"]));
        self.pick(match schema["type"].as_str() {
            Some("string") => json!([
                {"maxLength": 2}, {"minLength": 2}, {"pattern": "^\\w+$"}, {"enum": ["a", "éé"]},
                {"default": "x"}, {"not": {"enum": ["a"]}}, rule("size(self) < 3"),
                {"format": format},
            ]),
            Some("integer" | "number") => json!([
                {"minimum": 2}, {"maximum": 2, "exclusiveMaximum": true}, {"multipleOf": 2},
                {"enum": [1, 2]}, {"default": 7}, {"format": "int32"}, rule("self > 1"),
                {"oneOf": [{"minimum": 1}, {"maximum": 2}]},
            ]),
            Some("array") if items["required"] == json!(["k"]) && is_plain(items) => {
                json!([{LIST_TYPE: "map", "x-kubernetes-list-map-keys": ["k"]}])
            }
            Some("array") if items["type"] == "string" && is_plain(items) => {
                json!([{LIST_TYPE: "set"}])
            }
            Some("array") => json!([{"maxItems": 1}, {"minItems": 1}]),
            Some("object") if schema["properties"]["a"]["type"] == "string" => {
                json!([rule("has(self.a)"), rule("self.a != 'a'")])
            }
            Some("object") if schema["properties"]["a"].is_object() => json!([
                {"required": ["a"]}, {"maxProperties": 1},
                {"anyOf": [{"required": ["a"]}, {"minProperties": 2}]},
            ]),
            Some("object") => json!([{"minProperties": 1}, {"maxProperties": 1}]),
            _ if schema[INT_OR_STRING] == true => json!([{"pattern": "^a"}, {"default": 1}]),
            _ => json!([{}]),
        })
    }

    /// A value that fits a schema without constraints, and has fields that it does not know.
    pub(super) fn value(&mut self, schema: &Value) -> Value {
        if schema["nullable"] == true && self.one_in(3) {
            return Value::Null;
        }
        match schema["type"].as_str() {
            Some("string") => self.pick(json!([
                "",
                "a",
                "a",
                "éé",
                "abc",
                "YQ==",
                "2024-02-30",
                "2024-02-29",
                "10.0.0.1",
                "::1",
                "2024-02-29T10:00:00Z",
                "123e4567-e89b-12d3-a456-426614174000"
            ])),
            Some("integer") => self.pick(json!([0, 1, 2, 2, 3, 5_000_000_000_i64])),
            Some("number") => self.pick(json!([1, 1.5, 2, -0.5])),
            Some("boolean") => json!(self.0.bool()),
            Some("array") => (0..self.0.u32(..4)).map(|_| self.value(&schema["items"])).collect(),
            Some(_) => self.object(schema),
            None if schema[INT_OR_STRING] == true => self.pick(json!([1, 3, "a", "50%"])),
            None => self.anything(2),
        }
    }

    fn object(&mut self, schema: &Value) -> Value {
        let mut object = match &schema["additionalProperties"] {
            values @ Value::Object(_) => self.fields(|it| it.value(values)),
            _ => self.fields(|it| it.anything(2)),
        };
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            object[name] = self.value(property);
            if name != "k" && self.one_in(4) {
                object.as_object_mut().map(|fields| fields.remove(name));
            }
        }
        if schema[EMBEDDED] == true || (schema[PRESERVE] == true && self.one_in(3)) {
            let metadata = json!({"name": "inner", "labels": {"a": "b"}, "colour": "red"});
            let resource = json!({"apiVersion": "v1", "kind": "Inner", "metadata": metadata});
            json_patch::merge(&mut object, &resource);
        }
        object
    }

    fn anything(&mut self, depth: u32) -> Value {
        match self.0.u32(..if depth == 0 { 1 } else { 4 }) {
            0 | 1 => self.pick(json!([null, 1, "a", true])),
            2 => json!([self.anything(depth - 1)]),
            _ => self.fields(|it| it.anything(depth - 1)),
        }
    }
}
