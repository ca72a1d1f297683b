//! The functions and operators that the API server offers to a rule.

use super::types::Type;

/// Names, and the signatures that each of them has. A method has its receiver before a dot. `T` is
/// any one type, and `N` is any kind of number.
const FUNCTIONS: &[(&str, &str)] = &[
    ("!_ @not_strictly_false", "(bool) bool"),
    ("_&&_ _||_", "(bool,bool) bool"),
    ("_==_ _!=_", "(T,T) bool"),
    ("_?_:_", "(bool,T,T) T"),
    ("_<_ _<=_ _>_ _>=_", "(N,N) bool; (string,string) bool; (bytes,bytes) bool; (bool,bool) bool"),
    ("_<_ _<=_ _>_ _>=_", "(timestamp,timestamp) bool; (duration,duration) bool"),
    ("-_", "(int) int; (double) double"),
    ("_+_ _-_ _*_ _/_ _%_", "(int,int) int; (uint,uint) uint"),
    ("_+_ _-_ _*_ _/_", "(double,double) double"),
    ("_+_ _-_", "(duration,duration) duration; (timestamp,duration) timestamp"),
    ("_+_", "(string,string) string; (bytes,bytes) bytes; (list<T>,list<T>) list<T>"),
    ("_+_", "(duration,timestamp) timestamp"),
    ("_-_", "(timestamp,timestamp) duration"),
    ("@in", "(T,list<T>) bool; (T,keys<T>) bool"),
    ("size", "(string) int; (bytes) int; (list<T>) int; (keys<T>) int"),
    ("size", "string.() int; bytes.() int; list<T>.() int; keys<T>.() int"),
    ("type", "(T) type"),
    ("dyn", "(T) dyn"),
    ("bool", "(bool) bool; (string) bool"),
    ("bytes", "(bytes) bytes; (string) bytes"),
    ("int", "(N) int; (string) int; (timestamp) int; (duration) int"),
    ("uint", "(N) uint; (string) uint"),
    ("double", "(N) double; (string) double"),
    ("string", "(N) string; (string) string; (bytes) string; (bool) string; (IP) string"),
    ("string", "(timestamp) string; (duration) string; (CIDR) string"),
    ("duration", "(string) duration; (duration) duration; (int) duration"),
    ("timestamp", "(string) timestamp; (timestamp) timestamp; (int) timestamp"),
    ("getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear", TIME_PART),
    ("getHours getMinutes getSeconds getMilliseconds", TIME_PART),
    ("getHours getMinutes getSeconds getMilliseconds", "duration.() int"),
    ("contains startsWith endsWith matches", "string.(string) bool"),
    ("matches", "(string,string) bool"),
    ("charAt substring", "string.(int) string"),
    ("substring", "string.(int,int) string"),
    ("indexOf lastIndexOf", "string.(string) int; string.(string,int) int; list<T>.(T) int"),
    ("lowerAscii upperAscii trim", "string.() string"),
    ("replace", "string.(string,string) string; string.(string,string,int) string"),
    ("split findAll", "string.(string) list<string>; string.(string,int) list<string>"),
    ("find", "string.(string) string"),
    ("join", "list<string>.() string; list<string>.(string) string"),
    ("format", "string.(list<T>) string"),
    ("strings.quote", "(string) string"),
    ("isSorted", "list<T>.() bool"),
    ("sum min max", "list<T>.() T"),
    ("sets.contains sets.equivalent sets.intersects", "(list<T>,list<T>) bool"),
    ("optional.of optional.ofNonZeroValue", "(T) optional<T>"),
    ("optional.none", "() optional<T>"),
    ("hasValue", "optional<T>.() bool"),
    ("value", "optional<T>.() T"),
    ("or", "optional<T>.(optional<T>) optional<T>"),
    ("orValue", "optional<T>.(T) T"),
    ("first last", "list<T>.() optional<T>"),
    ("isURL isIP isCIDR isQuantity isSemver ip.isCanonical", "(string) bool"),
    ("url", "(string) URL"),
    ("getScheme getHost getHostname getPort getEscapedPath", "URL.() string"),
    ("getQuery", "URL.() query"),
    ("ip", "(string) IP; CIDR.() IP"),
    ("family", "IP.() int"),
    (
        "isUnspecified isLoopback isLinkLocalMulticast isLinkLocalUnicast isGlobalUnicast",
        "IP.() bool",
    ),
    ("cidr", "(string) CIDR"),
    ("containsIP", "CIDR.(string) bool; CIDR.(IP) bool"),
    ("containsCIDR", "CIDR.(string) bool; CIDR.(CIDR) bool"),
    ("masked", "CIDR.() CIDR"),
    ("prefixLength", "CIDR.() int"),
    ("quantity", "(string) Quantity"),
    ("sign", "(Quantity) int"),
    ("asInteger", "Quantity.() int"),
    ("isInteger", "Quantity.() bool"),
    ("asApproximateFloat", "Quantity.() double"),
    ("add sub", "Quantity.(Quantity) Quantity; Quantity.(int) Quantity"),
    ("isGreaterThan isLessThan", "Quantity.(Quantity) bool; Semver.(Semver) bool"),
    ("compareTo", "Quantity.(Quantity) int; Semver.(Semver) int"),
    ("semver", "(string) Semver; (string,bool) Semver"),
    ("isSemver", "(string,bool) bool"),
    ("major minor patch", "Semver.() int"),
    ("format.dns1123Label format.dns1123Subdomain format.dns1035Label", "() Format"),
    (
        "format.dns1123LabelPrefix format.dns1123SubdomainPrefix format.dns1035LabelPrefix",
        "() Format",
    ),
    ("format.qualifiedName format.labelValue format.uri format.uuid", "() Format"),
    ("format.byte format.date format.datetime", "() Format"),
    ("format.named", "(string) optional<Format>"),
    ("validate", "Format.(string) optional<list<string>>"),
];
const TIME_PART: &str = "timestamp.() int; timestamp.(string) int";

