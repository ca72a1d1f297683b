//! List items with the same key. Kubernetes stores them, but server-side apply refuses them.

use serde_json::{Value, json};

use super::{Drafter, items_mut};
use crate::adopt::found::{items, text};

const HANDLERS: [&str; 5] = [
    "/livenessProbe",
    "/readinessProbe",
    "/startupProbe",
    "/lifecycle/postStart",
    "/lifecycle/preStop",
];

impl Drafter<'_> {
    /// Leaves one item for each key, and a Pod that behaves as before.
    pub(super) fn remove_repeats(&mut self, pod: &mut Value) -> Result<(), String> {
        while take_repeat(pod, "imagePullSecrets", |it| it["name"].clone()).is_some() {}
        while let Some((kept, repeat)) = take_repeat(pod, "hostAliases", |it| it["ip"].clone()) {
            let both = [items(&kept["hostnames"]), items(&repeat["hostnames"])].concat();
            kept["hostnames"] = both.into();
        }
        for list in ["initContainers", "containers"] {
            for container in items_mut(pod, list) {
                self.merge_ports(container)?;
                self.merge_variables(container);
            }
        }
        Ok(())
    }

    fn merge_ports(&mut self, container: &mut Value) -> Result<(), String> {
        let name = text(&container["name"]).to_owned();
        let key =
            |it: &Value| json!([it["containerPort"], it["protocol"].as_str().unwrap_or("TCP")]);
        while let Some((kept, repeat)) = take_repeat(container, "ports", key) {
            let number = repeat["containerPort"].clone();
            let host = |port: &Value| json!([port["hostPort"], port["hostIP"]]);
            if kept["hostPort"].is_u64()
                && repeat["hostPort"].is_u64()
                && host(kept) != host(&repeat)
            {
                return Err(format!(
                    "container {name} has port {number} on two host ports; remove one of them"
                ));
            }
            for field in ["name", "hostPort", "hostIP"] {
                if kept[field].is_null() {
                    kept[field] = repeat[field].clone();
                }
            }
            if let Some(lost) = repeat["name"].as_str().filter(|it| kept["name"] != *it) {
                self.change(format!(
                    "Container {name} lists port {number} twice, which a Fleet cannot, so the name \
                     {lost} goes. Its probes and hooks use the number."
                ));
                use_number(container, lost, &number);
            }
        }
        Ok(())
    }

    /// The last value counts, but a variable before it that says `$(NAME)` gets the earlier one.
    fn merge_variables(&mut self, container: &mut Value) {
        let owner = text(&container["name"]).to_owned();
        let Some(Value::Array(all)) = container.get_mut("env") else { return };
        while let Some((first, next)) = find_repeat(all, |it| it["name"].clone()) {
            let name = text(&all[first]["name"]).to_owned();
            let mut other = format!("{name}_EARLIER");
            while all.iter().any(|it| it["name"] == other) {
                other.push('_');
            }
            let mut is_used = false;
            for variable in &mut all[first + 1..=next] {
                is_used |= redirect(variable, &name, &other);
            }
            if is_used {
                all[first]["name"] = json!(other);
                self.change(format!(
                    "Container {owner} sets {name} twice, which a Fleet cannot, so the first is \
                     now {other}. Every variable keeps its value."
                ));
            } else {
                all.remove(first);
            }
        }
    }
}

/// The places of the first two items that share a key.
fn find_repeat(all: &[Value], key: impl Fn(&Value) -> Value) -> Option<(usize, usize)> {
    let keys: Vec<_> = all.iter().map(key).collect();
    keys.iter().enumerate().find_map(|(next, key)| {
        Some((keys[..next].iter().position(|earlier| earlier == key)?, next))
    })
}

/// Removes an item that repeats a key, and returns it after the one that stays.
fn take_repeat<'a>(
    parent: &'a mut Value,
    list: &str,
    key: impl Fn(&Value) -> Value,
) -> Option<(&'a mut Value, Value)> {
    let all = parent.get_mut(list)?.as_array_mut()?;
    let (first, next) = find_repeat(all, key)?;
    let repeat = all.remove(next);
    Some((&mut all[first], repeat))
}

fn use_number(container: &mut Value, name: &str, number: &Value) {
    for handler in HANDLERS {
        for action in ["httpGet", "tcpSocket"] {
            let port = container.pointer_mut(&format!("{handler}/{action}/port"));
            if let Some(port) = port.filter(|port| **port == name) {
                *port = number.clone();
            }
        }
    }
}

/// Makes a variable refer to `to` where it refers to `from`, and tells whether it does.
fn redirect(variable: &mut Value, from: &str, to: &str) -> bool {
    let Some(Value::String(value)) = variable.get_mut("value") else { return false };
    // `$$` is an escaped `$`, and starts no reference.
    let parts = value.split("$$").map(|it| it.replace(&format!("$({from})"), &format!("$({to})")));
    let new = parts.collect::<Vec<_>>().join("$$");
    std::mem::replace(value, new) != *value
}
