//! The type that kubectl gives a YAML scalar. Its rules are those of YAML 1.1, as Go reads numbers.

use std::rc::Rc;

use base64::{Engine, prelude::BASE64_STANDARD};
use granit_parser::{ScalarStyle, Tag};

use crate::error::Problem;

#[derive(Clone)]
pub(crate) enum Scalar {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(Rc<str>),
    /// `<<`, which as a key stands for the entries of other mappings.
    Merge,
}

pub(crate) fn resolve(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
) -> Result<Scalar, Problem> {
    let misfit = || Problem::Yaml("this value does not fit its tag".into());
    let name = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
    match name.as_deref() {
        None if tag.is_none() && style == ScalarStyle::Plain => plain(text),
        Some(name @ ("null" | "bool" | "int" | "float" | "merge")) => match (name, plain(text)?) {
            ("null", scalar @ Scalar::Null)
            | ("bool", scalar @ Scalar::Bool(_))
            | ("int" | "float", scalar @ Scalar::Integer(_))
            | ("float", scalar @ Scalar::Float(_))
            | ("merge", scalar @ Scalar::Merge) => Ok(scalar),
            _ => Err(misfit()),
        },
        Some("binary") => {
            let bytes = BASE64_STANDARD.decode(text.replace('\n', "")).map_err(|_| misfit())?;
            Ok(Scalar::Text(String::from_utf8_lossy(&bytes).into()))
        }
        _ => Ok(Scalar::Text(text.into())),
    }
}

fn plain(text: &str) -> Result<Scalar, Problem> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Scalar::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Scalar::Bool(false)
        }
        "<<" => Scalar::Merge,
        ".nan" | ".NaN" | ".NAN" => return Err(Problem::NotFinite),
        _ if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") => return Err(Problem::NotFinite),
        _ => number(text).unwrap_or_else(|| Scalar::Text(text.into())),
    })
}

/// What is too large for a number, such as the commit hash 8e41235, is none.
fn number(text: &str) -> Option<Scalar> {
    if text.starts_with("._")
        || !text.starts_with(|c: char| matches!(c, '0'..='9' | '+' | '-' | '.'))
    {
        return None;
    }
    let text = text.replace('_', "");
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Scalar::Float);
    integer(&text).or_else(float)
}

fn integer(text: &str) -> Option<Scalar> {
    let (radix, digits) = match unsigned(text).split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned(text).starts_with('0') { 8 } else { 10 }, unsigned(text)),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    let value = if text.starts_with('-') { -i128::from(size) } else { i128::from(size) };
    Some(i64::try_from(value).map_or(Scalar::Float(value as f64), Scalar::Integer))
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}
