//! Exact arithmetic on the number that opens a duration or a quantity.

/// `digits` × 10^`exponent`.
pub(crate) struct Decimal {
    digits: u128,
    exponent: i32,
}

impl Decimal {
    /// Splits `1.5Gi` into 1.5 and `Gi`.
    pub(crate) fn split(text: &str) -> Option<(Self, &str)> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, rest) = text.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{whole}{fraction}").parse().ok()?;
        Some((Self { digits, exponent: -i32::try_from(fraction.len()).ok()? }, rest))
    }

    /// The number × `factor` × 10^`exponent`, rounded up. `None` on overflow.
    pub(crate) fn times(&self, factor: u128, exponent: i32) -> Option<u128> {
        let exponent = self.exponent.checked_add(exponent)?;
        let power = 10u128.checked_pow(exponent.unsigned_abs())?;
        let product = self.digits.checked_mul(factor)?;
        if exponent < 0 { Some(product.div_ceil(power)) } else { product.checked_mul(power) }
    }
}
