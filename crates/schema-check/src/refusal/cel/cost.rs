//! What the API server charges for one call, by the largest arguments that the schema allows.

use super::{functions::Overload, term::Term, types::Type};

/// The cost of going through a string.
fn scan(bytes: u64) -> u64 {
    times(bytes, 0.1)
}

fn times(amount: u64, factor: f64) -> u64 {
    (amount as f64 * factor).ceil() as u64
}

/// The cost without that of the arguments, and the size of the result if that is known.
/// `arguments` begin with the receiver.
pub(super) fn of_call(name: &str, overload: &Overload, arguments: &[Term]) -> (u64, Option<u64>) {
    let size = |index: usize| arguments.get(index).map_or(0, Term::most);
    let (first, second) = (size(0), size(1));
    let search = || scan(first.saturating_add(1)).saturating_mul(times(second, 0.25));
    let pairs = first.saturating_mul(second);
    match (name, overload.parameters.as_slice()) {
        ("_&&_" | "_||_", _) => (0, None),
        ("_?_:_", _) => (0, Some(second.max(size(2)))),
        ("dyn", _) => (1, arguments[0].size),
        ("_==_", _) if is_compared_at_once(&arguments[0].kind) => (1, None),
        ("_==_" | "_!=_", _) | ("_<_" | "_<=_" | "_>_" | "_>=_", ["string" | "bytes", _]) => {
            (scan(first.min(second)), None)
        }
        ("_+_", ["string" | "bytes", _]) => {
            (scan(first.saturating_add(second)), Some(first.saturating_add(second)))
        }
        ("_+_", ["list<T>", _]) => (1, Some(first.saturating_add(second))),
        ("@in", [_, "list<T>"]) => (second, None),
        ("bytes", ["string"]) => (scan(first), Some(first.saturating_mul(4))),
        ("strings.quote", _) => (scan(first), Some(first.saturating_add(1).saturating_mul(2))),
        ("string", ["bytes"]) | ("url" | "lowerAscii" | "upperAscii" | "substring" | "trim", _) => {
            (scan(first), Some(first))
        }
        ("startsWith" | "endsWith", _) => (scan(second), None),
        ("contains", _) => (scan(first).saturating_mul(scan(second)), None),
        ("matches", _) if overload.is_method => (search(), None),
        ("find" | "findAll", _) => (search(), Some(first)),
        ("replace", _) => (times(first, 0.2), Some(replaced(first, &arguments[1], size(2)))),
        ("split", _) => {
            (times(first, 0.2), arguments.get(2).and_then(|it| it.constant).or(Some(first)))
        }
        ("join", _) => {
            let separators = second.saturating_mul(first.saturating_sub(1));
            let bytes =
                first.saturating_mul(arguments[0].most_in_item()).saturating_add(separators);
            (scan(bytes), Some(bytes))
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", _) => {
            (through(&arguments[0]), None)
        }
        ("sets.contains" | "sets.intersects", _) => (pairs.saturating_add(1), None),
        ("sets.equivalent", _) => (pairs.saturating_mul(2).saturating_add(1), None),
        ("format" | "isIP" | "ip" | "isCIDR" | "cidr", ["string", ..])
        | ("isQuantity" | "quantity" | "isSemver" | "semver", _) => (scan(first), None),
        ("ip.isCanonical", _) => (times(first, 0.2), None),
        ("containsIP", [_, argument]) => {
            (4 + if *argument == "string" { scan(second) } else { 0 }, None)
        }
        ("containsCIDR", [_, argument]) => {
            (7 + if *argument == "string" { scan(second) } else { 0 }, None)
        }
        ("validate", _) => (scan(second).saturating_mul(32), None),
        _ => (1, None),
    }
}

fn is_compared_at_once(kind: &Type) -> bool {
    ["IP", "CIDR", "Quantity", "Semver"].iter().any(|it| kind.is(it))
}

/// The cost of comparing each item of a list, or each byte of a string.
fn through(whole: &Term) -> u64 {
    match &whole.kind {
        Type::List(item) if item.is("string") || item.is("bytes") => {
            whole.most().saturating_mul(scan(whole.most_in_item()) + 1)
        }
        Type::List(_) => whole.most(),
        _ => scan(whole.most()),
    }
}

/// The longest result of replacing `old` by up to `new` bytes.
fn replaced(text: u64, old: &Term, new: u64) -> u64 {
    match old.constant.unwrap_or(0) {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        old if new <= old => text,
        old => text.div_ceil(old).saturating_mul(new),
    }
}
