//! The `format` of a string.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;

/// Formats that the API server checks with Go's own parsers. It ignores names that it does not know.
const SERVER_ONLY: [&str; 19] = [
    "bsonobjectid",
    "cidr",
    "creditcard",
    "duration",
    "email",
    "hexcolor",
    "hostname",
    "isbn",
    "isbn10",
    "isbn13",
    "k8slongname",
    "k8sshortname",
    "mac",
    "rgbcolor",
    "ssn",
    "uri",
    "uuid3",
    "uuid4",
    "uuid5",
];

/// The everyday forms of some of those, which surely pass.
static PLAIN_FORMS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let label = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
    let forms = [
        ("duration", "([0-9]{1,5}(ms|s|m|h)){1,4}".into()),
        ("email", "[a-z0-9]+([._-][a-z0-9]+)*@[a-z0-9-]+(\\.[a-z0-9-]+)+".into()),
        ("hostname", format!("({label}\\.){{1,3}}[a-z]{{2,20}}|[a-z0-9]{{1,63}}")),
        ("k8sshortname", label.into()),
        ("uri", "[a-z]+://[a-z0-9.-]+(:[0-9]{1,5})?(/[A-Za-z0-9._~/-]*)?".into()),
    ];
    let compile = |form: String| Regex::new(&format!("^(?:{form})$")).ok();
    forms.into_iter().filter_map(|(name, form)| Some((name, compile(form)?))).collect()
});

/// `None` if only the API server can tell.
pub(super) fn admits(format: &str, text: &str) -> Option<bool> {
    if format.is_empty() {
        return Some(true);
    }
    match format.replace('-', "").as_str() {
        "byte" => Some(!text.is_empty() && BASE64_STANDARD.decode(text).is_ok()),
        "date" => Some(is_date(text)),
        "datetime" => Some(is_date_time(text)),
        "uuid" => Some(is_uuid(text)),
        "ipv6" => Some(text.parse::<Ipv6Addr>().is_ok()),
        "ipv4" if text.parse::<Ipv4Addr>().is_ok() => Some(true),
        "ipv4" => (!text.contains('.')).then_some(false),
        "cidr" if is_cidr(text) => Some(true),
        name if SERVER_ONLY.contains(&name) => {
            let is_plain = PLAIN_FORMS.iter().any(|(of, form)| *of == name && form.is_match(text));
            is_plain.then_some(true)
        }
        _ => Some(true),
    }
}

/// Whether `text` is `shape` with a digit for each 0.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(c, mark): (u8, u8)| if mark == b'0' { c.is_ascii_digit() } else { c == mark };
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

fn is_date(text: &str) -> bool {
    has_shape(text, "0000-00-00") && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    let Some((date, rest)) = text.split_once(['T', 't']) else { return false };
    let Some((time, rest)) = rest.split_at_checked(8) else { return false };
    let zone = match rest.strip_prefix('.') {
        Some(fraction) if fraction.starts_with(|c: char| c.is_ascii_digit()) => {
            fraction.trim_start_matches(|c: char| c.is_ascii_digit())
        }
        _ => rest,
    };
    is_date(date)
        && has_shape(time, "00:00:00")
        && time.split(':').zip(["24", "60", "60"]).all(|(part, limit)| part < limit)
        && ["Z", "z", "+00:00", "-00:00"].iter().any(|shape| has_shape(zone, shape))
}

/// Each hyphen may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4].into_iter().try_fold(text, |rest, length| {
        let (digits, rest) = rest.split_at_checked(length)?;
        is_hex(digits).then(|| rest.strip_prefix('-').unwrap_or(rest))
    });
    rest.is_some_and(|rest| rest.len() == 12 && is_hex(rest))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|c| c.is_ascii_hexdigit())
}

fn is_cidr(text: &str) -> bool {
    let Some((address, bits)) = text.split_once('/') else { return false };
    let Ok(address) = address.parse::<IpAddr>() else { return false };
    let most = if address.is_ipv4() { 32 } else { 128 };
    !bits.starts_with('+') && bits.parse::<u8>().is_ok_and(|bits| bits <= most)
}
