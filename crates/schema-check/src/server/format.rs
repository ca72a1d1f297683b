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
static PLAIN_FORMS: LazyLock<[(&str, Regex); 5]> = LazyLock::new(|| {
    let label = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
    [
        ("duration", whole("([0-9]{1,5}(ms|s|m|h)){1,4}")),
        ("email", whole("[a-z0-9]+([._-][a-z0-9]+)*@[a-z0-9-]+(\\.[a-z0-9-]+)+")),
        ("hostname", whole(&format!("({label}\\.){{1,3}}[a-z]{{2,20}}|[a-z0-9]{{1,63}}"))),
        ("k8sshortname", whole(label)),
        ("uri", whole("[a-z]+://[a-z0-9.-]+(:[0-9]{1,5})?(/[A-Za-z0-9._~/-]*)?")),
    ]
});
static DATE: LazyLock<Regex> = LazyLock::new(|| whole(r"\d{4}-\d\d-\d\d"));
static TIME: LazyLock<Regex> =
    LazyLock::new(|| whole(r"([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?([Zz]|[+-]\d\d:\d\d)"));
/// Each hyphen may be left out.
static UUID: LazyLock<Regex> =
    LazyLock::new(|| whole("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"));

/// Matches a whole text, and takes only ASCII for a digit or a letter.
fn whole(form: &str) -> Regex {
    Regex::new(&format!("^(?-u:{form})$")).expect("the forms in this file are valid")
}

/// `None` if only the API server can tell.
pub(super) fn admits(format: &str, text: &str) -> Option<bool> {
    if format.is_empty() {
        return Some(true);
    }
    match format.replace('-', "").as_str() {
        "byte" => Some(!text.is_empty() && BASE64_STANDARD.decode(text).is_ok()),
        "date" => Some(is_date(text)),
        "datetime" => Some(is_date_time(text)),
        "uuid" => Some(UUID.is_match(text)),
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

fn is_date(text: &str) -> bool {
    DATE.is_match(text) && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && TIME.is_match(time))
}

fn is_cidr(text: &str) -> bool {
    let Some((address, bits)) = text.split_once('/') else { return false };
    let Ok(address) = address.parse::<IpAddr>() else { return false };
    let most = if address.is_ipv4() { 32 } else { 128 };
    !bits.starts_with('+') && bits.parse::<u8>().is_ok_and(|bits| bits <= most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_take_their_forms() {
        for (format, text, expected) in [
            ("date", "2024-02-29", Some(true)),
            ("date", "2023-02-29", Some(false)),
            ("date", "20240229", Some(false)),
            ("date-time", "2024-02-29t23:59:59.25-07:00", Some(true)),
            ("date-time", "2024-02-29T24:00:00Z", Some(false)),
            ("date-time", "2024-02-29T10:00:60Z", Some(false)),
            ("date-time", "2024-02-29T10:00:00.Z", Some(false)),
            ("date-time", "2024-02-29T10:00:00.\u{663}Z", Some(false)),
            ("date-time", "2024-02-29T10:00:00", Some(false)),
            ("date-time", "2024-02-29T10:00:00Z\n", Some(false)),
            ("uuid", "0123ABCD-0123abcd-0123-0123456789ab", Some(true)),
            ("uuid", "0123abcd-0123-abcd-0123-0123456789a", Some(false)),
            ("duration", "1h30m", Some(true)),
            ("duration", "3 days", None),
            ("hostname", "a.example.com", Some(true)),
        ] {
            assert_eq!(admits(format, text), expected, "{format} {text}");
        }
    }
}