/// Functions that only the API servers of some versions have.
const NEWER: &str =
    "sort sortBy distinct flatten slice reverse includes lists.range unwrapOpt optional.unwrap";

/// A signature that fits a call.
pub(super) struct Overload<'a> {
    /// The receiver, if there is one, and then the arguments.
    pub(super) parameters: Vec<&'static str>,
    pub(super) is_method: bool,
    pub(super) result: Type<'a>,
}

pub(super) fn exists(name: &str) -> bool {
    signatures(name).next().is_some() || is_newer(name)
}

pub(super) fn is_newer(name: &str) -> bool {
    NEWER.split(' ').any(|it| it == name)
}

fn signatures(name: &str) -> impl Iterator<Item = &'static str> {
    let rows = FUNCTIONS.iter().filter(move |(names, _)| names.split(' ').any(|it| it == name));
    rows.flat_map(|(_, signatures)| signatures.split("; "))
}

/// There are several where an argument is `dyn`.
pub(super) fn overloads<'a>(
    name: &str,
    is_method: bool,
    arguments: &[&Type<'a>],
) -> Vec<Overload<'a>> {
    let overload = |signature: &'static str| {
        let (inputs, result) = signature.split_once(") ")?;
        let parameters: Vec<_> =
            inputs.split(['.', '(', ',']).filter(|it| !it.is_empty()).collect();
        let mut generic = Type::Open;
        let fits = is_method != inputs.starts_with('(')
            && parameters.len() == arguments.len()
            && parameters
                .iter()
                .zip(arguments)
                .all(|(wanted, it)| admits(wanted, it, &mut generic));
        fits.then(|| Overload { parameters, is_method, result: build(result, &generic) })
    };
    signatures(name).filter_map(overload).collect()
}

/// Splits `list<T>` into `list` and `T`.
fn container(pattern: &'static str) -> Option<(&'static str, &'static str)> {
    pattern.strip_suffix('>')?.split_once('<')
}

fn admits<'a>(pattern: &'static str, given: &Type<'a>, generic: &mut Type<'a>) -> bool {
    match (container(pattern), given) {
        _ if pattern == "T" => generic.join(given).map(|joined| *generic = joined).is_some(),
        (Some((_, inner)), Type::Dyn) => admits(inner, given, generic),
        (_, Type::Dyn | Type::Open) => true,
        (Some(("list", inner)), Type::List(item))
        | (Some(("keys", inner)), Type::Map(item, _))
        | (Some(("optional", inner)), Type::Optional(item)) => admits(inner, item, generic),
        _ if pattern == "N" => ["int", "uint", "double"].iter().any(|it| given.is(it)),
        _ => given.is(pattern),
    }
}

fn build<'a>(pattern: &'static str, generic: &Type<'a>) -> Type<'a> {
    match (container(pattern), pattern) {
        (Some(("list", inner)), _) => Type::List(build(inner, generic).into()),
        (Some((_, inner)), _) => Type::Optional(build(inner, generic).into()),
        (_, "T") => generic.clone(),
        (_, "dyn") => Type::Dyn,
        (_, "query") => Type::Map(Type::STRING.into(), build("list<string>", generic).into()),
        (_, name) => Type::Named(name),
    }
}
