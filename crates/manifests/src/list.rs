//! The top level of a document: one object, or a List whose items are passed on one by one.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};

use crate::{
    Document, Origin, document::Sink, error::Problem, limits::OBJECT_BYTES, meter::Meter,
    node::Node,
};

/// Reads a document and passes on its objects.
pub(crate) struct TopLevel<'a> {
    /// The line on which the parser's input begins.
    pub(crate) start: &'a Origin,
    /// The line of the document's first key.
    pub(crate) line: u64,
    pub(crate) meter: &'a Meter,
    pub(crate) expanded_bytes: usize,
    pub(crate) sink: Sink<'a>,
}

impl TopLevel<'_> {
    fn line_reached(&self) -> u64 {
        self.start.line + self.meter.lines_before()
    }

    fn pass_on<E: serde::de::Error>(&mut self, value: Value, line: u64) -> Result<(), E> {
        self.meter.passed_on.set(self.meter.bytes_read.get());
        if !value.is_object() {
            self.line = line;
            return Err(self.meter.refuse(Problem::NotAnObject));
        }
        if value["kind"] == "List" && value["items"].is_array() {
            let items = value["items"].as_array().into_iter().flatten();
            return items.cloned().try_for_each(|item| self.pass_on(item, line));
        }
        let taken = (self.sink)(Document { value, origin: self.start.at(line) });
        taken.continue_value().ok_or_else(|| self.meter.refuse(Problem::Stopped))
    }
}

fn is_list(fields: &Map<String, Value>) -> bool {
    fields.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("List"))
}

/// Reads an item of a list, within limits of its own. Gives its line too.
impl<'de> DeserializeSeed<'de> for &mut TopLevel<'_> {
    type Value = (Value, u64);

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        let (line, of_list) = (self.line_reached(), self.meter.object.take());
        let item = Node::root(self.meter).deserialize(input)?;
        let (_, bytes) = self.meter.object.replace(of_list);
        self.expanded_bytes += bytes;
        if self.expanded_bytes > 2 * self.meter.bytes_read.get() + OBJECT_BYTES {
            return Err(self.meter.refuse(Problem::Aliases));
        }
        Ok((item, line))
    }
}

impl<'de> Visitor<'de> for &mut TopLevel<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some((item, line)) = items.next_element_seed(&mut *self)? {
            self.pass_on(item, line)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        let (child, mut fields) = (Node::root(self.meter).child()?, Map::new());
        let (line, mut streamed) = (self.line_reached(), false);
        while let Some(key) = child.key(&mut input)? {
            let identity = ["apiVersion", "kind", "metadata"].into_iter().find(|it| *it == key);
            if let Some(repeated) = identity.filter(|_| fields.contains_key(&key)) {
                return Err(self.meter.refuse(Problem::Repeated(repeated)));
            }
            // kubectl prints `items` before `kind`.
            let may_be_list = !fields.contains_key("kind") || is_list(&fields);
            let value = match key == "items" && may_be_list {
                true => input.next_value_seed(Items { top: self, list: &fields })?,
                false => Some(input.next_value_seed(child)?),
            };
            streamed |= value.is_none();
            fields.extend(value.map(|value| (key, value)));
        }
        let empty = fields.get("items").is_some_and(|it| it.is_null() || *it == json!([]));
        match (streamed, is_list(&fields)) {
            (true, false) => Err(self.meter.refuse(Problem::UnfinishedList)),
            (true, true) => Ok(()),
            (false, true) if empty => Ok(()),
            (false, _) => self.pass_on(fields.into(), line),
        }
    }
}

/// Reads `items`. Objects are passed on. Anything else is a field of that name, and is returned.
struct Items<'a, 'b> {
    top: &'a mut TopLevel<'b>,
    list: &'a Map<String, Value>,
}

impl Items<'_, '_> {
    /// The API server leaves the type out of the items of a list of built-in objects.
    fn add_type(&self, item: &mut Value) {
        let kind = self.list.get("kind").and_then(|kind| kind.as_str()?.strip_suffix("List"));
        if let (Some(item), Some(kind), Some(api_version)) =
            (item.as_object_mut(), kind.filter(|it| !it.is_empty()), self.list.get("apiVersion"))
        {
            item.entry("kind").or_insert_with(|| kind.into());
            item.entry("apiVersion").or_insert_with(|| api_version.clone());
        }
    }
}

impl<'de> DeserializeSeed<'de> for Items<'_, '_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_, '_> {
    type Value = Option<Value>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Some(Value::Null))
    }

    fn visit_map<A: MapAccess<'de>>(self, input: A) -> Result<Self::Value, A::Error> {
        Node::root(self.top.meter).visit_map(input).map(Some)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut next = items.next_element_seed(&mut *self.top)?;
        let is_object = |item: &Value| item["metadata"].is_object() || item["kind"].is_string();
        if let Some((first, _)) = next.take_if(|(first, _)| !is_object(first)) {
            let rest = Node::root(self.top.meter).visit_seq(items)?;
            let rest = rest.as_array().into_iter().flatten().cloned();
            return Ok(Some(std::iter::once(first).chain(rest).collect()));
        }
        if next.is_none() {
            return Ok(Some(Value::Array(Vec::new())));
        }
        while let Some((mut item, line)) = next {
            self.add_type(&mut item);
            self.top.pass_on(item, line)?;
            next = items.next_element_seed(&mut *self.top)?;
        }
        Ok(None)
    }
}
