//! Kubernetes quantities that compare by value: `1Gi` equals `1024Mi`.

use std::{cmp::Ordering, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_with::SerializeDisplay;

use crate::decimal::Decimal;

/// An amount that is never negative. It prints as it was written.
#[derive(Clone, Debug, SerializeDisplay, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
// CEL ignores the length of an int-or-string, and its rule would then exceed the budget.
#[schemars(with = "String", extend("maxLength" = 32))]
pub struct Quantity {
    text: String,
    thousandths: u128,
}

/// A text that is not a [`Quantity`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity; write one such as 500m, 2 or 10Gi")]
pub struct QuantityError(String);

impl Quantity {
    /// The amount in whole units, rounded up as Kubernetes rounds a size.
    pub fn bytes(&self) -> u64 {
        self.thousandths.div_ceil(1000).try_into().unwrap_or(u64::MAX)
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let thousandths = thousandths(text).ok_or_else(|| QuantityError(text.into()))?;
        Ok(Self { text: text.into(), thousandths })
    }
}

fn thousandths(text: &str) -> Option<u128> {
    let (number, suffix) = Decimal::split(text.strip_prefix('+').unwrap_or(text))?;
    let mut binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
    let mut decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
    if let Some((_, power)) = binary.find(|(name, _)| *name == suffix) {
        return number.times(1024u128.pow(power), 3);
    }
    let exponent: i32 = match decimal.find(|(name, _)| *name == suffix) {
        Some((_, power)) => 3 * power,
        None => suffix.strip_prefix(['e', 'E'])?.parse().ok()?,
    };
    number.times(1000, exponent)
}

impl TryFrom<Value> for Quantity {
    type Error = QuantityError;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.thousandths == other.thousandths
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.thousandths.cmp(&other.thousandths)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn sizes_count_in_bytes() {
        for (text, bytes) in [
            ("0", 0),
            ("+7", 7),
            ("100m", 1),
            ("1k", 1000),
            ("1Ki", 1024),
            ("1.5Gi", 3 << 29),
            ("10G", 10_000_000_000),
            ("1e3", 1000),
            ("1E3", 1000),
            ("1E", 1_000_000_000_000_000_000),
            ("25e-1", 3),
            ("100Ei", u64::MAX),
        ] {
            assert_eq!(quantity(text).bytes(), bytes, "{text}");
        }
    }

    #[test]
    fn spelling_is_kept_but_does_not_count() {
        assert_eq!(quantity("1024Mi"), quantity("1Gi"));
        assert_eq!(quantity("1000m"), quantity("1"));
        assert!(quantity("1G") < quantity("1Gi"));
        assert!(quantity("9Gi") < quantity("10Gi"));
        assert_eq!(json!(quantity("1024Mi")), "1024Mi");
    }

    #[test]
    fn unquoted_numbers_are_quantities() {
        assert_eq!(Quantity::try_from(json!(0.5)), Ok(quantity("500m")));
        assert_eq!(Quantity::try_from(json!(1024)), Ok(quantity("1Ki")));
        assert!(Quantity::try_from(json!(true)).is_err());
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "banana", "Gi", "10GB", "10gi", "1K", "-1", "1 Gi", "1e", "1e999"] {
            assert_eq!(text.parse::<Quantity>(), Err(QuantityError(text.into())));
        }
    }
}
